"""The cost, over a grid of two swept keys."""

import altair as alt

from cachecast.core.money import money
from cachecast.io.files import printable
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.stories.ranges import has_range
from cachecast.report.words import change, name_words, paragraph, per_period
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.findings import PlacedRow, Sweep

_MOST_MAPS = 6
_SCALE = [style.GAIN_COLOUR, "#ffffff", style.LOSS_COLOUR]
_NAMES_WIDTH = 80
_CELL_HEIGHT = 38
# How strongly the cheapest model is shaded, as a change from -1 to 0.
_CHEAPEST_SHADE = -0.6
_LEAST_HEIGHT, _MOST_HEIGHT = 160, 570
# The cells of a larger grid are too small to hold their figures.
_MOST_LABELLED_COLUMNS = 12
_MOST_LABELLED_ROWS = 20
# More labels than this on the x axis are slanted, so that they fit.
_MOST_LEVEL_LABELS = 6
_SLANT = -35


def heat_maps(sweep: Sweep) -> list[Figure]:
    """Returns a heat map for each of the first few variants."""
    subtitle = "Shaded against no cache: blue saves, and red loses."
    if _axis_of_models(sweep) is not None:
        subtitle = "The cheapest of the models is shaded. The percentages are against no cache."
    left_out = len(sweep.variants) - _MOST_MAPS
    subtitle = paragraph(
        subtitle,
        "The tables below have the best and worst cases."
        if any(map(has_range, sweep.rows))
        else None,
        f"Not drawn: {left_out} more of the variants." if left_out > 0 else None,
    )
    return [
        Figure(
            f"Cost{per_period(sweep.period)}, for {name_words(variant)}",
            subtitle,
            _heat_map(sweep, variant),
        )
        for variant in sweep.variants[:_MOST_MAPS]
    ]


def _axis_of_models(sweep: Sweep) -> int | None:
    """Returns the index of the axis whose values are models, if there is one."""
    keys = [axis.key.rpartition(".")[2] for axis in sweep.axes]
    return keys.index("model") if "model" in keys else None


def _shade(sweep: Sweep, cell: PlacedRow, cells: list[PlacedRow]) -> float:
    """Returns a cell's colour, from -1 for a gain to 1 for a loss.

    Between models a saving says nothing, as each is a share of another price.
    """
    models = _axis_of_models(sweep)
    if models is None:
        return float(-cell.row["saving"])
    other = 1 - models
    lowest = min(row["cost"] for row, place in cells if place[other] == cell.place[other])
    return _CHEAPEST_SHADE if cell.row["cost"] == lowest else 0


def _heat_map(sweep: Sweep, variant: str) -> Chart:
    across, up = sweep.axes
    cells = [cell for cell in sweep.placed_rows if cell.row["variant"] == variant]
    marks = [
        {
            "x": across.text(cell.place[0]),
            "y": up.text(cell.place[1]),
            "shade": _shade(sweep, cell, cells),
            "cost": money(cell.row["cost"]),
            "change": change(cell.row["saving"]),
        }
        for cell in cells
    ]
    base = style.chart(marks).encode(_x_encoding(across), _y_encoding(up))
    chart = base.mark_rect(stroke="#e4e7eb").encode(_colour_encoding(has_legend=False))
    if len(across.values) <= _MOST_LABELLED_COLUMNS and len(up.values) <= _MOST_LABELLED_ROWS:
        costs = base.mark_text(fontSize=12, fontWeight="bold", color=style.INK, dy=-6)
        changes = base.mark_text(fontSize=11, color=style.INK, dy=7)
        chart += costs.encode(text="cost:N") + changes.encode(text="change:N")
    elif _axis_of_models(sweep) is None:
        chart = chart.encode(_colour_encoding(has_legend=True))
    height = min(max(_CELL_HEIGHT * len(up.values), _LEAST_HEIGHT), _MOST_HEIGHT)
    return chart.properties(width=style.WIDTH - _NAMES_WIDTH, height=height)


def _x_encoding(axis: Axis) -> alt.X:
    angle = 0
    if len(axis.values) > _MOST_LEVEL_LABELS:
        angle = _SLANT
    labels = alt.Axis(labelAngle=angle, labelOverlap=True)
    return alt.X("x:O", title=printable(axis.key), sort=None, axis=labels)


def _y_encoding(axis: Axis) -> alt.Y:
    return alt.Y(
        "y:O",
        title=printable(axis.key),
        sort=None,
        scale=alt.Scale(reverse=True),
        axis=alt.Axis(labelOverlap=True, titlePadding=14),
    )


def _colour_encoding(has_legend: bool) -> alt.Color:
    scale = alt.Scale(domain=[-1, 0, 1], range=_SCALE, clamp=True, interpolate="rgb")
    legend = alt.Legend(format="+%", orient="right") if has_legend else None
    return alt.Color("shade:Q", scale=scale, title=None, legend=legend)
