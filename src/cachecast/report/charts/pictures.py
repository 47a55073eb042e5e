"""How charts become SVG and PNG."""

import textwrap
from typing import Any

import altair as alt
import vl_convert

from cachecast.io.files import printable
from cachecast.report.charts.style import FONT_SIZE, INK, MUTED_INK, Chart, Figure

_SUBTITLE_COLUMNS = 105
_AXIS_LINE = "#cbd2d9"
_THEME = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "concat": {"spacing": 36},
    "axis": {
        "labelFontSize": FONT_SIZE,
        "titleFontSize": FONT_SIZE,
        "titleFontWeight": "normal",
        "labelColor": INK,
        "titleColor": MUTED_INK,
        "gridColor": "#edf0f2",
        "domainColor": _AXIS_LINE,
        "tickColor": _AXIS_LINE,
    },
    "legend": {
        "orient": "top",
        "labelFontSize": FONT_SIZE,
        "columnPadding": 18,
        "symbolOpacity": 1,
    },
    "title": {
        "anchor": "start",
        "frame": "group",
        "fontSize": 15,
        "color": INK,
        "subtitleColor": MUTED_INK,
        "subtitleFontSize": 12,
    },
}


def stacked(figures: list[Figure]) -> Chart:
    """Returns one chart of the figures, one below the other, each with its title and legend."""
    titled = []
    for figure in figures:
        lines = textwrap.wrap(printable(figure.subtitle), _SUBTITLE_COLUMNS)
        title = alt.Title(printable(figure.title), subtitle=lines)
        titled.append(figure.chart.properties(title=title))
    return alt.vconcat(*titled).resolve_scale(color="independent", strokeDash="independent")


def as_svg(chart: Chart) -> str:
    """Returns the chart as SVG, and fetches nothing to draw it."""
    return vl_convert.vegalite_to_svg(_specification(chart), allowed_base_urls=[])


def as_png(chart: Chart) -> bytes:
    """Returns the chart as PNG at twice its size, and fetches nothing to draw it."""
    return vl_convert.vegalite_to_png(_specification(chart), scale=2, allowed_base_urls=[])


def _specification(chart: Chart) -> dict[str, Any]:
    return {**chart.to_dict(validate=False), "config": _THEME, "padding": 8}
