"""The plugin's part in each process that runs tests: it tells the endpoint which test that is."""

import json
import os
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import pytest

from cachecast.live.environment import ENDPOINT, redirection

# The endpoint may be compiling when it is first asked.
_TIMEOUT_SECONDS = 120


class Client:
    """One process's line to the endpoint."""

    def __init__(self, config: pytest.Config) -> None:
        self._address = os.environ[ENDPOINT]
        self._worker = os.environ.get("PYTEST_XDIST_WORKER", "main")
        self._numbers: dict[str, int] = {}
        self._patch = pytest.MonkeyPatch()
        self._connection = HTTPConnection(urlsplit(self._address).netloc, timeout=_TIMEOUT_SECONDS)
        config.add_cleanup(self._connection.close)
        config.add_cleanup(self._patch.undo)
        self._redirect()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """Redirects again, since a conftest.py or a plugin may have loaded a .env file."""
        self._redirect()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Numbers the tests, which all workers have in the same order."""
        self._numbers = {item.nodeid: number for number, item in enumerate(session.items, 1)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        """Says that a test begins. Its parameters are left out, since they may be prompt text."""
        name = item.nodeid.partition("[")[0]
        processes = getattr(item.config, "workerinput", {}).get("workercount", 0)
        number = self._numbers.get(item.nodeid, 0)
        self.ask("test", {"number": number, "name": name, "processes": processes})

    def ask(self, name: str, message: dict[str, Any]) -> Any:
        """Returns the endpoint's answer to a message."""
        path = f"/worker/{self._worker}/cachecast/{name}"
        self._connection.request("POST", path, json.dumps(message).encode())
        return json.load(self._connection.getresponse())

    def _redirect(self) -> None:
        for name, value in redirection(self._address, os.environ, self._worker).items():
            self._patch.setenv(name, value)


class CacheUsage:
    """The requests that one test has sent so far, as the endpoint has billed them."""

    def __init__(self, client: Client) -> None:
        self._client = client

    @property
    def usage(self) -> list[dict[str, Any]]:
        """Returns, for each request, its `read`, `write`, `long_write`, `uncached` and `cost`."""
        return list(self._client.ask("usage", {})["requests"])

    @property
    def requests(self) -> int:
        """Returns how many there are."""
        return len(self.usage)

    @property
    def read_tokens(self) -> int:
        """Returns the tokens that were read from the cache."""
        return self._tokens("read")

    @property
    def write_tokens(self) -> int:
        """Returns the tokens that were written to it, for either lifetime."""
        return self._tokens("write", "long_write")

    @property
    def token_hit_rate(self) -> float:
        """Returns the share of all input tokens that was read."""
        return self.read_tokens / max(self._tokens("read", "write", "long_write", "uncached"), 1)

    @property
    def cost(self) -> float:
        """Returns the dollars for their input. Fails the test if a model has no price."""
        costs = [request["cost"] for request in self.usage]
        if None in costs:
            pytest.fail("a request went to a model without a price")
        return float(sum(costs))

    def _tokens(self, *classes: str) -> int:
        return sum(request[name] for request in self.usage for name in classes)

    def __repr__(self) -> str:
        return (
            f"<requests: {self.requests}, read: {self.read_tokens}, written: {self.write_tokens}>"
        )
