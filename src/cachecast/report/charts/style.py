"""What all charts share, and how they become files."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import altair as alt
import vl_convert

from cachecast.io.files import printable

WIDTH = 620
INK, GREY = "#1f2933", "#7b8794"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, SKY, PINK = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#cc79a7",
)
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, "#8c6d31", "#6a51a3", "#b5bd00", INK]
Chart = Any


class Figure(NamedTuple):
    title: str
    subtitle: str
    chart: Chart


def chart(rows: Iterable[dict[str, Any]]) -> Chart:
    """Users' names travel as data only, never in an expression."""
    values = [
        {k: printable(v) if isinstance(v, str) else v for k, v in row.items()} for row in rows
    ]
    return alt.Chart({"values": values})


def colours(field: str, palette: dict[str, str]) -> Any:
    scale = alt.Scale(domain=list(map(printable, palette)), range=list(palette.values()))
    return alt.Color(f"{field}:N", scale=scale, title=None)


def named_colours(names: Iterable[str]) -> dict[str, str]:
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(dict.fromkeys(names))}


def dollars(largest: float) -> Any:
    places = max(2 - math.floor(math.log10(largest or 1)), 0)
    return alt.Axis(
        format=f"$,.{places}~f" if places > 3 else f"$,.{2 * (largest < 8) + (largest < 0.08)}f",
        tickCount=6,
    )


def _styled(drawn: Chart) -> dict[str, Any]:
    config = {
        "font": "Helvetica, Arial, Liberation Sans, sans-serif",
        "view": {"stroke": None},
        "concat": {"spacing": 36},
        "axis": {
            "labelFontSize": 12,
            "titleFontSize": 12,
            "titleFontWeight": "normal",
            "labelColor": INK,
            "titleColor": "#52606d",
            "gridColor": "#edf0f2",
            "domainColor": "#cbd2d9",
            "tickColor": "#cbd2d9",
        },
        "legend": {"orient": "top", "labelFontSize": 12, "columns": 5, "symbolOpacity": 1},
        "title": {
            "anchor": "start",
            "fontSize": 15,
            "color": INK,
            "subtitleColor": "#52606d",
            "subtitleFontSize": 12,
        },
    }
    return {**drawn.to_dict(validate=False), "config": config, "padding": 12}


def stacked(figures: list[Figure]) -> Chart:
    titled = [
        figure.chart.properties(
            title=alt.Title(printable(figure.title), subtitle=printable(figure.subtitle))
        )
        for figure in figures
    ]
    return alt.vconcat(*titled).resolve_scale(color="independent", strokeDash="independent")


def as_svg(drawn: Chart) -> str:
    return vl_convert.vegalite_to_svg(_styled(drawn), allowed_base_urls=[])


def as_png(drawn: Chart) -> bytes:
    return vl_convert.vegalite_to_png(_styled(drawn), scale=2, allowed_base_urls=[])
