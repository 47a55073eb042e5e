"""A scenario from a file, a dict or another scenario."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.scenario.document import Change, Document, Overrides, changes_from, read_document
from cachecast.scenario.schema import LogSetup, Scenario

Source = Scenario | Mapping[str, Any] | str | os.PathLike[str]


def stated(overrides: Overrides | None, **options: object) -> list[Change]:
    """Returns the changes in `overrides`, then one for each option that is not None.

    Each option stands for the scenario key of its name, as `seed` does.
    """
    changes = changes_from(overrides)
    for key, value in options.items():
        if value is not None:
            changes.append(Change(key, value, origin=wording.option(key)))
    return changes


def load(source: Source, set: Overrides | None = None, *, seed: int | None = None) -> Scenario:
    """Returns the scenario in a file, a dict or another scenario, once it is checked.

    `set` replaces values by dotted path, before any variant does. Raises InputError if the scenario
    or one of its variants is not valid.
    """
    return load_changed(source, stated(set, seed=seed))


def load_changed(source: Source, changes: list[Change]) -> Scenario:
    """Returns the checked scenario in `source`, with these changes. Raises as `load` does."""
    document = _document_of(source)
    scenario = Scenario.from_document(document.changed(changes))
    scenario = scenario.moved_from(_as_written(document, scenario), changes)
    scenario.each_variant()  # only to find a variant's faults now, before any work is done
    return scenario


def log_setup(changes: list[Change]) -> LogSetup:
    """Returns the checked settings for logs: the defaults, with the user's changes."""
    setup = LogSetup.from_document(Document({}).changed(changes))
    # This is no part of validation, as the policies that are tried later may overrule `auto_cache`.
    setup.check_lifetimes_agree()
    return setup


def _as_written(document: Document, changed: Scenario) -> Scenario:
    """Returns the document's own scenario, or else the changed one if it is none by itself."""
    try:
        return Scenario.from_document(document)
    except InputError:
        return changed


def _document_of(source: Source) -> Document:
    if isinstance(source, Scenario):
        return source.document
    if isinstance(source, Mapping):
        return Document(dict(source))
    return read_document(Path(source))
