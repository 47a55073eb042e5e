"""YAML text to plain data, with the line of every value."""

import re
import warnings
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from cachecast.core.errors import InputError, KeyPath, shown

MOST_VALUES = 200_000
DEEPEST = 20

_TOO_DEEP = f"is nested past the limit of {DEEPEST} levels"
_LONGEST_CAUSE = 100
_MERGE_KEY = "<<"
_TYPED_TAGS = ("int", "float", "bool", "null")
_TEXT_TAGS = ("str", "timestamp", "value")
_LONGEST_TYPED_VALUE = 40
# 20.000 stays text, so that a quantity can ask whether it means 20 or 20000.
_DOTTED_THOUSANDS = re.compile(r"\d+\.\d{3}")


class YamlError(InputError):
    """The text is not YAML that a scenario can use. `line` counts from 1."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def parse_yaml(text: str) -> tuple[Any, dict[KeyPath, int]]:
    """Returns the plain data in the text, and the line of the value at each path.

    Raises YamlError if the text is not valid, is past a limit, or holds a likely slip such as a
    repeated key.
    """
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = DEEPEST
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            if root is None:
                return None, {}
            reader = _Reader(yaml)
            data = reader.value(root, path=(), line=_line(root), depth=0)
            return data, reader.lines
    except YamlError:
        raise
    except MarkedYAMLError as error:
        raise _explained(error, text) from None
    except (YAMLError, AssertionError, OverflowError, ValueError) as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        cause = str(error).splitlines()[0][:_LONGEST_CAUSE]
        raise YamlError(f"not valid YAML: {cause}", line) from None


def _explained(error: MarkedYAMLError, text: str) -> YamlError:
    """Returns the parser's error, with advice in place of its words for the common slips."""
    context = error.context or ""
    problem = error.problem or context
    mark = error.problem_mark or error.context_mark
    if "depth" in problem:
        return YamlError(_TOO_DEEP, mark.line + 1)
    if "'\\t'" in problem:
        problem = "found a tab; indent with spaces"
    elif context and error.context_mark and error.context_mark.line < mark.line:
        problem += f" ({context} that starts on line {error.context_mark.line + 1})"
    elif "block scalar" in context:
        problem = 'a value that starts with > needs quotes, like ">= 40%"'
    # What is left open is noticed only past the end of the text.
    last_line = text.rstrip().count("\n") + 1
    return YamlError(f"not valid YAML: {problem}", min(mark.line + 1, last_line))


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _refuse_split_number(before: Node | None, after: Node, digits_after: str) -> None:
    """Raises YamlError if two nodes are a number like 20,000 that its comma has split.

    `digits_after` is the pattern that the part after the comma must start with.
    """
    if not (isinstance(before, ScalarNode) and isinstance(after, ScalarNode)):
        return
    only_comma_between = after.start_mark.index == before.end_mark.index + 1
    if only_comma_between and before.value[-1:].isdigit() and re.match(digits_after, after.value):
        whole = f"{before.value},{after.value}"
        raise YamlError(
            f"inside {{ }} or [ ] a comma ends a value, so {whole} is read as two. "
            f'Put it in quotes, "{whole}", or leave the comma out',
            _line(after),
        )


def _check_key(key: Node, item: Node, previous_item: Node | None) -> None:
    """Raises YamlError if a key is not a plain name, or if a typing slip left it without a value.

    `item` is the key's value, and `previous_item` that of the key before it.
    """
    if not isinstance(key, ScalarNode):
        raise YamlError("a key must be a plain name", _line(key))
    if item.value == "":
        # {tokens: 20,000} gives a key 000 without a value, and {tokens:20k} a key tokens:20k.
        _refuse_split_number(previous_item, key, digits_after=r"\d")
        if re.search(r"\w:\S", key.value):
            raise YamlError(f"put a space after the colon in {shown(key.value)}", _line(key))


class _Reader:
    """Turns the parser's nodes into plain data, and notes the line of each value in `lines`."""

    def __init__(self, yaml: YAML) -> None:
        self._yaml = yaml
        self._values_read = 0
        self.lines: dict[KeyPath, int] = {}

    def value(self, node: Node, path: KeyPath, line: int, depth: int) -> Any:
        """Returns the data of the node at `path`. In a mapping, `line` is that of its key."""
        self._values_read += 1
        if self._values_read > MOST_VALUES:
            raise YamlError(f"holds over {MOST_VALUES:,} values once aliases are expanded", line)
        if depth > DEEPEST:
            raise YamlError(_TOO_DEEP, line)
        self.lines[path] = line
        if isinstance(node, MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, SequenceNode):
            return self._sequence(node, path, depth + 1)
        return self._scalar(node, line)

    def _scalar(self, node: Node, line: int) -> Any:
        """Returns a number, a boolean or None where YAML clearly reads one, and else the text."""
        tag = str(node.tag).rpartition(":")[2]
        if tag in _TEXT_TAGS:
            return node.value
        if tag not in _TYPED_TAGS:
            raise YamlError(f"the tag {shown(str(node.tag))} means nothing here; remove it", line)
        if len(node.value) > _LONGEST_TYPED_VALUE or _DOTTED_THOUSANDS.fullmatch(node.value):
            return node.value
        try:
            return self._yaml.constructor.construct_object(node)
        except (ValueError, LookupError):
            return node.value

    def _sequence(self, node: SequenceNode, path: KeyPath, depth: int) -> list[Any]:
        # [1,200] may well be two numbers, but [1,000] is not: nobody starts one with a zero.
        for before, after in pairwise(node.value):
            _refuse_split_number(before, after, digits_after=r"0\d\d")
        return [
            self.value(item, (*path, index), _line(item), depth)
            for index, item in enumerate(node.value)
        ]

    def _mapping(self, node: MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        """Returns a mapping's data, with what << merges in. Raises YamlError if a key repeats."""
        data: dict[str, Any] = {}
        key_lines: dict[str, int] = {}
        previous_item = None
        # What is merged in goes first, so that the mapping's own values and lines replace it.
        for key, item in sorted(node.value, key=lambda pair: pair[0].value != _MERGE_KEY):
            _check_key(key, item, previous_item)
            name = key.value
            line = _line(key)
            if name in key_lines:
                message = f"the key {shown(name)} repeats line {key_lines[name]}; keep one"
                raise YamlError(message, line)
            key_lines[name] = line
            previous_item = item
            if name == _MERGE_KEY:
                data = self._merged(item, path, line, depth)
            else:
                data[name] = self.value(item, (*path, name), line, depth)
        return data

    def _merged(self, node: Node, path: KeyPath, line: int, depth: int) -> dict[str, Any]:
        """Returns the keys that << brings in. Of several mappings, the first with a key wins."""
        sources = [node]
        if isinstance(node, SequenceNode):
            sources = node.value
        merged: dict[str, Any] = {}
        for source in sources:
            if not isinstance(source, MappingNode):
                raise YamlError("<< takes a mapping, like <<: *defaults", line)
            merged = self.value(source, path, self.lines[path], depth) | merged
        return merged
