"""Bars that lie on their side, each with its name above it and its value at its end.

They have no axis: every value is written out, and an axis would be untrue of a bar that is cut.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import altair as alt

from cachecast.core.money import money
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart
from cachecast.report.stories.ranges import has_range
from cachecast.studies.results.findings import Row

# In pixels.
_NAME_HEIGHT = 26
_BAR_HEIGHT = 22
_GAP = 4
_MOST_NOTE_WIDTH = 200
_LEAST_ROOM = 200
_CUT_FROM_END = 22
_PALE = 0.45
_ADDS_UP = 1e-6

Mark = dict[str, Any]


@dataclass(frozen=True)
class Bar:
    """One value, with all that is drawn of it."""

    name: str
    """Bars in a row that have the same name stand together under it."""
    value: float
    parts: dict[str, float] = field(default_factory=dict)
    """The value by class of tokens, if that is known."""
    note: str = ""
    ends: tuple[float, float] | None = None
    """The best and the worst of the value, if it has a range."""
    is_pale: bool = False
    aside: str = ""
    """What is said in grey at the far end of its name's line."""

    @property
    def reach(self) -> float:
        """Returns where the bar ends, with its range."""
        return self.ends[-1] if self.ends else self.value


def class_costs(row: Row) -> dict[str, float]:
    """Returns the row's cost by class of tokens, or as one total if the classes do not add up."""
    costs = {name: row.get(f"{name.replace(' ', '_')}_cost") or 0 for name in style.CLASS_COLOURS}
    if not math.isclose(sum(costs.values()), row["cost"], rel_tol=_ADDS_UP):
        return {style.TOTAL: row["cost"]}
    return {name: cost for name, cost in costs.items() if cost > 0}


def cost_bar(name: str, row: Row, note: str = "") -> Bar:
    """Returns the bar of a row's cost, by class and with any range."""
    ends = None
    if row.get("cost_best") is not None and has_range(row):
        ends = row["cost_best"], row["cost_worst"]
    return Bar(name, row["cost"], class_costs(row), note, ends)


def reading_aid(bars: list[Bar]) -> str | None:
    """Returns a sentence on the lines across the bars, if there are any."""
    if any(bar.ends for bar in bars):
        return "A black line runs from the best case to the worst."
    return None


def bar_chart(
    bars: list[Bar],
    spelled: Callable[[float], str] = money,
    may_cut: bool = True,
) -> Chart:
    """Returns the bars in the order given, each part in its colour."""
    longest = max(bar.reach for bar in bars) or 1
    if may_cut:
        longest = style.longest_drawn(bar.reach for bar in bars)
    # Where only its range is too long, a bar stays whole and the line is cut.
    labels = [_label(bar, spelled, is_cut=bar.value > longest) for bar in bars]
    drawing = _Drawing(longest, _room(bars, labels, longest), spelled)
    for bar, label in zip(bars, labels, strict=True):
        drawing.add(bar, label)
    return drawing.chart()


def _label(bar: Bar, spelled: Callable[[float], str], is_cut: bool) -> str:
    label = spelled(bar.value)
    if bar.ends:
        label += f" ({spelled(bar.ends[0])} to {spelled(bar.ends[1])})"
    note = style.shortened(bar.note, _MOST_NOTE_WIDTH)
    return ", ".join(filter(None, [label, note, "bar cut short" if is_cut else None]))


def _room(bars: list[Bar], labels: list[str], longest: float) -> float:
    """Returns the pixels that the longest bar can have, so that every label still fits."""
    rooms = [
        (style.WIDTH - style.text_width(label)) / min(bar.reach / longest, 1)
        for bar, label in zip(bars, labels, strict=True)
        if bar.reach > 0
    ]
    return max(min(rooms, default=0), _LEAST_ROOM)


class _Drawing:
    """Collects the marks of bars from the top down. A value of `longest` takes `room` pixels."""

    def __init__(self, longest: float, room: float, spelled: Callable[[float], str]) -> None:
        self._longest = longest
        self._room = room
        self._spelled = spelled
        self._height = 0
        self._names: list[Mark] = []
        self._asides: list[Mark] = []
        self._parts: list[Mark] = []
        self._part_labels: list[Mark] = []
        self._ranges: list[Mark] = []
        self._cuts: list[Mark] = []
        self._labels: list[Mark] = []

    def add(self, bar: Bar, label: str) -> None:
        """Adds a bar below the others."""
        if not self._labels or self._labels[-1]["name"] != bar.name:
            self._add_name(bar)
        top, bottom = self._height, self._height + _BAR_HEIGHT
        self._add_parts(bar, top, bottom)
        if bar.ends and bar.value <= self._longest:
            best, worst = map(self._pixels, bar.ends)
            self._ranges.append({"x": best, "x2": worst, "y": bottom - 2})
        if bar.reach > self._longest:
            x = self._room - _CUT_FROM_END
            self._cuts.append({"x": x + 4, "x2": x - 4, "y": top - 2, "y2": bottom + 2})
        place = {"x": self._pixels(bar.reach) + 6, "y": (top + bottom) / 2}
        self._labels.append(place | {"text": label, "name": bar.name, "value": bar.value})
        self._height = bottom + _GAP

    def _add_name(self, bar: Bar) -> None:
        self._height += _NAME_HEIGHT
        y = self._height - 10
        name = style.shortened(bar.name, style.WIDTH - style.text_width(bar.aside))
        self._names.append({"x": 0, "y": y, "text": name})
        if bar.aside:
            self._asides.append({"x": style.WIDTH, "y": y, "text": bar.aside})

    def _pixels(self, value: float) -> float:
        return min(max(value, 0) / self._longest, 1) * self._room

    def _add_parts(self, bar: Bar, top: float, bottom: float) -> None:
        if bar.value <= 0:
            return
        parts = bar.parts or {style.TOTAL: bar.value}
        if bar.value > self._longest and len(parts) > 1:  # they would not be to scale
            parts = {style.TOTAL: bar.value}
        left = 0.0
        for part, value in parts.items():
            width = self._pixels(bar.value) * value / bar.value
            box = {"x": left, "x2": left + width, "y": top, "y2": bottom}
            self._parts.append(box | {"part": part, "opacity": _PALE if bar.is_pale else 1})
            text = self._spelled(value)
            if len(parts) > 1 and style.text_width(text) + _GAP < width:
                self._part_labels.append({"x": left + width / 2, "y": top + 11, "text": text})
            left += width

    def chart(self) -> Chart:
        """Returns all that was added."""
        boxes = style.in_pixels(self._parts, "x", "x2", "y", "y2").mark_rect()
        layers = [
            boxes.encode(
                color=style.class_colours(self._parts),
                opacity=alt.Opacity("opacity:Q", scale=None),
            ),
            style.in_pixels(self._ranges, "x", "x2", "y").mark_rule(strokeWidth=2, color=style.INK),
            style.cut_marks(self._cuts),
            style.texts(self._part_labels, fontSize=style.FONT_SIZE - 1),
            style.texts(self._names, align="left", fontWeight="bold"),
            style.texts(self._asides, align="right", color=style.MUTED_INK),
            style.texts(self._labels, align="left"),
        ]
        return alt.layer(*layers).properties(width=style.WIDTH, height=self._height)
