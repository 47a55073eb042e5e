"""Changes the text of a scenario, and keeps its comments."""

import copy
import io
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedBase, CommentedMap, CommentedSeq

from cachecast.io.files import read_text
from cachecast.scenario.document import LARGEST_FILE, path_of


class EditedYaml:
    """A scenario as ruamel.yaml's own nodes, which hold their comments in `ca.items`."""

    def __init__(self, root: Any) -> None:
        self._root = root

    @classmethod
    def of_file(cls, path: Path) -> Self:
        """Returns the scenario in a file that is known to load."""
        return cls(_yaml().load(read_text(path, LARGEST_FILE)))

    @classmethod
    def of_data(cls, data: dict[str, Any]) -> Self:
        """Returns the scenario of some plain data."""
        return cls(CommentedMap({key: _node(value) for key, value in data.items()}))

    def text(self) -> str:
        """Returns the YAML as it now stands."""
        output = io.StringIO()
        _yaml().dump(self._root, output)
        return output.getvalue()

    def put(self, key: str, value: Any) -> None:
        """Replaces the value at a dotted key. None removes it."""
        parent, last = self._parent_of(key)
        if value is not None:
            parent[last] = _node(value)
        elif isinstance(parent, CommentedMap) and (last in parent.ca.items or parent.merge):
            # Deleting the key would take its comment along, or uncover a value that << merges in.
            parent[last] = None
        elif isinstance(parent, CommentedSeq) or last in parent:
            del parent[last]

    def reorder(self, key: str, names: list[str]) -> None:
        """Puts the segments of the prompt at a dotted key in this order, each with its comment."""
        prompt = _editable_child(*self._parent_of(key))
        segments = {str(segment["name"]): segment for segment in prompt}
        comments = {name: prompt.ca.items.pop(index, None) for index, name in enumerate(segments)}
        for index, name in enumerate(names):
            list.__setitem__(prompt, index, segments[name])
            if comments[name]:
                prompt.ca.items[index] = comments[name]

    def remove_variant(self, name: str) -> None:
        """Removes a variant, whose name may be written as a number."""
        variants = self._root["variants"]
        del variants[next(key for key in variants if str(key) == name)]

    def _parent_of(self, key: str) -> tuple[Any, str | int]:
        """Returns the node that holds a dotted key's value, and the value's key or position in it.

        Nodes on the way are made or copied as needed, so that the node is safe to change.
        """
        *steps, last = path_of(self._root, key)
        node = self._root
        for step in steps:
            node = _editable_child(node, step)
        return node, last


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _node(value: Any) -> Any:
    """Returns plain data as ruamel.yaml's nodes.

    They are written on one line, as in the templates. Only a list of mappings, such as a prompt,
    has a line for each item.
    """
    node: CommentedBase
    if isinstance(value, dict):
        node = CommentedMap({key: _node(item) for key, item in value.items()})
    elif isinstance(value, list):
        node = CommentedSeq(map(_node, value))
        if any(isinstance(item, dict) for item in value):
            return node
    else:
        return value
    node.fa.set_flow_style()
    return node


def _editable_child(parent: Any, step: str | int) -> Any:
    """Returns the child at `step`, in a state in which changing it changes nothing else.

    To that end it gives `parent` a new child if there is none, or a copy if an alias may share it.
    """
    if isinstance(parent, dict) and parent.get(step) is None:
        parent[step] = _node({})
    is_inherited = isinstance(parent, CommentedMap) and step not in dict(parent.non_merged_items())
    if parent[step].anchor.value or is_inherited:
        parent[step] = _unanchored_copy(parent[step])
    return parent[step]


def _unanchored_copy(node: Any) -> Any:
    """Returns a deep copy in which the node and its direct children have no YAML anchors."""
    node = copy.deepcopy(node)
    children = node.values() if isinstance(node, dict) else node
    for each in [node, *children]:
        if isinstance(each, CommentedBase):
            each.yaml_set_anchor(None)
    return node
