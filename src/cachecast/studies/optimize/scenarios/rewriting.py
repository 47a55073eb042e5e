"""The user's own scenario file with a configuration put in, and its comments kept."""

import os
from pathlib import Path

from cachecast.core.errors import InputError
from cachecast.experiment.plans import plan_scenario
from cachecast.scenario.document import Change, Document
from cachecast.scenario.editing import EditedYaml
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.scenario.yaml_text import parse_yaml
from cachecast.studies.optimize.config import Config
from cachecast.studies.optimize.scenarios.space import ScenarioSpace
from cachecast.traffic.conversations.kind import Conversations

_WITHOUT_VARIANTS = [Change("variants", None, origin="")]


def rewritten(
    space: ScenarioSpace,
    config: Config,
    scenario: Scenario,
    stated: list[Change],
    target: Path | None,
) -> tuple[str, list[str]]:
    """Returns the scenario's YAML with the configuration put in, and notes on what was left out.

    `stated` are the changes that were made to the file on loading, and `target` is where the text
    will be saved.
    """
    moved = _moved_files(space.configured(config), target)
    edits = space.changes(config) + moved
    yaml = _as_loaded(scenario, stated)
    reordered = {slot.key for slot, _ in config if slot.kind == "order"}
    for edit in edits:
        if edit.key in reordered:
            yaml.reorder(edit.key, [segment["name"] for segment in edit.value])
        else:
            yaml.put(edit.key, edit.value)

    file = target or scenario.document.file
    wanted = space.configured(config, moved).document.data
    if _read_back(yaml, file).changed(_WITHOUT_VARIANTS).document.data != wanted:
        # The file was not the whole story, as when a loaded scenario was changed in Python.
        yaml = EditedYaml.of_data(scenario.changed(edits).document.data)
    notes = []
    for name in _unfit_variants(_read_back(yaml, file)):
        yaml.remove_variant(name)
        notes.append(f"The variant {name!r} does not fit the new scenario, and is left out of it.")
    return yaml.text(), notes


def _as_loaded(scenario: Scenario, stated: list[Change]) -> EditedYaml:
    """Returns the scenario's file with the `stated` changes, or its data if it has no file."""
    file, data = scenario.document.file, scenario.document.data
    if file is None or scenario.document.is_derived or not file.is_file():
        return EditedYaml.of_data(data)
    yaml = EditedYaml.of_file(file)
    for change in stated:
        yaml.put(change.key, change.value)
        traffic, across, _ = change.key.partition("traffic.across")
        if across:  # that change may have dropped loops from the order
            key = f"{traffic}traffic.order"
            yaml.put(key, scenario.document.value_at(key))
    if any(change.key == "model" for change in stated):
        # Changing the model dropped the old one's rules and prices, so the text must follow.
        for key in ("rules", "prices"):
            yaml.put(key, data.get(key))
    return yaml


def _read_back(yaml: EditedYaml, file: Path | None) -> Scenario:
    data, _ = parse_yaml(yaml.text())
    return Scenario.from_document(Document(data, file=file))


def _unfit_variants(scenario: Scenario) -> list[str]:
    """Returns the names of the variants that cannot be planned on this scenario."""
    unfit = []
    for name, values in scenario.variants.items():
        try:
            plan_scenario(scenario.changed(Change(key, value, "") for key, value in values.items()))
        except InputError:
            unfit.append(name)
    return unfit


def _moved_files(scenario: Scenario, target: Path | None) -> list[Change]:
    """Returns the changes that keep the relative paths right in a file at `target`."""
    if target is None or target.resolve().parent == scenario.folder.resolve():
        return []
    changes = []
    for part in parts_of(scenario):
        key = part.dotted("traffic")
        if isinstance(part.traffic, Conversations):
            key += ".arrivals"
        for file in part.traffic.files(scenario.folder):
            path = os.path.relpath(file, target.resolve().parent)
            changes.append(Change(f"{key}.path", path, origin=""))
        for index, file in part.texts.items():
            path = os.path.relpath(file, target.resolve().parent)
            key = f"{part.dotted('prompt')}.{part.prompt[index].name}.file"
            changes.append(Change(key, path, origin=""))
    return changes
