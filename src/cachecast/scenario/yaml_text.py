"""YAML text to plain data, with the line of every value."""

import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from cachecast.core.errors import InputError, KeyPath, shown

MOST_VALUES = 200_000
DEEPEST = 20
_TYPED = ("int", "float", "bool", "null")


class YamlError(InputError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def parse_yaml(text: str) -> tuple[Any, dict[KeyPath, int]]:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = DEEPEST
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            reader = _Reader(yaml)
            return (None if root is None else reader.value(root, (), _line(root))), reader.lines
    except MarkedYAMLError as error:
        raise _explained(error, text) from None
    except (YAMLError, AssertionError, OverflowError, ValueError) as error:
        if isinstance(error, YamlError):
            raise
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise YamlError(f"not valid YAML: {str(error).splitlines()[0][:100]}", line) from None


def _explained(error: MarkedYAMLError, text: str) -> YamlError:
    problem = error.problem or error.context or ""
    mark = error.problem_mark or error.context_mark
    if "depth" in problem:
        return YamlError(f"is nested past the limit of {DEEPEST} levels", mark.line + 1)
    if "'\\t'" in problem:
        problem = "found a tab; indent with spaces"
    elif error.context_mark and error.context_mark.line < mark.line and error.context:
        problem += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    elif "block scalar" in (error.context or ""):
        problem = 'a value that starts with > needs quotes, like ">= 40%"'
    return YamlError(f"not valid YAML: {problem}", min(mark.line, text.rstrip().count("\n")) + 1)


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _split_by_comma(before: Node, after: Node) -> YamlError:
    whole = f"{before.value},{after.value}"
    return YamlError(
        f"inside {{ }} or [ ] a comma ends a value, so {whole} is read as two. "
        f'Put it in quotes, "{whole}", or leave the comma out',
        _line(after),
    )


def _joined_digits(before: Node | None, after: Node, pattern: str) -> bool:
    return (
        isinstance(before, ScalarNode)
        and isinstance(after, ScalarNode)
        and before.value[-1:].isdigit()
        and after.start_mark.index == before.end_mark.index + 1
        and bool(re.match(pattern, after.value))
    )


class _Reader:
    def __init__(self, yaml: YAML) -> None:
        self._yaml, self._count = yaml, 0
        self.lines: dict[KeyPath, int] = {}

    def value(self, node: Node, path: KeyPath, line: int, depth: int = 0) -> Any:
        self._count += 1
        if self._count > MOST_VALUES:
            raise YamlError(f"holds over {MOST_VALUES:,} values once aliases are expanded", line)
        if depth > DEEPEST:
            raise YamlError(f"is nested past the limit of {DEEPEST} levels", line)
        self.lines[path] = line
        if isinstance(node, MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, SequenceNode):
            for before, item in zip(node.value, node.value[1:], strict=False):
                if _joined_digits(before, item, r"0\d\d"):
                    raise _split_by_comma(before, item)
            items = enumerate(node.value)
            return [self.value(item, (*path, i), _line(item), depth + 1) for i, item in items]
        kind = str(node.tag).rpartition(":")[2]
        if kind not in (*_TYPED, "str", "timestamp", "value"):
            raise YamlError(f"the tag {shown(str(node.tag))} means nothing here; remove it", line)
        # 20.000 stays text, so that a quantity can ask whether it means 20 or 20000.
        if kind not in _TYPED or len(node.value) > 40 or re.fullmatch(r"\d+\.\d{3}", node.value):
            return node.value
        try:
            return self._yaml.constructor.construct_object(node)
        except (ValueError, LookupError):
            return node.value

    def _mapping(self, node: MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        previous = None
        for key, item in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if not isinstance(key, ScalarNode):
                raise YamlError("a key must be a plain name", _line(key))
            if item.value == "" and previous and _joined_digits(previous, key, r"\d"):
                raise _split_by_comma(previous, key)
            if item.value == "" and re.search(r"\w:\S", key.value):
                raise YamlError(f"put a space after the colon in {shown(key.value)}", _line(key))
            if key.value in lines:
                raise YamlError(
                    f"the key {shown(key.value)} repeats line {lines[key.value]}; keep one",
                    _line(key),
                )
            lines[key.value], previous = _line(key), item
            if key.value != "<<":
                own[key.value] = self.value(item, (*path, key.value), _line(key), depth)
                continue
            for source in item.value if isinstance(item, SequenceNode) else [item]:
                if not isinstance(source, MappingNode):
                    raise YamlError("<< takes a mapping, like <<: *defaults", _line(key))
                merged = self.value(source, path, self.lines[path], depth) | merged
        return merged | own
