"""Tables held as a dict of equally long numpy columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = NDArray[Any]
Columns = dict[str, Array]

# Instants this close are the same instant, so rounding never decides between a hit and a miss.
INSTANT = 5e-7


def take(columns: Columns, rows: Array | slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def joined(parts: Sequence[Columns]) -> Columns:
    """The parts end to end, in the columns that they all have."""
    if len(parts) == 1:
        return parts[0]
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def in_time_order(columns: Columns) -> Columns:
    """Rows at one instant keep their order."""
    time = columns["time"]
    if (time[1:] >= time[:-1]).all():
        return columns
    return take(columns, np.argsort(time, kind="stable"))


def starts(counts: Ints) -> Ints:
    """Where each of these consecutive runs begins."""
    return np.cumsum(counts) - counts


def places(counts: Ints) -> Ints:
    """For consecutive runs of these lengths, each element's place in its run."""
    return np.arange(counts.sum()) - np.repeat(starts(counts), counts)


_ZEROS = np.zeros(1 << 16, np.int64)


def zeros(size: int) -> Ints:
    """A column that nobody writes to, which then need not be made anew for each batch."""
    return _ZEROS[:size] if size <= len(_ZEROS) else np.zeros(size, np.int64)
