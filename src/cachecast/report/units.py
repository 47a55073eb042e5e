"""One unit for all the values on a sweep's axis, which its story and its charts share."""

from typing import NamedTuple

from cachecast.core.quantities import rate_unit
from cachecast.report.words import time_unit
from cachecast.studies.sweep.axis import Axis


class Unit(NamedTuple):
    """A unit in which to show the values of an axis."""

    name: str
    factor: float
    """What the axis's values are multiplied by to be in this unit."""


_NO_UNIT = Unit("", 1)
_SPELLED_OUT = {"s": "second", "min": "minute", "h": "hour"}


def axis_unit(axis: Axis) -> Unit:
    """Returns the unit for the whole axis. It has no name unless the values are rates or times."""
    if axis.kind == "rate":
        unit = rate_unit(axis.rate_period)
        return Unit(f"per {_SPELLED_OUT.get(unit, unit)}", axis.rate_period)
    if axis.kind == "time":
        name, seconds = time_unit(axis.values[-1])
        return Unit(name, 1 / seconds)
    return _NO_UNIT


def axis_title(axis: Axis) -> str:
    """Returns the axis's key, with its unit if it has one: "traffic.rate (per hour)"."""
    unit = axis_unit(axis)
    if unit.name:
        return f"{axis.key} ({unit.name})"
    return axis.key
