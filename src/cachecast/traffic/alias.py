"""Walker's alias method: a weighted draw from millions of members in one memory access."""

import numpy as np

from cachecast.core.arrays import Array, Floats, Ints
from cachecast.core.compiled import kernel

# A draw picks a cell at random. It gives the cell's own member with the chance `keep`, and
# otherwise the member `other`.
_CELL = np.dtype([("keep", "f4"), ("other", "i4")])


def table(shares: Floats) -> Array:
    """Returns the cells for drawing by these shares, which must be sorted from the largest."""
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
    """Fills in the cells, and uses up `heights`, which are the shares scaled to a mean of 1."""
    # The tallest cell tops the shortest up to 1. Once short itself, it is topped up by the next.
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
    """Fills in `members`. A number's whole part picks the cell, and its fraction the member."""
    for i in range(len(uniform)):
        spot = uniform[i] * len(cells)
        index = int(spot)
        cell = cells[index]
        # Arithmetic, not a branch: the processor can then fetch many cells at once.
        members[i] = index + (cell["other"] - index) * (spot - index >= cell["keep"])
