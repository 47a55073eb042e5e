"""Simulate LLM prompt caching: measured hit rates, and the bill that they lead to."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cachecast.core.errors import InputError

if TYPE_CHECKING:
    from cachecast.api import (
        compare,
        diff,
        estimate,
        fit,
        measure,
        models,
        optimize,
        replay,
        run,
        sensitivity,
        sweep,
    )
    from cachecast.report.report import Report
    from cachecast.scenario.loading import load
    from cachecast.scenario.schema import Scenario

__all__ = [
    "InputError",
    "Report",
    "Scenario",
    "compare",
    "diff",
    "estimate",
    "fit",
    "load",
    "measure",
    "models",
    "optimize",
    "replay",
    "run",
    "sensitivity",
    "sweep",
]
_HOMES = {"Report": "report.report", "Scenario": "scenario.schema"}


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps `cachecast --help` quick."""
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
