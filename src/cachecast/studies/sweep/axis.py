"""A key that a sweep varies, and its values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cachecast.core import quantities
from cachecast.core.errors import InputError, shown
from cachecast.scenario.document import Change, parse_value
from cachecast.scenario.schema import Scenario
from cachecast.studies.results.columns import COLUMNS, tidy

_OPTION = "--vary"
_UNITS = {"rate": "/s", "time": "s"}


@dataclass(frozen=True)
class Axis:
    key: str
    kind: str
    """rate, time, count, number, or choice for values that have no order."""
    values: list[Any]
    """In seconds, or per second, or as the user wrote a choice."""

    @property
    def column(self) -> str:
        return f"scenario.{self.key}" if self.key in COLUMNS and self.key != "model" else self.key

    @property
    def ordered(self) -> bool:
        return self.kind != "choice"

    @property
    def logarithmic(self) -> bool:
        return self.ordered and 0 < self.values[0] * 10 <= self.values[-1]

    def change(self, value: Any) -> Change:
        unit = _UNITS.get(self.kind)
        return Change(self.key, f"{float(value)!r}{unit}" if unit else value, _OPTION)

    def cell(self, value: Any) -> Any:
        """The value in a column of results."""
        return value if self.ordered else self.text(value)

    def text(self, value: Any) -> str:
        if self.kind == "rate":
            return quantities.rate_text(value)
        if self.kind == "time":
            return quantities.time_text(value)
        if self.ordered:
            return quantities.figure(value)
        return str(value).lower() if isinstance(value, bool) else str(value)


def _read(scenario: Scenario, key: str, value: Any) -> tuple[str, Any]:
    """The schema says what kind of quantity the key is: it writes times and rates with units."""
    stated = scenario.changed([Change(key, value, _OPTION)]).document.value_at(key)
    if isinstance(stated, int | float) and not isinstance(stated, bool):
        return "count" if isinstance(stated, int) else "number", stated
    for kind, unit in _UNITS.items():
        if isinstance(stated, str) and stated.endswith(unit) and not key.endswith("cache"):
            try:
                return kind, float(stated.removesuffix(unit))
            except ValueError:
                break
    return "choice", value


def read_axis(scenario: Scenario, key: str, values: str | Sequence[Any], points: int) -> Axis:
    """`values` are A..B, or a,b,c, or a sequence."""
    if key.partition(".")[0] in ("variants", "expect"):
        raise InputError(f"{_OPTION} {key}: this cannot be varied")
    if isinstance(values, str) and ".." in values and "../" not in values:
        return _range(scenario, key, values, points)
    items = parse_value(f"[{values}]", f"{_OPTION} {key}") if isinstance(values, str) else values
    if not 0 < len(items) <= 1000:
        raise InputError(f"{_OPTION} {key}: give from 1 to 1,000 values")
    kinds, read = zip(*(_read(scenario, key, item) for item in items), strict=True)
    if len(set(kinds)) == 1 and kinds[0] != "choice":
        return Axis(key, kinds[0], sorted(set(read)))
    return Axis(key, "choice", list({repr(item): item for item in items}.values()))


def _range(scenario: Scenario, key: str, text: str, points: int) -> Axis:
    first, _, last = (part.strip() for part in text.partition(".."))
    kind, high = _read(scenario, key, parse_value(last, _OPTION))
    if kind == "rate" and "/" in last and first[-1:].isdigit():
        first += last[last.index("/") :]  # 1..100/h
    other_kind, low = _read(scenario, key, parse_value(first, _OPTION))
    if kind == "choice" or kind != other_kind:
        raise InputError(f"{_OPTION} {key}: {shown(text)} is no range of numbers; list them, a,b,c")
    low, high = sorted([low, high])
    spread = np.geomspace if 0 < low * 10 <= high else np.linspace
    values = spread(low, high, points).tolist()
    exact = (math.floor(value + 0.5) if kind == "count" else tidy(value) for value in values)
    return Axis(key, kind, sorted(set(exact)))
