"""How far each guess moves the cost, with the largest effect first."""

from typing import Any

import altair as alt

from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.stories.guesses import guess_name
from cachecast.report.stories.sensitivity import MOST_GUESSES_SHOWN, costs_by_value
from cachecast.report.words import paragraph, per_period
from cachecast.studies.guesses.turning import Turning
from cachecast.studies.results.findings import Row
from cachecast.studies.sensitivity import Sensitivity

# In pixels.
_HEAD = 18
_NAME_HEIGHT = 26
_BAR_HEIGHT = 20
_GAP = 6
_COLOURS = {"costs less": style.GAIN_COLOUR, "costs more": style.LOSS_COLOUR}

Mark = dict[str, Any]


def tornado_figure(found: Sensitivity) -> Figure:
    """Returns two bars for each guess, from the cost as written to that at each of its ends."""
    now = found.as_written["cost"]
    shown = list(zip(found.rows, found.turnings, strict=True))[:MOST_GUESSES_SHOWN]
    names: list[Mark] = []
    bars: list[Mark] = []
    height = _HEAD
    for row, turning in shown:
        height += _NAME_HEIGHT
        names.append({"x": 0, "y": height - 10, "text": style.shortened(_name(turning))})
        sides = set()
        for end in _ends(row, turning, now):
            if end["side"] in sides:  # it would hide the other end
                height += _BAR_HEIGHT + 2
            sides.add(end["side"])
            bars.append(end | {"y": height, "y2": height + _BAR_HEIGHT})
        height += _BAR_HEIGHT + _GAP

    left_out = len(found.rows) - len(shown)
    subtitle = paragraph(
        "One guess is changed at a time. Each bar runs from the cost as written to the cost then.",
        f"Left out for a smaller effect: {counted(left_out, 'guess')}." if left_out else None,
    )
    title = f"How far each guess moves the cost{per_period(found.period)}"
    return Figure(title, subtitle, _chart(names, bars, now).properties(height=height))


def _name(turning: Turning) -> str:
    guess = turning.guess
    name = guess_name(guess)
    if guess.present is not None:
        name += f", now {guess.text(guess.present)}"
    return f"{name} (can change the best choice)" if turning.turns else name


def _ends(row: Row, turning: Turning, now: float) -> list[Mark]:
    """Returns a mark for the cost at each end of a guess, and at any peak between them."""
    return [
        {
            "cost": cost,
            "side": "costs less" if cost < now else "costs more",
            "text": f"{money(cost)} at {turning.guess.text(value)}",
        }
        for value, cost in costs_by_value(row).items()
    ]


def _chart(names: list[Mark], bars: list[Mark], now: float) -> Chart:
    costs = [now, *(bar["cost"] for bar in bars)]
    margin = max((style.text_width(bar["text"]) for bar in bars), default=0) + _GAP
    pixels_per_dollar = (style.WIDTH - 2 * margin) / (max(costs) - min(costs) or 1)
    middle = margin + (now - min(costs)) * pixels_per_dollar
    boxes = [bar | {"x": middle + (bar["cost"] - now) * pixels_per_dollar} for bar in bars]
    boxes = [box | {"x2": middle} for box in boxes]
    less = [box for box in boxes if box["cost"] < now]
    more = [box for box in boxes if box["cost"] >= now]
    rectangles = style.in_pixels(boxes, "x", "x2", "y", "y2").mark_rect()
    head = {"x": middle, "y": _HEAD / 2, "text": f"as written: {money(now)}"}
    return alt.layer(
        rectangles.encode(style.colours("side", _COLOURS)),
        style.in_pixels(boxes, "y", "y2").mark_rule(color=style.INK).encode(x=alt.value(middle)),
        style.texts(less, align="right", dx=-_GAP, dy=_BAR_HEIGHT / 2),
        style.texts(more, align="left", dx=_GAP, dy=_BAR_HEIGHT / 2),
        style.texts(names, align="left", fontWeight="bold"),
        style.texts([head], color=style.MUTED_INK),
    ).properties(width=style.WIDTH)
