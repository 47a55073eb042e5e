"""Walker's alias method: a weighted draw from millions of members in one memory access."""

import numpy as np

from cachecast.core.arrays import Array, Floats, Ints
from cachecast.core.compiled import kernel

_CELL = np.dtype([("keep", "f4"), ("other", "i4")])


def table(shares: Floats) -> Array:
    """Returns the cells for drawing by these shares, which must not rise."""
    cells = np.zeros(len(shares), _CELL)
    _fill(cells, shares * len(shares))
    return cells


def draw(cells: Array, uniform: Floats) -> Ints:
    """Returns a member for each uniform number."""
    members = np.empty(len(uniform), np.int64)
    _pick(cells, uniform, members)
    return members


@kernel
def _fill(cells: Array, heights: Floats) -> None:
    # The tallest cell tops up the shortest. Once short itself, it is topped up by the next.
    tall, short = 0, len(cells) - 1
    while tall < short:
        if heights[tall] < 1:
            index = tall
            tall += 1
        else:
            index = short
            short -= 1
        cells[index]["keep"], cells[index]["other"] = heights[index], tall
        heights[tall] -= max(1 - heights[index], 0)
    cells[tall]["keep"], cells[tall]["other"] = 1, tall


@kernel
def _pick(cells: Array, uniform: Floats, members: Ints) -> None:
    for i in range(len(uniform)):
        spot = uniform[i] * len(cells)
        index = int(spot)
        cell = cells[index]
        # Arithmetic, not a branch: the processor can then fetch many cells at once.
        members[i] = index + (cell["other"] - index) * (spot - index >= cell["keep"])
