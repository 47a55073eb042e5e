"""Which story each kind of findings gets."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from cachecast.report.story import Story
from cachecast.studies.findings import Findings


def story_of(findings: Findings) -> Story:
    """Imported by name, so that `estimate` need not load the simulator."""
    name = f"{type(findings).__name__.lower()}_story"
    tell: Callable[[Any], Story] = getattr(import_module(f"cachecast.report.{name}"), name)
    return tell(findings)
