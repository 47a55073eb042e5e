"""A sweep's curve, drawn with characters."""

import math

import numpy as np
import plotext

from cachecast.core.quantities import figure
from cachecast.report.story import Curve

_MARKERS = "*o+x#@%&"
_HEIGHT = 15
_ASCII = str.maketrans("─│┌┐└┘┤┬", "-|++++++")  # for any console


def drawn_curve(curve: Curve, width: int) -> tuple[list[str], str]:
    """Its lines, and its legend. Characters tell the variants apart, so no colour is needed."""
    lines = dict(list(curve.lines.items())[: len(_MARKERS)])
    places = np.log10(curve.x) if curve.logarithmic else np.array(curve.x)
    dense = np.linspace(places[0], places[-1], width)
    plotext.terminal.limit(False, False)
    plot = plotext.figure
    plot.clear()
    plot.plot_size(width, _HEIGHT)
    plot.draw(plot.signal(dense.tolist(), [0] * width, marker="."))
    for marker, values in reversed(list(zip(_MARKERS, lines.values(), strict=False))):
        plot.draw(
            plot.signal(dense.tolist(), np.interp(dense, places, values).tolist(), marker=marker)
        )
    across = np.linspace(places[0], places[-1], 5)
    plot.ruler("x").ticks(
        across.tolist(), [figure(10**x if curve.logarithmic else x) for x in across]
    )
    values = [0, *(value for line in lines.values() for value in line)]
    step = 50 if max(values) - min(values) > 100 else 25
    low, high = math.floor(min(values) / step), math.ceil(max(values) / step)
    up = sorted({step * round(n) for n in np.linspace(low, max(high, low + 1), 7)})
    plot.ruler("y").lim(up[0], up[-1])
    plot.ruler("y").ticks(up, [f"{value:+}%" if value else "0" for value in up])
    legend = "   ".join(f"{marker} {name}" for marker, name in zip(_MARKERS, lines, strict=False))
    return plotext.uncolorize(plot.build().string()).translate(
        _ASCII
    ).splitlines(), f"{legend}   . no cache"
