"""Reads and writes JSON, and looks into values whose shape nobody has checked."""

import json
from typing import Any

import msgspec

from cachecast.live.backend import Json

encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def decode(text: bytes | str) -> Any:
    """Returns a JSON text's value, with U+FFFD for each lone surrogate, or raises ValueError."""
    try:
        return _decode(text)
    except ValueError:
        # JSON may escape half of a surrogate pair, which only the standard library will read.
        unescaped = json.dumps(json.loads(text), ensure_ascii=False)
        return _decode(unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def as_text(value: object) -> str:
    """Returns a string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return encode(value).decode()


def copy_of(value: object) -> Any:
    """Returns a deep copy in JSON's own types, or raises TypeError if JSON cannot hold it."""
    return _decode(encode(value))


def as_object(value: object) -> Json:
    """Returns the value if it is an object, and otherwise an empty one."""
    if isinstance(value, dict):
        return value
    return {}


def as_list(value: object) -> list[Any]:
    """Returns the value if it is a list, and otherwise an empty one."""
    if isinstance(value, list):
        return value
    return []


def objects_in(value: object) -> list[Json]:
    """Returns the objects in a list, and none if the value is not a list."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def picked(value: Json, *keys: str) -> Json:
    """Returns an object with those of these keys that the value has, and that are not null."""
    return {key: value[key] for key in keys if value.get(key) is not None}
