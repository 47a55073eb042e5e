"""One unit for all the values on a sweep's axis, which its story and its charts share."""

from typing import Any, NamedTuple

from cachecast.core.quantities import HOUR, MONTH, figure
from cachecast.report.words import time_unit
from cachecast.studies.sweep.axis import Axis


class Unit(NamedTuple):
    """A unit in which to show the values of an axis."""

    name: str
    factor: float
    """What the axis's values are multiplied by to be in this unit."""
    suffix: str = ""
    """What follows the figure of a rate."""


PER_MONTH = Unit("per month", MONTH, "/month")
_RATE_UNITS = [Unit("per second", 1.0, "/s"), Unit("per hour", HOUR, "/h"), PER_MONTH]
_NO_UNIT = Unit("", 1)
_SMALLEST_HANDY_FIGURE = 0.5


def axis_unit(axis: Axis) -> Unit:
    """Returns the unit for the whole axis. It has no name unless the values are rates or times."""
    if axis.kind == "rate":
        return _rate_unit(lowest_rate=axis.values[0])
    if axis.kind == "time":
        name, seconds = time_unit(axis.values[-1])
        return Unit(name, 1 / seconds)
    return _NO_UNIT


def _rate_unit(lowest_rate: float) -> Unit:
    """Returns the shortest unit in which the lowest rate is not a tiny fraction."""
    for unit in _RATE_UNITS:
        if lowest_rate * unit.factor >= _SMALLEST_HANDY_FIGURE:
            return unit
    return PER_MONTH


def axis_title(axis: Axis) -> str:
    """Returns the axis's key, with its unit if it has one: "traffic.rate (per hour)"."""
    unit = axis_unit(axis)
    if unit.name:
        return f"{axis.key} ({unit.name})"
    return axis.key


def value_text(axis: Axis, value: Any) -> str:
    """Returns a value on the axis as text. All rates are in one unit, so that they compare."""
    if axis.kind != "rate":
        return axis.text(value)
    unit = axis_unit(axis)
    return figure(value * unit.factor) + unit.suffix
