"""A marker is the lifetime that a client asks for. A mark is which of a model's two that is."""

from typing import Annotated, Literal

from pydantic import PlainSerializer, PlainValidator

from cachecast.core import quantities
from cachecast.core.errors import InputError, shown

Marker = bool | Literal["long"] | float
"""No breakpoint, the default lifetime, the long one, or a lifetime in seconds."""

NO_MARK, SHORT, LONG = 0, 1, 2

_YES = ("true", "yes", "on", "short", "default")
_NO = ("false", "no", "off", "none")


def marker(value: object) -> Marker:
    """Returns the marker that a `cache` value stands for, or raises InputError."""
    if isinstance(value, bool):
        return value
    name = quantities.word(value)
    if name == "long":
        return "long"
    if name in _YES + _NO:
        return name in _YES
    try:
        seconds = quantities.seconds(value)
    except InputError:
        raise InputError(
            f"{shown(value)} is not true, false, long or a lifetime with a unit, like 5m"
        ) from None
    if seconds == 0:
        return False
    return seconds


def _written(value: Marker) -> bool | str:
    if isinstance(value, float):
        return f"{value!r}s"
    return value


MarkerField = Annotated[
    Marker, PlainValidator(marker, json_schema_input_type=bool | str), PlainSerializer(_written)
]
