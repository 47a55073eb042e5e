"""What all charts share: their width, colours, data and axes."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import altair as alt

from cachecast.io.files import printable

WIDTH = 620
INK = "#1f2933"
GREY = "#7b8794"
LIGHT_GREY = "#9aa5b1"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
SKY = "#56b4e9"
PINK = "#cc79a7"
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, "#8c6d31", "#6a51a3", "#b5bd00", INK]

# An axis of dollars shows cents if it ends below this, and more places if it ends below ten cents.
_WHOLE_DOLLARS_FROM = 8
_CENTS_FROM = 0.1

Chart = Any


class Figure(NamedTuple):
    """A chart with the words that go above it."""

    title: str
    subtitle: str
    chart: Chart


def chart(rows: Iterable[dict[str, Any]]) -> Chart:
    """Returns a chart whose data are these rows, still without marks.

    Users' names are to reach a chart only as such data, never within a Vega expression.
    """
    values = [{field: _drawable(value) for field, value in row.items()} for row in rows]
    return alt.Chart({"values": values})


def _drawable(value: Any) -> Any:
    if isinstance(value, str):
        return printable(value)
    return value


def colours(field: str, palette: dict[str, str]) -> alt.Color:
    """Returns the encoding that gives each value of the field its colour in the palette."""
    scale = alt.Scale(domain=list(map(printable, palette)), range=list(palette.values()))
    return alt.Color(f"{field}:N", scale=scale, title=None)


def colours_in_use(field: str, palette: dict[str, str], rows: list[dict[str, Any]]) -> alt.Color:
    """Returns the encoding of `colours`, whose legend has only the values that the rows have."""
    used = {row[field] for row in rows}
    return colours(field, {name: colour for name, colour in palette.items() if name in used})


def palette_for(names: Iterable[str]) -> dict[str, str]:
    """Returns a colour for each name. The colours repeat once they run out."""
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(names)}


def ranked_labels(field: str) -> alt.Y:
    """Returns a y axis of the names in this field, in the order of the field `rank`."""
    return alt.Y(
        f"{field}:N",
        title=None,
        sort=alt.EncodingSortField("rank", op="min"),
        axis=alt.Axis(ticks=False, labelPadding=8),
    )


def dollar_axis(largest: float) -> alt.Axis:
    """Returns an axis of dollars, with enough decimal places for values up to `largest`."""
    return alt.Axis(format=_dollar_format(largest), tickCount=6)


def _dollar_format(largest: float) -> str:
    if largest >= _WHOLE_DOLLARS_FROM:
        return "$,.0f"
    if largest >= _CENTS_FROM:
        return "$,.2f"
    if largest == 0:
        return "$,.3f"
    places_for_three_digits = 2 - math.floor(math.log10(largest))
    return f"$,.{places_for_three_digits}~f"
