"""What all charts share: their width, colours, data and axes."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import altair as alt

from cachecast.io.files import printable
from cachecast.report.story import Section

WIDTH = 620
FONT_SIZE = 13
_LETTER_WIDTH, _BOLD_LETTER_WIDTH = 0.58 * FONT_SIZE, 0.64 * FONT_SIZE
INK = "#1f2933"
MUTED_INK = "#52606d"

# Each colour has one meaning on all pages, so none appears twice below.
TOTAL, LOSS = "total", "loss"
"""The parts of bars that are no class of tokens: a sum that is not split, and one that is lost."""
CLASS_COLOURS = {  # light, so that dark figures can stand on them
    "read": "#5cc4a0",
    "write": "#f5c15c",
    "long write": "#e8914a",
    "storage": "#d9c7a3",
    "uncached": "#cbd2d9",
    "output": "#86b6e8",
    "search": "#cfe3f7",
}
TOTAL_COLOUR = "#8793a1"
LOSS_COLOUR = "#d9596b"
GAIN_COLOUR = "#35a7bd"
VARIANT_COLOURS = [INK, "#7a3fc4", "#d12f9b", "#7d8a00", "#1c3fb8", "#7a4a21"]
TIMELINE_COLOURS = {
    "read and write": "#b9d45a",
    "ping": "#3d5a5b",
    "entry pending": "#e6ddf3",
    "entry readable": "#b3a2d4",
}

# A bar that is this many times all the lower ones is cut, at a little more than those.
_FLATTENS = 4
_CUT_AT = 1.4

# An axis of dollars shows cents if it ends below this, and more places if it ends below ten cents.
_WHOLE_DOLLARS_FROM = 8
_CENTS_FROM = 0.1

Chart = Any


class Figure(NamedTuple):
    """A chart with the words that go above it."""

    title: str
    subtitle: str
    chart: Chart
    section: Section = Section.DECISION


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


def in_pixels(rows: Iterable[dict[str, Any]], *channels: str) -> Chart:
    """Returns a chart whose rows give each of these channels, such as "x2", in pixels.

    The pixels count from the top left corner.
    """
    encodings: dict[str, Any] = {}
    for channel in channels:
        encodings[channel] = {"field": channel}
        if channel in ("x", "y"):
            encodings[channel] |= {"type": "quantitative", "scale": None, "axis": None}
    return chart(rows).encode(**encodings)


def texts(rows: Iterable[dict[str, Any]], **look: Any) -> Chart:
    """Returns each row's `text`, at its `x` and `y` in pixels. `look` is as for `mark_text`."""
    look = {"fontSize": FONT_SIZE, "color": INK, "baseline": "middle"} | look
    return in_pixels(rows, "x", "y").mark_text(**look).encode(text="text:N")


def text_width(text: str) -> float:
    """Returns about how many pixels the text takes."""
    return _LETTER_WIDTH * len(text)


def shortened(text: str, width: float = WIDTH) -> str:
    """Returns the text without as much of its middle as it takes to fit, even in bold.

    Long names often differ only at their ends.
    """
    most = int(width / _BOLD_LETTER_WIDTH)
    if len(text) <= most:
        return text
    ending = most // 3
    return f"{text[: most - ending - 1]}…{text[-ending:]}"


def flattens(length: float, others: float) -> bool:
    """Returns whether a mark of this length would leave too little room for shorter ones."""
    return length > _FLATTENS * others > 0


def longest_drawn(lengths: Iterable[float]) -> float:
    """Returns the length at which bars are cut, which is the longest's if none needs that.

    Only the longest is ever cut, since two that were would look equal.
    """
    rising = sorted(lengths)
    if len(rising) > 1 and flattens(rising[-1], rising[-2]):
        return _CUT_AT * rising[-2]
    return rising[-1] or 1.0


def cut_marks(rows: Iterable[dict[str, Any]]) -> Chart:
    """Returns a white gap for each row, from its `x` and `y` to its `x2` and `y2` in pixels."""
    return in_pixels(rows, "x", "x2", "y", "y2").mark_rule(strokeWidth=6, color="white")


def class_colours(rows: list[dict[str, Any]]) -> alt.Color:
    """Returns the colours of the rows' field `part`. Only classes need a legend."""
    classes = [name for name in CLASS_COLOURS if any(row["part"] == name for row in rows)]
    encoding = colours("part", CLASS_COLOURS | {TOTAL: TOTAL_COLOUR, LOSS: LOSS_COLOUR})
    return encoding.legend(alt.Legend(values=classes) if classes else None)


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
