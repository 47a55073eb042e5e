"""A scenario from a file, a dict or another scenario."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cachecast.scenario.document import Change, Document, Overrides, changes_from, read_document
from cachecast.scenario.schema import Scenario

Source = Scenario | Mapping[str, Any] | str | os.PathLike[str]


def stated(overrides: Overrides | None, **options: object) -> list[Change]:
    """The changes of `--set`, then those of the options that stand for a key."""
    given = [Change(key, value, f"--{key}") for key, value in options.items() if value is not None]
    return changes_from(overrides) + given


def load(source: Source, set: Overrides | None = None, *, seed: int | None = None) -> Scenario:
    """Reads and checks a scenario. `set` replaces values by dotted path, before any variant."""
    if isinstance(source, Scenario):
        document = source.document
    elif isinstance(source, Mapping):
        document = Document(dict(source))
    else:
        document = read_document(Path(source))
    scenario = Scenario.from_document(document.changed(stated(set, seed=seed)))
    scenario.each_variant()
    return scenario
