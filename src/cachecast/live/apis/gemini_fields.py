"""Reads the JSON of Google's APIs, which has two spellings and a dialect of schemas."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

from cachecast.live.backend import Json
from cachecast.live.json_text import as_list, as_object, decode

_SHARED_KEYWORDS = (
    "enum format maximum maxItems maxLength maxProperties minimum minItems minLength "
    "minProperties pattern required"
).split()
"""These mean the same in Google's schemas as in JSON Schema."""


def field(holder: object, name: str) -> Any:
    """Returns the value under a name in camelCase, or under the same in snake_case, or None."""
    fields = as_object(holder)
    if name in fields:
        return fields[name]
    return fields.get(_snake_case(name))


def repeated(holder: object, name: str) -> list[Any]:
    """Returns a field that is a list, for which a client may send the only item by itself."""
    value = field(holder, name)
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


@cache
def _snake_case(name: str) -> str:
    return re.sub("([A-Z])", r"_\1", name).lower()


def json_schema(google: object) -> Json:
    """Returns the JSON Schema for one of Google's, which derive from those of OpenAPI."""
    values = {keyword: field(google, keyword) for keyword in _SHARED_KEYWORDS}
    schema = {keyword: value for keyword, value in values.items() if value is not None}
    kind = str(field(google, "type") or "type_unspecified").lower()
    if kind != "type_unspecified":
        schema["type"] = [kind, "null"] if field(google, "nullable") else kind
    if "enum" in schema and kind in ("integer", "number", "boolean"):
        schema["enum"] = [_unquoted(member) for member in as_list(schema["enum"])]
    if reference := field(google, "ref"):
        schema["$ref"] = reference
    if options := repeated(google, "anyOf"):
        schema["anyOf"] = [json_schema(option) for option in options]
    for keyword in ("items", "additionalProperties"):
        if subschema := as_object(field(google, keyword)):
            schema[keyword] = json_schema(subschema)
    for keyword in ("properties", "defs"):
        if named := as_object(field(google, keyword)):
            schema[keyword] = {name: json_schema(subschema) for name, subschema in named.items()}
    return schema


def _unquoted(member: object) -> object:
    """Returns the number or the flag in an `enum`, where Google writes every member as a string."""
    with suppress(ValueError):
        return decode(str(member))
    return member
