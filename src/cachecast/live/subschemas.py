"""Resolves a JSON Schema's references and combinations into plain schemas."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from cachecast.live.backend import Json
from cachecast.live.scalars import NoValueError

Schema = Json | bool

_MOST_STEPS = 20_000
_CHOICES = ("anyOf", "oneOf")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


class Plain(NamedTuple):
    """A schema with no `$ref`, `allOf`, `anyOf` or `oneOf` at its top."""

    schema: Json
    references: frozenset[str]
    """Those that were followed to get it."""


class Resolver:
    """Resolves the parts of one schema, with a limit on the work that they take in all."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self.steps = 0

    def alternatives(self, schema: Schema, enclosing: frozenset[str]) -> Iterator[Plain]:
        """Yields each way to fit the schema, but none that leads into an enclosing reference."""
        # The last is tried first. Each is what has been merged so far, and what is still to come.
        pending: list[tuple[Plain, list[Schema]]] = [(Plain({}, frozenset()), [schema])]
        while pending:
            self.steps += 1
            if self.steps > _MOST_STEPS:
                raise NoValueError
            plain, parts = pending.pop()
            if not parts:
                yield plain
                continue
            part, *rest = parts
            for merged, added in reversed(self._ways_to_add(plain, part, enclosing)):
                pending.append((merged, [*added, *rest]))

    def _ways_to_add(
        self, plain: Plain, part: Schema, enclosing: frozenset[str]
    ) -> list[tuple[Plain, list[Schema]]]:
        """Takes one step into `part`. Each result comes with the parts that it leaves to add."""
        if part is False:
            return []
        if not isinstance(part, dict):
            return [(plain, [])]
        if "$ref" in part:
            reference = part["$ref"]
            if reference in enclosing:
                return []
            siblings = _without(part, "$ref")
            if reference in plain.references:
                return [(plain, [siblings])]
            followed = plain._replace(references=plain.references | {reference})
            return [(followed, [self._target(reference), siblings])]
        if "allOf" in part:
            return [(plain, [_without(part, "allOf"), *part["allOf"]])]
        for key in _CHOICES:
            if key in part:
                options = sorted(part[key], key=_is_null)
                return [(plain, [_without(part, key), option]) for option in options]
        return [(plain._replace(schema=_merged(plain.schema, part)), [])]

    def _target(self, reference: str) -> Any:
        """Returns what a pointer into the schema leads to. Any other reference allows anything."""
        if reference != "#" and not reference.startswith("#/"):
            return True
        target: Any = self._root
        for step in reference.split("/")[1:]:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            if isinstance(target, list):
                target = target[int(key)]
            else:
                target = target[key]
        return target


def types_in(declared: str | list[str]) -> list[str]:
    """Returns the value of a `type` keyword as a list."""
    if isinstance(declared, str):
        return [declared]
    return declared


def both(first: Schema, second: Schema) -> Json:
    """Returns the schema of the values that fit these two."""
    return {"allOf": [first, second]}


def _without(schema: Json, keyword: str) -> Json:
    return {key: value for key, value in schema.items() if key != keyword}


def _is_null(schema: Schema) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "null"


def _merged(first: Json, second: Json) -> Json:
    merged = dict(first)
    for key, value in second.items():
        if value is None and key != "const":
            continue  # some clients send every keyword, with null for those that are not set
        if key in merged and key in _MERGERS:
            merged[key] = _MERGERS[key](merged[key], value)
        else:
            merged[key] = value
    return merged


def _common_types(first: str | list[str], second: str | list[str]) -> list[str]:
    ours, theirs = types_in(first), types_in(second)
    common = [kind for kind in ours if kind in theirs]
    if not common and all({"integer", "number"} & set(kinds) for kinds in (ours, theirs)):
        return ["integer"]
    return common


def _all_properties(first: Json, second: Json) -> Json:
    shared = {name: both(first[name], second[name]) for name in first if name in second}
    return first | second | shared


_MERGERS: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(_LOWER_BOUNDS, max),
    **dict.fromkeys(_UPPER_BOUNDS, min),
    "type": _common_types,
    "enum": lambda first, second: [value for value in first if value in second],
    "required": lambda first, second: [*first, *second],
    "properties": _all_properties,
    "items": both,
    "additionalProperties": both,
}
