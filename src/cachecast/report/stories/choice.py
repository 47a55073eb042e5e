"""Which story each kind of findings gets."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from cachecast.report.story import Story
from cachecast.studies.results.findings import Findings


def story_of(findings: Findings) -> Story:
    """Imported by name, so that `estimate` need not load the simulator."""
    name = type(findings).__name__.lower()
    module = import_module(f"cachecast.report.stories.{name}")
    tell: Callable[[Any], Story] = getattr(module, f"{name}_story")
    return tell(findings)
