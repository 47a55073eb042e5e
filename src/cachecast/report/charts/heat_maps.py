"""The cost against no cache, over a grid of two swept keys."""

import altair as alt

from cachecast.io.files import printable
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.stories.ranges import saving_columns
from cachecast.report.words import change
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.findings import Sweep

_MOST_MAPS = 6
_SUBTITLE = "Cost against no cache: blue saves, orange loses"
_BLUE_WHITE_ORANGE = ["#4ba3d8", "#ffffff", "#e8803a"]
_LEGEND_WIDTH = 60
_CELL_HEIGHT = 28
_MOST_HEIGHT = 420
# The cells of a larger grid are too small to hold a figure.
_MOST_LABELLED_COLUMNS = 14
_MOST_LABELLED_ROWS = 20
# More labels than this on the x axis are slanted, so that they fit.
_MOST_LEVEL_LABELS = 6
_SLANT = -35


def heat_maps(sweep: Sweep) -> list[Figure]:
    """Returns a heat map for each of the first few variants, and for the ends of any range."""
    return [
        Figure(name, _SUBTITLE, _heat_map(sweep, variant, column))
        for variant in sweep.variants[:_MOST_MAPS]
        for name, column in saving_columns(variant, sweep.rows_of(variant)).items()
    ]


def _heat_map(sweep: Sweep, variant: str, saving: str) -> Chart:
    across, up = sweep.axes
    cells = [
        {
            "x": across.text(x),
            "y": up.text(y),
            "change": -row[saving],
            "text": change(row[saving]),
        }
        for row, (x, y) in sweep.placed_rows
        if row["variant"] == variant
    ]
    base = style.chart(cells).encode(_x_encoding(across), _y_encoding(up))
    chart = base.mark_rect(stroke="white").encode(_colour_encoding())
    if len(across.values) <= _MOST_LABELLED_COLUMNS and len(up.values) <= _MOST_LABELLED_ROWS:
        chart += base.mark_text(fontSize=11, color=style.INK).encode(text="text:N")
    height = min(_CELL_HEIGHT * len(up.values), _MOST_HEIGHT)
    return chart.properties(width=style.WIDTH - _LEGEND_WIDTH, height=height)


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
        axis=alt.Axis(labelOverlap=True),
    )


def _colour_encoding() -> alt.Color:
    scale = alt.Scale(domain=[-1, 0, 1], range=_BLUE_WHITE_ORANGE, clamp=True, interpolate="rgb")
    legend = alt.Legend(format="+%", orient="right")
    return alt.Color("change:Q", scale=scale, title=None, legend=legend)
