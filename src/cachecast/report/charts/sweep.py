"""Curves along a swept key, and a heat map for two."""

from typing import Any

import altair as alt

from cachecast.io.files import printable
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.stories.sweep import axis_unit, value_text
from cachecast.report.words import change, per_period
from cachecast.scenario.schema import BASELINE, NO_CACHE
from cachecast.studies.sweep.study import Sweep

_MOST_MAPS = 6
_BANDS = "Lines are simulated, bands are 95% intervals"


def _x(sweep: Sweep) -> tuple[Any, float]:
    """The encoding, and what values are multiplied by."""
    axis = sweep.axes[0]
    if not axis.ordered:
        return alt.X("x:N", title=printable(axis.key), sort=None, axis=alt.Axis(labelAngle=0)), 1
    unit, factor = axis_unit(sweep)
    ends = [axis.values[0] * factor, axis.values[-1] * factor]
    scale = alt.Scale(type="log" if axis.logarithmic else "linear", domain=ends, nice=False)
    marks = [
        m * 10.0**e for e in range(-9, 13) for m in ((1,) if ends[1] > 300 * ends[0] else (1, 2, 5))
    ]
    within = [mark for mark in marks if ends[0] * 0.999 <= mark <= ends[1] * 1.001]
    ticks = (
        alt.Axis(format=",~r" if ends[1] < 1e5 else "~s", values=within)
        if axis.logarithmic
        else alt.Axis(tickCount=8)
    )
    title = printable(f"{axis.key} ({unit})" if unit else axis.key)
    return alt.X("x:Q", title=title, scale=scale, axis=ticks), factor


def _curves(sweep: Sweep, points: list[dict[str, Any]], y: Any, labelled: bool) -> Chart:
    """Each point has a variant, x, y, low, high and theory."""
    x, factor = _x(sweep)
    palette = style.named_colours(row["variant"] for row in sweep.rows)
    palette |= {NO_CACHE: style.GREY} if points[-1]["variant"] == NO_CACHE else {}
    base = style.chart(points).encode(x, style.colours("variant", palette))
    ordered = sweep.axes[0].ordered
    band = base.mark_area(opacity=0.25) if ordered else base.mark_rule(strokeWidth=2)
    layers = [
        band.encode(y.field("low"), alt.Y2("high:Q")),
        (base.mark_line(strokeWidth=2) if ordered else base.mark_circle(size=90)).encode(
            y.field("y")
        ),
    ]
    if any(point["theory"] is not None for point in points):
        layers.append(
            base.mark_point(size=36, strokeWidth=1.2, opacity=1).encode(y.field("theory"))
        )
    marks = [
        {
            "x": row[key] * factor,
            "variant": row["variant"],
            "text": value_text(sweep, row[key]),
            "at": 250 - 15 * (n % 6),
        }
        for key in [sweep.axes[0].key]
        for n, row in enumerate(sweep.break_even)
    ]
    if marks:
        breaks = style.chart(marks).encode(x, style.colours("variant", palette))
        layers.append(breaks.mark_rule(strokeDash=[3, 3]))
    if marks and labelled:
        layers.append(
            breaks.mark_text(align="left", dx=5, fontSize=12).encode(
                y=alt.Y("at:Q", scale=None), text="text:N"
            )
        )
    return alt.layer(*layers).properties(width=style.WIDTH, height=260)


def curve_figures(sweep: Sweep) -> list[Figure]:
    axis, (_, factor) = sweep.axes[0], _x(sweep)
    counts = sweep.expected_requests
    # Against a rate, totals are a diagonal line that hides everything.
    each = max(counts) > 1.05 * min(counts)
    costs, hits, plain = [], [], []
    for row, place, expected in zip(sweep.rows, sweep.places, counts, strict=True):
        if not row["requests"]:
            continue
        where = {
            "variant": row["variant"],
            "x": place[0] * factor if axis.ordered else axis.text(place[0]),
        }
        scale = 1000 / row["requests"] if each else 1
        without, theory = row["cost_without_cache"] * scale, row["analytic_cost"]
        band = [row["cost_low"], row["cost_high"]]
        if each and row["saving_low"] is not None:
            band = [without * (1 - row["saving_high"]), without * (1 - row["saving_low"])]
        theory = theory and theory * (1000 / expected if each else 1)
        costs.append(
            where | {"y": row["cost"] * scale, "low": band[0], "high": band[1], "theory": theory}
        )
        rates = [
            row[name] for name in ("hit_rate", "hit_rate_low", "hit_rate_high", "analytic_hit_rate")
        ]
        hits.append(where | dict(zip(["y", "low", "high", "theory"], rates, strict=True)))
        if row["variant"] == BASELINE:
            plain.append(where | {"variant": NO_CACHE, "y": without, "theory": None})
    if not plain:
        return []
    subtitle = _BANDS + (", rings are theory" if any(p["theory"] is not None for p in hits) else "")
    subtitle += ", dashes mark break-even" if sweep.break_even else ""
    title = "cost per 1,000 requests" if each else f"cost{per_period(sweep.period)}"
    dollars = alt.Y(
        type="quantitative", title=title, axis=style.dollars(max(p["y"] for p in costs + plain))
    )
    shares = alt.Y(
        type="quantitative",
        title="hit rate",
        axis=alt.Axis(format="%", tickCount=5),
        scale=alt.Scale(domain=[0, 1]),
    )
    return [
        Figure("Cost", subtitle, _curves(sweep, costs + plain, dollars, labelled=True)),
        Figure("Hit rate", subtitle, _curves(sweep, hits, shares, labelled=False)),
    ]


def heat_maps(sweep: Sweep) -> list[Figure]:
    across, up = sweep.axes
    figures = []
    for name in list(dict.fromkeys(row["variant"] for row in sweep.rows))[:_MOST_MAPS]:
        cells = [
            {
                "x": value_text(sweep, x),
                "y": up.text(y),
                "change": -row["saving"],
                "text": change(row["saving"]),
            }
            for row, (x, y) in zip(sweep.rows, sweep.places, strict=True)
            if row["variant"] == name
        ]
        labels = alt.Axis(labelAngle=-35 if len(across.values) > 6 else 0, labelOverlap=True)
        base = style.chart(cells).encode(
            alt.X("x:O", title=printable(across.key), sort=None, axis=labels),
            alt.Y(
                "y:O",
                title=printable(up.key),
                sort=None,
                scale=alt.Scale(reverse=True),
                axis=alt.Axis(labelOverlap=True),
            ),
        )
        scale = alt.Scale(
            domain=[-1, 0, 1],
            range=["#4ba3d8", "#ffffff", "#e8803a"],
            clamp=True,
            interpolate="rgb",
        )
        legend = alt.Legend(format="+%", orient="right")
        drawn = base.mark_rect(stroke="white").encode(
            alt.Color("change:Q", scale=scale, title=None, legend=legend)
        )
        if len(across.values) <= 14 and len(up.values) <= 20:
            drawn += base.mark_text(fontSize=11, color=style.INK).encode(text="text:N")
        size = {"width": style.WIDTH - 60, "height": min(28 * len(up.values), 420)}
        figures.append(
            Figure(
                name, "Cost against no cache: blue saves, orange loses", drawn.properties(**size)
            )
        )
    return figures
