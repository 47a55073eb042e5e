"""A sweep's curve, drawn with characters. They tell the variants apart, so no colour is needed."""

import math

import numpy as np
import plotext

from cachecast.core.quantities import figure
from cachecast.report.story import Curve

_MARKERS = "*o+x#@%&"
_NO_CACHE_MARKER = "."
_HEIGHT = 15
_X_TICKS = 5
_MOST_Y_TICKS = 7
# The ticks on the y axis are multiples of one of these steps, in percent.
_FINE_STEP = 25
_COARSE_STEP = 50
_WIDEST_RANGE_FOR_FINE_STEP = 100
_ASCII = str.maketrans("─│┌┐└┘┤┬", "-|++++++")  # for any console


def drawing(curve: Curve, width: int) -> str:
    """Returns the curve as ASCII text. Of more variants than markers, the last are left out."""
    lines = dict(zip(_MARKERS, curve.lines.values(), strict=False))
    positions = np.array(curve.x)
    if curve.logarithmic:
        positions = np.log10(positions)
    columns = np.linspace(positions[0], positions[-1], width)

    plotext.terminal.limit(False, False)  # neither width nor height is cut to the terminal's
    plot = plotext.figure
    plot.clear()
    plot.plot_size(width, _HEIGHT)
    plot.draw(plot.signal(columns.tolist(), [0] * width, marker=_NO_CACHE_MARKER))
    # The first line is drawn last, so that it lies on top.
    for marker, values in reversed(lines.items()):
        heights = np.interp(columns, positions, values)
        plot.draw(plot.signal(columns.tolist(), heights.tolist(), marker=marker))

    x_ticks = np.linspace(positions[0], positions[-1], _X_TICKS)
    plot.ruler("x").ticks(x_ticks.tolist(), [_x_label(curve, tick) for tick in x_ticks])
    y_ticks = _y_ticks([value for values in lines.values() for value in values])
    plot.ruler("y").lim(y_ticks[0], y_ticks[-1])
    plot.ruler("y").ticks(y_ticks, [_y_label(tick) for tick in y_ticks])

    text: str = plotext.uncolorize(plot.build().string())
    return text.translate(_ASCII).removesuffix("\n")


def legend(curve: Curve) -> str:
    """Returns a line that says what each marker in the drawing stands for."""
    entries = [f"{marker} {name}" for marker, name in zip(_MARKERS, curve.lines, strict=False)]
    return "   ".join([*entries, f"{_NO_CACHE_MARKER} no cache"])


def _x_label(curve: Curve, position: float) -> str:
    if curve.logarithmic:
        return figure(10**position)
    return figure(position)


def _y_ticks(values: list[float]) -> list[int]:
    """Returns round percentages that span these values and zero."""
    lowest = min(0, *values)
    highest = max(0, *values)
    step = _FINE_STEP
    if highest - lowest > _WIDEST_RANGE_FOR_FINE_STEP:
        step = _COARSE_STEP
    first_multiple = math.floor(lowest / step)
    last_multiple = max(math.ceil(highest / step), first_multiple + 1)
    multiples = np.linspace(first_multiple, last_multiple, _MOST_Y_TICKS)
    return sorted({step * round(multiple) for multiple in multiples})


def _y_label(tick: int) -> str:
    if tick == 0:
        return "0"
    return f"{tick:+}%"
