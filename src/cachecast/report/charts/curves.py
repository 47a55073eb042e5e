"""The cost and the hit rate along one swept key whose values are numbers."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import altair as alt

from cachecast.core.money import money
from cachecast.core.quantities import DAY, HOUR, MINUTE, MONTH, WEEK
from cachecast.io.files import printable
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.stories.ranges import has_range
from cachecast.report.story import Section
from cachecast.report.units import axis_title, axis_unit
from cachecast.report.words import paragraph, per_period, percent
from cachecast.scenario.schema import BASELINE, NO_CACHE
from cachecast.studies.results.findings import Row
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.findings import Sweep

_HEIGHT = 260
_NAMES_WIDTH = 190
_WIDTH = style.WIDTH - _NAMES_WIDTH
# The y axis ends at this many times the highest value, which leaves room for its label.
_HEADROOM = 1.1
# If one point has this many times the requests of another, costs are shown for a fixed number.
_UNEQUAL_TRAFFIC = 1.05
_FIXED_REQUESTS = 1000

# The labels of break-evens climb in steps, in pixels from the top, so that they do not overlap.
_LOWEST_LABEL = 250
_LABEL_STEP = 15
_LABEL_LEVELS = 6

_ROUND_TIMES = (0.1, 1, 10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK, MONTH)
_TICK_EXPONENTS = range(-9, 13)
# A logarithmic axis whose ends are further apart than this factor has one tick in a decade.
_WIDE_RANGE = 300
# A tick that is outside the axis by no more than this share is there only by rounding.
_TICK_SLACK = 0.001
# An axis that reaches this has labels like 100k.
_SHORT_LABELS_FROM = 1e5


class _Point(NamedTuple):
    """A point of a variant's curve. Its fields are those of the chart's data."""

    variant: str
    x: float
    y: float
    low: float | None = None
    high: float | None = None
    theory: float | None = None
    best: float | None = None
    worst: float | None = None

    @property
    def highest(self) -> float:
        """Returns the highest value that must be seen. A wide interval may run off the chart."""
        return max(self.y, self.theory or 0, self.worst or 0)


def curve_figures(sweep: Sweep) -> list[Figure]:
    """Returns a figure of costs and one of hit rates, or none if the baseline has no requests."""
    # Where the traffic grows along the axis, total costs would show little but that growth.
    per_request = max(sweep.expected_requests) > _UNEQUAL_TRAFFIC * min(sweep.expected_requests)
    palette = dict(zip(_by_importance(sweep), style.VARIANT_COLOURS, strict=False))
    costs = []
    no_cache_costs = []
    hit_rates = []
    for (row, (value,)), expected in zip(sweep.placed_rows, sweep.expected_requests, strict=True):
        if not row["requests"] or row["variant"] not in palette:
            continue
        x = _position(sweep.axes[0], value)
        if per_request:
            costs.append(_cost_of_fixed_requests(row, x, expected))
        else:
            costs.append(_total_cost(row, x))
        if row["variant"] == BASELINE:
            no_cache_costs.append(_cost_without_cache(row, x, per_request))
        hit_rates.append(_hit_rate(row, x))
    if not no_cache_costs:
        return []

    per = f" per {_FIXED_REQUESTS:,} requests" if per_request else per_period(sweep.period)
    by = f"by {sweep.axes[0].key}"
    in_words = _no_cache_in_words(no_cache_costs, costs)
    cost_chart = _cost_chart(sweep, costs if in_words else costs + no_cache_costs, palette)
    hit_rate_chart = _hit_rate_chart(sweep, hit_rates, palette)
    return [
        Figure(f"Cost{per}, {by}", paragraph(in_words, _subtitle(sweep, costs)), cost_chart),
        Figure(f"Hit rate, {by}", _subtitle(sweep, hit_rates), hit_rate_chart, Section.MISSES),
    ]


def _by_importance(sweep: Sweep) -> list[str]:
    """Returns the baseline, the variants that are the cheapest somewhere, and then the others."""
    winners = {row["variant"] for row in sweep.cheapest}
    return sorted(sweep.variants, key=lambda name: (name != BASELINE, name not in winners))


def _no_cache_in_words(no_cache: list[_Point], others: list[_Point]) -> str | None:
    """Returns what no cache costs, if its line would flatten the others."""
    costs = sorted(point.y for point in no_cache)
    if not style.flattens(costs[-1], max(point.y for point in others)):
        return None
    ends = " to ".join(dict.fromkeys([money(costs[0]), money(costs[-1])]))
    return f"No cache costs {ends}, and is not drawn."


def _position(axis: Axis, value: float) -> float:
    """Returns where a value lies on the x axis, in the axis's unit."""
    return float(value * axis_unit(axis).factor)


def _total_cost(row: Row, x: float) -> _Point:
    point = _Point(
        variant=row["variant"],
        x=x,
        y=row["cost"],
        low=row["cost_low"],
        high=row["cost_high"],
        theory=row["analytic_cost"],
    )
    if has_range(row):
        return point._replace(best=row["cost_best"], worst=row["cost_worst"])
    return point


def _cost_of_fixed_requests(row: Row, x: float, expected_requests: float) -> _Point:
    """Returns the row's point, with its costs scaled to `_FIXED_REQUESTS` requests."""
    scale = _FIXED_REQUESTS / row["requests"]
    point = _total_cost(row, x)._replace(y=row["cost"] * scale)
    if row["saving_low"] is not None:
        # The interval comes from the saving's, because the cost's own is widened by chance in the
        # number of requests, which a cost per request does not have.
        without_cache = row["cost_without_cache"] * scale
        point = point._replace(
            low=without_cache * (1 - row["saving_high"]),
            high=without_cache * (1 - row["saving_low"]),
        )
    if point.best is not None and point.worst is not None:
        point = point._replace(best=point.best * scale, worst=point.worst * scale)
    if point.theory:
        point = point._replace(theory=point.theory * (_FIXED_REQUESTS / expected_requests))
    return point


def _cost_without_cache(row: Row, x: float, per_request: bool) -> _Point:
    cost = row["cost_without_cache"]
    if per_request:
        cost *= _FIXED_REQUESTS / row["requests"]
    return _Point(variant=NO_CACHE, x=x, y=cost)


def _hit_rate(row: Row, x: float) -> _Point:
    return _Point(
        variant=row["variant"],
        x=x,
        y=row["hit_rate"],
        low=row["hit_rate_low"],
        high=row["hit_rate_high"],
        theory=row["analytic_hit_rate"],
    )


def _has_theory(points: list[_Point]) -> bool:
    return any(point.theory is not None for point in points)


def _has_ranges(points: list[_Point]) -> bool:
    return any(point.best is not None for point in points)


def _subtitle(sweep: Sweep, points: list[_Point]) -> str:
    clauses = ["Lines are simulated", "bands are 95% intervals"]
    if _has_ranges(points):
        clauses.append("paler ones run from best to worst")
    if _has_theory(points):
        clauses.append("rings are theory")
    if sweep.break_even:
        clauses.append("dashes mark break-even")
    left_out = len(sweep.variants) - len(style.VARIANT_COLOURS)
    not_drawn = f"Not drawn: {left_out} more of the variants." if left_out > 0 else None
    return paragraph(f"{', '.join(clauses)}.", not_drawn)


def _cost_chart(sweep: Sweep, points: list[_Point], palette: dict[str, str]) -> Chart:
    top = _HEADROOM * max(point.highest for point in points) or 1
    y = alt.Y(type="quantitative", title=None, axis=style.dollar_axis(top))
    y = y.scale(domain=[0, top], nice=False)
    points = [point._replace(high=point.high and min(point.high, top)) for point in points]
    colours = _colours(palette | {NO_CACHE: style.TOTAL_COLOUR})
    layers = _curve_layers(sweep.axes[0], points, y, colours)
    layers += _end_labels(points, top, money, colours)
    if sweep.break_even:
        marks = _break_even_marks(sweep, palette)
        layers += [_dashes(marks), _labels(marks)]
    return _layered(layers)


def _hit_rate_chart(sweep: Sweep, points: list[_Point], palette: dict[str, str]) -> Chart:
    y = alt.Y(type="quantitative", title=None, axis=alt.Axis(format="%", tickCount=5))
    y = y.scale(domain=[0, _HEADROOM], nice=False)
    layers = _curve_layers(sweep.axes[0], points, y, _colours(palette))
    layers += _end_labels(points, _HEADROOM, partial(percent, places=0), _colours(palette))
    if sweep.break_even:
        layers.append(_dashes(_break_even_marks(sweep, palette)))
    return _layered(layers)


def _colours(palette: dict[str, str]) -> alt.Color:
    """Returns the variants' colours, which need no legend as each line ends in its name."""
    return style.colours("variant", palette).legend(None)


def _layered(layers: list[Chart]) -> Chart:
    return alt.layer(*layers).properties(width=_WIDTH, height=_HEIGHT)


def _curve_layers(axis: Axis, points: list[_Point], y: alt.Y, colours: alt.Color) -> list[Chart]:
    """Returns layers for the intervals, the simulated values and, where it has any, theory."""
    base = style.chart(point._asdict() for point in points).encode(_x_encoding(axis), colours)
    layers = [
        base.mark_area(opacity=0.16).encode(y.field("low"), alt.Y2("high:Q")),
        base.mark_line(strokeWidth=2, point=len(axis.values) == 1).encode(y.field("y")),
    ]
    if _has_ranges(points):
        layers.insert(0, base.mark_area(opacity=0.08).encode(y.field("best"), alt.Y2("worst:Q")))
    if _has_theory(points):
        rings = base.mark_point(size=30, strokeWidth=1, opacity=0.8)
        layers.append(rings.encode(y.field("theory")))
    return layers


def _end_labels(
    points: list[_Point], top: float, spelled: Callable[[float], str], colours: alt.Color
) -> list[Chart]:
    """Returns each line's first value above its start, and its last with its name after its end."""
    firsts = {point.variant: point for point in reversed(points)}.values()
    lasts = {point.variant: point for point in points}.values()
    starts = [
        {"x": 4, "y": y - 10, "text": spelled(point.y), "variant": point.variant}
        for point, y in _spread(firsts, top)
    ]
    ends = [
        {
            "x": _WIDTH + 8,
            "y": y,
            "text": style.shortened(f"{spelled(point.y)} {point.variant}", _NAMES_WIDTH),
            "variant": point.variant,
        }
        for point, y in _spread(lasts, top)
    ]
    look = {"align": "left", "fontWeight": "bold"}
    # A white outline keeps a value readable where it lies across another line.
    outline = style.texts(starts, stroke="white", strokeWidth=3, **look)
    # Vega takes bold text for narrower than it is, and would cut the picture off too soon.
    margin = style.texts([{"x": _WIDTH + _NAMES_WIDTH, "y": 0, "text": "."}], opacity=0)
    return [margin, outline, style.texts(starts + ends, **look).encode(colours)]


def _spread(points: Iterable[_Point], top: float) -> list[tuple[_Point, float]]:
    """Returns the height in pixels of each point's label, moved up where they would overlap."""
    placed = []
    lowest_free = float(_HEIGHT)
    for point in sorted(points, key=lambda point: point.y):
        y = min(_HEIGHT * (1 - point.y / top), lowest_free)
        placed.append((point, y))
        lowest_free = y - _LABEL_STEP
    return placed


def _break_even_marks(sweep: Sweep, palette: dict[str, str]) -> Chart:
    """Returns a chart of the break-evens' data, for `_dashes` and `_labels` to draw."""
    axis = sweep.axes[0]
    marks = [
        {
            "x": _position(axis, crossing[axis.key]),
            "variant": crossing["variant"],
            "text": axis.text(crossing[axis.key]),
            "at": _LOWEST_LABEL - _LABEL_STEP * (index % _LABEL_LEVELS),
        }
        for index, crossing in enumerate(sweep.break_even)
        if crossing["variant"] in palette
    ]
    return style.chart(marks).encode(_x_encoding(axis), _colours(palette))


def _dashes(marks: Chart) -> Chart:
    return marks.mark_rule(strokeDash=[3, 3])


def _labels(marks: Chart) -> Chart:
    texts = marks.mark_text(align="left", dx=5, fontSize=12)
    return texts.encode(y=alt.Y("at:Q", scale=None), text="text:N")


def _x_encoding(axis: Axis) -> alt.X:
    title = printable(axis_title(axis))
    factor = axis_unit(axis).factor
    low = axis.values[0] * factor
    high = axis.values[-1] * factor
    if axis.logarithmic:
        scale = alt.Scale(type="log", domain=[low, high], nice=False)
        ticks = _logarithmic_ticks(low, high)
    else:
        scale = alt.Scale(type="linear", domain=[low, high], nice=False)
        ticks = alt.Axis(tickCount=8)
    if axis.logarithmic and axis.kind == "time":  # no one unit suits both ends
        title, ticks = printable(axis.key), _time_ticks(axis)
    return alt.X("x:Q", title=title, scale=scale, axis=ticks)


def _time_ticks(axis: Axis) -> alt.Axis:
    """Returns ticks at round times, each labelled in its own unit."""
    times = [time for time in _ROUND_TIMES if axis.values[0] <= time <= axis.values[-1]]
    times = times or [axis.values[0], axis.values[-1]]
    places = [_position(axis, time) for time in times]
    labels = json.dumps([axis.text(time) for time in times])
    return alt.Axis(values=places, labelExpr=f"{labels}[indexof({places}, datum.value)]")


def _logarithmic_ticks(low: float, high: float) -> alt.Axis:
    """Returns ticks at 1, 2 and 5 times the powers of ten or, in a wide range, at the powers."""
    multiples = [1, 2, 5]
    if high > _WIDE_RANGE * low:
        multiples = [1]
    ticks = [multiple * 10.0**exponent for exponent in _TICK_EXPONENTS for multiple in multiples]
    within = [tick for tick in ticks if low * (1 - _TICK_SLACK) <= tick <= high * (1 + _TICK_SLACK)]
    within = [min(max(tick, low), high) for tick in within]
    if high < _SHORT_LABELS_FROM:
        return alt.Axis(format=",~r", values=within)
    return alt.Axis(format="~s", values=within)
