"""Reads what the user asked to vary into the axes of a sweep."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cachecast.core import quantities
from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import StatedRate
from cachecast.core.wording import option
from cachecast.scenario.document import Change, parse_value
from cachecast.scenario.schema import Scenario
from cachecast.studies.results.columns import tidy
from cachecast.studies.sweep.axis import Axis, Kind, is_logarithmic

# The values of a key: a range "A..B", a list "a,b,c", or a sequence.
Values = str | Sequence[Any]
# Keys with their values, as a mapping or as texts like "KEY=A..B".
Vary = Mapping[str, Values] | Sequence[str] | str

_POINTS_ON_LINE = 25
_POINTS_IN_GRID = 9
_MOST_VALUES = 1000
_MOST_RESULTS = 5000
_FIXED_KEYS = ("variants", "expect")


class _Reading(NamedTuple):
    """A value as the scenario understands it."""

    kind: Kind
    value: Any


def read_axes(scenario: Scenario, vary: Vary, points: int | None) -> list[Axis]:
    """Returns one axis or two, with an ordered one first. A range gets `points` values.

    Raises InputError if the scenario cannot take a key or a value, or if there are too many.
    """
    requested = keys_and_values(vary)
    _check_keys(requested)
    points = _points_in_range(points, has_two_keys=len(requested) > 1)
    axes = [_read_axis(scenario, key, values, points) for key, values in requested]

    variant_count = len(scenario.variants) + 1  # with the baseline
    results = math.prod(len(axis.values) for axis in axes) * variant_count
    if results > _MOST_RESULTS:
        raise InputError(
            f"{results:,} points times variants is past the limit of {_MOST_RESULTS:,}; "
            f"lower {option('points')}"
        )
    return sorted(axes, key=lambda axis: not axis.ordered)


def keys_and_values(vary: Vary) -> list[tuple[str, Values]]:
    """Returns each key that the user asks to vary, with its values as they were given."""
    if isinstance(vary, Mapping):
        return list(vary.items())
    if isinstance(vary, str):
        vary = [vary]
    requested: list[tuple[str, Values]] = []
    for text in vary:
        key, _, values = text.partition("=")
        requested.append((key.strip(), values))
    return requested


def _check_keys(requested: list[tuple[str, Values]]) -> None:
    """Raises InputError unless there are one or two different keys, each with values."""
    keys = [key for key, _ in requested]
    if len(keys) not in (1, 2) or len(set(keys)) < len(keys):
        raise InputError(f"{option('vary')}: give one key, or two different keys for a grid")
    for key, values in requested:
        if not key or len(values) == 0:
            raise InputError(
                f"{option('vary')}: write KEY=A..B or KEY=a,b,c, like traffic.rate=1/h..100/h"
            )


def _points_in_range(points: int | None, has_two_keys: bool) -> int:
    """Returns the user's number of points, once it is checked, or else the default."""
    if points is None:
        if has_two_keys:
            return _POINTS_IN_GRID
        return _POINTS_ON_LINE
    if not 2 <= points <= _MOST_VALUES:
        raise InputError(f"{option('points')}: {points} is not from 2 to {_MOST_VALUES:,}")
    return points


def _read_axis(scenario: Scenario, key: str, values: Values, points: int) -> Axis:
    if key.partition(".")[0] in _FIXED_KEYS:
        raise InputError(f"{_origin(key)}: this cannot be varied")
    if not isinstance(values, str):
        return _listed_axis(scenario, key, values)
    # In a path, "../" is the folder above and no range.
    if ".." in values and "../" not in values:
        return _range_axis(scenario, key, values, points)
    return _listed_axis(scenario, key, parse_value(f"[{values}]", _origin(key)))


def _origin(key: str) -> str:
    """Returns the start of a message about this key's values."""
    return f"{option('vary')} {key}"


def _listed_axis(scenario: Scenario, key: str, values: Sequence[Any]) -> Axis:
    """Returns an axis without repeats. It is ordered if the values are numbers of one kind."""
    if not 0 < len(values) <= _MOST_VALUES:
        raise InputError(f"{_origin(key)}: give from 1 to {_MOST_VALUES:,} values")
    readings = [read_value(scenario, key, value) for value in values]
    kind = readings[0].kind
    if kind != "choice" and all(reading.kind == kind for reading in readings):
        rising = sorted({reading.value for reading in readings})
        return _ordered_axis(key, kind, rising, lowest=rising[0])
    # A choice may be a list or a mapping, which a set cannot hold.
    distinct = {repr(value): value for value in values}
    return Axis(key, "choice", list(distinct.values()))


def _range_axis(scenario: Scenario, key: str, text: str, points: int) -> Axis:
    """Returns an axis of values spread from A to B, where `text` is "A..B"."""
    first_text, last_text = (part.strip() for part in text.split("..", maxsplit=1))
    last = read_value(scenario, key, parse_value(last_text, option("vary")))
    if last.kind == "rate" and "/" in last_text and first_text[-1:].isdigit():
        # In 1..100/h, the unit is that of both ends.
        first_text += last_text[last_text.index("/") :]
    first = read_value(scenario, key, parse_value(first_text, option("vary")))
    if last.kind == "choice" or last.kind != first.kind:
        raise InputError(
            f"{_origin(key)}: {shown(text)} is no range of numbers; a sweep can take a list, a,b,c"
        )
    low, high = sorted([first.value, last.value])
    return _ordered_axis(key, last.kind, _spread(last.kind, low, high, points), lowest=low)


def _ordered_axis(key: str, kind: Kind, values: list[float], lowest: float) -> Axis:
    """Returns an axis whose rates, if it has any, are in the unit of the lowest as it was read."""
    if isinstance(lowest, StatedRate):
        return Axis(key, kind, list(map(float, values)), lowest.period)
    return Axis(key, kind, values)


def _spread(kind: Kind, low: float, high: float, points: int) -> list[float]:
    """Returns rising values from `low` to `high`. Counts may round to fewer than `points`."""
    if is_logarithmic(low, high):
        values = np.geomspace(low, high, points).tolist()
    else:
        values = np.linspace(low, high, points).tolist()
    if kind == "count":
        return sorted({math.floor(value + 0.5) for value in values})
    return sorted({tidy(value) for value in values})


def read_value(scenario: Scenario, key: str, value: Any) -> _Reading:
    """Returns the kind of a value, and the value in the unit of an axis.

    The schema says what kind of quantity the key is: it writes times and rates with units.
    """
    try:
        changed = scenario.changed([Change(key, value, option("vary"))])
    except InputError as error:
        if str(error).startswith(option("vary")):
            raise
        # The value clashes with another key, whose line the message has.
        raise InputError(f"{_origin(key)} does not fit the scenario: {error}") from None
    written = changed.document.value_at(key)
    if isinstance(written, bool):
        return _Reading("choice", value)
    if isinstance(written, int):
        return _Reading("count", written)
    if isinstance(written, float):
        return _Reading("number", written)
    # A breakpoint's lifetime is one of the few on offer, with nothing between them.
    if isinstance(written, str) and not key.endswith("cache"):
        quantity = _quantity_with_unit(written)
        if quantity is not None:
            return quantity
    return _Reading("choice", value)


def _quantity_with_unit(text: str) -> _Reading | None:
    """Returns the rate or the time that the schema wrote, or None if the text is neither."""
    try:
        if "/" in text:
            return _Reading("rate", quantities.rate(text))
        if text.endswith("s"):
            return _Reading("time", quantities.seconds(text))
    except InputError:  # a name or a path
        pass
    return None
