"""What pytest loads in every run. It imports nothing more unless requests are being measured."""

import os
from typing import TYPE_CHECKING

import pytest

from cachecast.live.environment import ENDPOINT

if TYPE_CHECKING:
    from cachecast.live.pytest_plugin.client import CacheUsage

_CLIENT = "cachecast-client"


def pytest_addoption(parser: pytest.Parser) -> None:
    """Adds the flag, and the options of `measure`."""
    add = parser.getgroup("cachecast").addoption
    add("--cachecast", action="store_true", help="Answer LLM requests offline, and price them.")
    add(
        "--cachecast-set",
        action="append",
        metavar="KEY=VALUE",
        help="Replace a value, like expect.cost='<= 0.60'. Repeatable.",
    )
    add("--cachecast-against", metavar="FILE", help="Compare with an earlier JSON result.")
    add(
        "--cachecast-report",
        action="append",
        metavar="FILE",
        help="Also write the report, as .json, .md or .html. Repeatable.",
    )
    add("--cachecast-save-bodies", metavar="FILE", help="Save the requests, with whole prompts.")
    add("--cachecast-replies", metavar="MODULE:FUNCTION", help="Script the replies.")
    add("--cachecast-excerpts", action="store_true", help="Show a few words at each difference.")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Redirects the providers before any conftest.py can make a client."""
    options = early_config.known_args_namespace
    # Any of the options turns it on, since a run that ignored one would send real requests.
    is_asked_for = any(value for key, value in vars(options).items() if key.startswith("cachecast"))
    if is_asked_for and ENDPOINT not in os.environ:
        from cachecast.live.pytest_plugin.summary import Summary

        early_config.pluginmanager.register(Summary(early_config))
    if ENDPOINT in os.environ:
        from cachecast.live.pytest_plugin.client import Client

        early_config.pluginmanager.register(Client(early_config), _CLIENT)


@pytest.fixture
def cachecast(request: pytest.FixtureRequest) -> "CacheUsage":
    """What the requests of this test have read, written and cost so far."""
    client = request.config.pluginmanager.get_plugin(_CLIENT)
    if client is None:
        pytest.skip("needs --cachecast")
    from cachecast.live.pytest_plugin.client import CacheUsage

    return CacheUsage(client)
