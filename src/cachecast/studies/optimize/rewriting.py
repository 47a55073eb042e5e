"""The user's own scenario file with a configuration put in, and its comments kept."""

import copy
import io
import os
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from cachecast.core.errors import InputError
from cachecast.io.files import read_text
from cachecast.scenario.document import LARGEST_FILE, Change, Document, path_of
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.scenario.yaml_text import parse_yaml
from cachecast.simulation.planning import plan_for
from cachecast.studies.optimize.slots import Config
from cachecast.studies.optimize.space import Space


def _flowing(value: Any) -> Any:
    """New values go on one line, as in the scenarios that ship."""
    if not isinstance(value, dict | list):
        return value
    node = (
        CommentedMap({k: _flowing(v) for k, v in value.items()})
        if isinstance(value, dict)
        else CommentedSeq(map(_flowing, value))
    )
    if not (isinstance(value, list) and any(isinstance(item, dict) for item in value)):
        node.fa.set_flow_style()
    return node


def _own(parent: Any, step: str | int) -> Any:
    """The child, copied if an alias elsewhere may share it."""
    if isinstance(parent, dict) and parent.get(step) is None:
        parent[step] = _flowing({})
    inherited = isinstance(parent, CommentedMap) and step not in dict(parent.non_merged_items())
    if parent[step].anchor.value or inherited:
        child = copy.deepcopy(parent[step])
        child.yaml_set_anchor(None)
        for item in child.values() if isinstance(child, dict) else child:
            if hasattr(item, "fa"):
                item.yaml_set_anchor(None)
        parent[step] = child
    return parent[step]


def _put(root: Any, change: Change, is_order: bool = False) -> None:
    *parents, last = path_of(root, change.key)
    node = root
    for step in parents:
        node = _own(node, step)
    if is_order:
        prompt = _own(node, last)
        old = {
            str(segment["name"]): (segment, prompt.ca.items.pop(i, None))
            for i, segment in enumerate(prompt)
        }
        for index, name in enumerate(segment["name"] for segment in change.value):
            list.__setitem__(prompt, index, old[name][0])
            prompt.ca.items.update({index: old[name][1]} if old[name][1] else {})
    elif change.value is not None:
        node[last] = _flowing(change.value)
    elif isinstance(node, CommentedMap) and (last in node.ca.items or node.merge):
        node[last] = None  # deleting it would take its comment along
    elif isinstance(node, CommentedSeq) or last in node:
        del node[last]


def rewritten(
    space: Space, config: Config, scenario: Scenario, stated: list[Change], target: Path | None
) -> tuple[str, list[str]]:
    """The text, and notes on it. `stated` are the changes that were made to the file on loading."""
    yaml, source = YAML(), scenario.document.file
    yaml.preserve_quotes, yaml.width = True, 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    if source and source.is_file():
        root = yaml.load(read_text(source, LARGEST_FILE))
        data = scenario.document.data
        dropped = [
            Change(key, data.get(key), "")
            for key in ("rules", "prices")
            if any(c.key == "model" for c in stated)
        ]
        for change in stated + dropped:
            _put(root, change)
    else:
        root = CommentedMap({key: _flowing(value) for key, value in scenario.document.data.items()})
    orders = {".".join(slot.path) for slot, _ in config if slot.kind == "order"}
    moved = _moved_traces(scenario, target)
    edits = space.changes(config) + moved
    for change in edits:
        _put(root, change, change.key in orders)

    def text() -> str:
        output = io.StringIO()
        yaml.dump(root, output)
        return output.getvalue()

    def read_back() -> Scenario:
        return Scenario.from_document(Document(parse_yaml(text())[0], file=target or source))

    result, notes = read_back(), []
    alone = result.changed([Change("variants", None, "")])
    if alone.document.data != space.configured(config).changed(moved).document.data:
        # The file was not the whole story, as when a loaded scenario was changed in Python.
        whole = scenario.changed(edits).document.data
        root = CommentedMap({key: _flowing(value) for key, value in whole.items()})
        result = read_back()
    for name, changes in result.variants.items():
        try:
            plan_for(result.changed(Change(key, value, "") for key, value in changes.items()))
        except InputError:
            del root["variants"][next(key for key in root["variants"] if str(key) == name)]
            notes.append(
                f"The variant {name!r} does not fit the new scenario, and is left out of it."
            )
    return text(), notes


def _moved_traces(scenario: Scenario, target: Path | None) -> list[Change]:
    """A trace's path is relative to the scenario."""
    if target is None or target.resolve().parent == scenario.folder.resolve():
        return []
    changes = []
    for part in parts_of(scenario):
        key = ".".join(map(str, part.path("traffic"))) + (
            ".arrivals" * bool(getattr(part.traffic, "arrivals", None))
        )
        for file in part.traffic.files(scenario.folder):
            changes.append(
                Change(f"{key}.path", os.path.relpath(file, target.resolve().parent), "")
            )
    return changes
