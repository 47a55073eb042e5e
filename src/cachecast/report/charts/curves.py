"""The cost and the hit rate along one swept key."""

from typing import Any, NamedTuple

import altair as alt

from cachecast.io.files import printable
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.stories.ranges import has_range
from cachecast.report.units import axis_title, axis_unit
from cachecast.report.words import per_period
from cachecast.scenario.schema import BASELINE, NO_CACHE
from cachecast.studies.results.findings import Row
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.findings import Sweep

_HEIGHT = 260
# If one point has this many times the requests of another, costs are shown for a fixed number.
_UNEQUAL_TRAFFIC = 1.05
_FIXED_REQUESTS = 1000

# The labels of break-evens climb in steps, in pixels from the top, so that they do not overlap.
_LOWEST_LABEL = 250
_LABEL_STEP = 15
_LABEL_LEVELS = 6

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
    x: float | str
    y: float
    low: float | None = None
    high: float | None = None
    theory: float | None = None
    best: float | None = None
    worst: float | None = None


def curve_figures(sweep: Sweep) -> list[Figure]:
    """Returns a figure of costs and one of hit rates, or none if the baseline has no requests."""
    # Where the traffic grows along the axis, total costs would show little but that growth.
    per_request = max(sweep.expected_requests) > _UNEQUAL_TRAFFIC * min(sweep.expected_requests)
    costs = []
    no_cache_costs = []
    hit_rates = []
    for (row, (value,)), expected in zip(sweep.placed_rows, sweep.expected_requests, strict=True):
        if not row["requests"]:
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

    subtitle = cost_subtitle = _subtitle(sweep, hit_rates)
    if _has_ranges(costs):
        cost_subtitle = subtitle.replace("95% intervals", "95% intervals, paler ones best to worst")
    return [
        Figure("Cost", cost_subtitle, _cost_chart(sweep, costs + no_cache_costs, per_request)),
        Figure("Hit rate", subtitle, _hit_rate_chart(sweep, hit_rates)),
    ]


def _position(axis: Axis, value: Any) -> float | str:
    """Returns where a value lies on the x axis: in the axis's unit, or as the name of a choice."""
    if axis.ordered:
        return float(value * axis_unit(axis).factor)
    return axis.text(value)


def _total_cost(row: Row, x: float | str) -> _Point:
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


def _cost_of_fixed_requests(row: Row, x: float | str, expected_requests: float) -> _Point:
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


def _cost_without_cache(row: Row, x: float | str, per_request: bool) -> _Point:
    cost = row["cost_without_cache"]
    if per_request:
        cost *= _FIXED_REQUESTS / row["requests"]
    return _Point(variant=NO_CACHE, x=x, y=cost)


def _hit_rate(row: Row, x: float | str) -> _Point:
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
    if _has_theory(points):
        clauses.append("rings are theory")
    if sweep.break_even:
        clauses.append("dashes mark break-even")
    return ", ".join(clauses)


def _cost_chart(sweep: Sweep, points: list[_Point], per_request: bool) -> Chart:
    if per_request:
        title = f"cost per {_FIXED_REQUESTS:,} requests"
    else:
        title = f"cost{per_period(sweep.period)}"
    largest = max(point.worst or point.y for point in points)
    y = alt.Y(type="quantitative", title=title, axis=style.dollar_axis(largest))
    palette = style.palette_for(sweep.variants) | {NO_CACHE: style.GREY}
    colours = style.colours("variant", palette)
    layers = _curve_layers(sweep.axes[0], points, y, colours)
    if sweep.break_even:
        marks = _break_even_marks(sweep, colours)
        layers += [_dashes(marks), _labels(marks)]
    return _layered(layers)


def _hit_rate_chart(sweep: Sweep, points: list[_Point]) -> Chart:
    y = alt.Y(
        type="quantitative",
        title="hit rate",
        axis=alt.Axis(format="%", tickCount=5),
        scale=alt.Scale(domain=[0, 1]),
    )
    colours = style.colours("variant", style.palette_for(sweep.variants))
    layers = _curve_layers(sweep.axes[0], points, y, colours)
    if sweep.break_even:
        layers.append(_dashes(_break_even_marks(sweep, colours)))
    return _layered(layers)


def _layered(layers: list[Chart]) -> Chart:
    return alt.layer(*layers).properties(width=style.WIDTH, height=_HEIGHT)


def _curve_layers(axis: Axis, points: list[_Point], y: alt.Y, colours: alt.Color) -> list[Chart]:
    """Returns layers for the intervals, the simulated values and, where it has any, theory."""
    base = style.chart(point._asdict() for point in points).encode(_x_encoding(axis), colours)
    if axis.ordered:
        intervals = base.mark_area(opacity=0.25)
        ranges = base.mark_area(opacity=0.12)
        simulated = base.mark_line(strokeWidth=2)
    else:
        intervals = base.mark_rule(strokeWidth=2)
        ranges = base.mark_rule(strokeWidth=8, opacity=0.2)
        simulated = base.mark_circle(size=90)
    layers = [intervals.encode(y.field("low"), alt.Y2("high:Q")), simulated.encode(y.field("y"))]
    if _has_ranges(points):
        layers.insert(0, ranges.encode(y.field("best"), alt.Y2("worst:Q")))
    if _has_theory(points):
        rings = base.mark_point(size=36, strokeWidth=1.2, opacity=1)
        layers.append(rings.encode(y.field("theory")))
    return layers


def _break_even_marks(sweep: Sweep, colours: alt.Color) -> Chart:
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
    ]
    return style.chart(marks).encode(_x_encoding(axis), colours)


def _dashes(marks: Chart) -> Chart:
    return marks.mark_rule(strokeDash=[3, 3])


def _labels(marks: Chart) -> Chart:
    texts = marks.mark_text(align="left", dx=5, fontSize=12)
    return texts.encode(y=alt.Y("at:Q", scale=None), text="text:N")


def _x_encoding(axis: Axis) -> alt.X:
    title = printable(axis_title(axis))
    if not axis.ordered:
        return alt.X("x:N", title=title, sort=None, axis=alt.Axis(labelAngle=0))
    factor = axis_unit(axis).factor
    low = axis.values[0] * factor
    high = axis.values[-1] * factor
    if axis.logarithmic:
        scale = alt.Scale(type="log", domain=[low, high], nice=False)
        ticks = _logarithmic_ticks(low, high)
    else:
        scale = alt.Scale(type="linear", domain=[low, high], nice=False)
        ticks = alt.Axis(tickCount=8)
    return alt.X("x:Q", title=title, scale=scale, axis=ticks)


def _logarithmic_ticks(low: float, high: float) -> alt.Axis:
    """Returns ticks at 1, 2 and 5 times the powers of ten or, in a wide range, at the powers."""
    multiples = [1, 2, 5]
    if high > _WIDE_RANGE * low:
        multiples = [1]
    ticks = [multiple * 10.0**exponent for exponent in _TICK_EXPONENTS for multiple in multiples]
    within = [tick for tick in ticks if low * (1 - _TICK_SLACK) <= tick <= high * (1 + _TICK_SLACK)]
    if high < _SHORT_LABELS_FROM:
        return alt.Axis(format=",~r", values=within)
    return alt.Axis(format="~s", values=within)
