"""Costs over time, as columns that are split by class of tokens."""

import math
from typing import Any, NamedTuple

import altair as alt

from cachecast.core.money import money
from cachecast.report.charts import style
from cachecast.report.charts.bars import class_costs
from cachecast.report.charts.style import Chart
from cachecast.studies.results.findings import Row

# In pixels.
_AXIS_WIDTH = 50
_WIDTH = style.WIDTH - _AXIS_WIDTH
_HEIGHT = 200
_NARROWEST = 1.5
_GAP = 8
_CUT_FROM_TOP = 14
_WHOLE_DOLLARS_FROM = 10
_FILLED_SHARE = 0.8
_ROOM_FOR_LABEL = 1.12
# The steps between the labels of the time axis, which suit hours and days.
_STRIDES = (1, 2, 3, 6, 12, 24, 48, 96, 192)

Mark = dict[str, Any]


class Column(NamedTuple):
    """An hour or a day."""

    name: str
    row: Row | None
    """Its cost, in all and by class, if it has any."""
    other_cost: float | None = None
    """What another choice costs in the same time."""

    @property
    def cost(self) -> float:
        """Returns its height, in dollars."""
        return float(self.row["cost"]) if self.row else 0.0


def column_chart(columns: list[Column], time_title: str) -> Chart:
    """Returns the columns from left to right, with values on as many of the highest as fit."""
    step = _WIDTH / len(columns)
    heights = [max(column.cost, column.other_cost or 0) for column in columns]
    highest = style.longest_drawn(heights)
    top = highest * _ROOM_FOR_LABEL
    half = max(step * _FILLED_SHARE, _NARROWEST) / 2
    parts: list[Mark] = []
    others: list[Mark] = []
    cuts: list[Mark] = []
    values: list[Mark] = []
    for index, (column, height) in enumerate(zip(columns, heights, strict=True)):
        middle = (index + 0.5) * step
        sides = {"x": middle - half, "x2": middle + half}
        shrink = highest / max(height, highest)
        y = _HEIGHT * (1 - height * shrink / top)
        parts += [sides | part for part in _stacked(column, shrink)]
        if column.other_cost is not None:
            others.append(sides | {"low": column.other_cost * shrink})
        text = _value_words(column.cost, step)
        if height > highest:
            cuts.append(sides | {"y": y + _CUT_FROM_TOP + 2, "y2": y + _CUT_FROM_TOP - 2})
            text += ", cut short"
        if column.cost:
            values.append({"x": middle, "y": y - _GAP, "text": text, "value": column.cost})

    dollars = alt.Y("low:Q", title=None, axis=style.dollar_axis(top))
    dollars = dollars.scale(domain=[0, top], nice=False)
    boxes = style.in_pixels(parts, "x", "x2").mark_rect()
    lines = style.in_pixels(others, "x", "x2").mark_rule(strokeWidth=2, color=style.INK)
    title = {"x": _WIDTH / 2, "y": _HEIGHT + 34, "text": time_title}
    return alt.layer(
        boxes.encode(dollars, alt.Y2("high:Q"), style.class_colours(parts)),
        lines.encode(dollars),
        style.cut_marks(cuts),
        style.texts(_those_that_fit(values, 2 * half), fontSize=style.FONT_SIZE - 1),
        style.texts(_time_labels(columns, step)),
        style.texts([title], color=style.MUTED_INK),
    ).properties(width=_WIDTH, height=_HEIGHT)


def _value_words(cost: float, width: float) -> str:
    """Returns a cost, without its cents if they are a small part of it and have no room."""
    if cost >= _WHOLE_DOLLARS_FROM and style.text_width(money(cost)) > width:
        return f"${cost:,.0f}"
    return money(cost)


def _stacked(column: Column, shrink: float) -> list[Mark]:
    """Returns where each class begins and ends, in dollars times `shrink`."""
    if not column.row:
        return []
    parts = []
    low = 0.0
    for part, cost in class_costs(column.row).items():
        parts.append({"part": part, "low": low, "high": low + cost * shrink})
        low += cost * shrink
    return parts


def _those_that_fit(values: list[Mark], column_width: float) -> list[Mark]:
    """Returns the labels that would not lie across a higher column, or across its label."""
    falling = sorted(values, key=lambda label: label["value"], reverse=True)
    kept: list[Mark] = []
    for rank, label in enumerate(falling):
        hits_column = any(_is_over(label, other["x"], column_width) for other in falling[:rank])
        hits_label = any(
            _is_over(label, other["x"], style.text_width(other["text"])) for other in kept
        )
        if not (hits_column or hits_label):
            kept.append(label)
    return kept


def _is_over(label: Mark, x: float, width: float) -> bool:
    """Returns whether the label overlaps something of this width whose middle is at x."""
    return bool(abs(label["x"] - x) < (style.text_width(label["text"]) + width) / 2)


def _time_labels(columns: list[Column], step: float) -> list[Mark]:
    widest = max(style.text_width(column.name) for column in columns)
    needed = math.ceil((widest + 2 * _GAP) / step)
    stride = next((stride for stride in _STRIDES if stride >= needed), needed)
    return [
        {"x": (index + 0.5) * step, "y": _HEIGHT + 14, "text": columns[index].name}
        for index in range(0, len(columns), stride)
    ]
