"""Names for arrays, and the few operations on them that numpy lacks."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Array = NDArray[Any]

# Instants this close are the same instant, so rounding never decides between a hit and a miss.
INSTANT = 5e-7

_ZEROS = np.zeros(1 << 17, np.int64)
# numpy's stable sort merges this many rising runs faster than `time_order` can sort them.
_FEW_RUNS = 4

# glibc returns freed memory to the system unless it has seen a larger block freed. Without this
# one, which is never touched, each batch would fault its pages in again: a fifth of a run's time.
np.empty(16 << 20, np.uint8)


def zeros(size: int, dtype: type = np.int64) -> Array:
    """Returns zeros that the caller must not write to, because all callers share them."""
    if size > len(_ZEROS):
        return np.zeros(size, dtype)
    return _shared_zeros(dtype)[:size]


@cache
def _shared_zeros(dtype: type) -> Array:
    return _ZEROS.view(dtype)


def as_words(records: Array) -> Keys:
    """Returns a view with a row of words for each record. numpy copies those many times as fast."""
    return records.view(np.uint64).reshape(len(records), records.itemsize // 8)


def time_order(times: Floats) -> Ints | None:
    """Returns the stable order of the times, or None if they are in it already."""
    runs = 1 + np.count_nonzero(times[1:] < times[:-1])
    if runs == 1:
        return None
    if runs <= _FEW_RUNS:
        return times.argsort(kind="stable")
    # numpy sorts numbers with vector instructions, but not indexes. So each index goes into the
    # lowest bits of its time, whose bits as a whole number rise with it.
    index_bits = (1 << len(times).bit_length()) - 1
    order = times.view(np.int64) & ~index_bits
    order |= np.arange(len(times))
    order.sort()
    order &= index_bits
    # Times that differ only in those bits may still be out of order.
    nearly_sorted = times.take(order)
    if (nearly_sorted[1:] < nearly_sorted[:-1]).any():
        return order.take(nearly_sorted.argsort(kind="stable"))
    return order


def starts(counts: Ints) -> Ints:
    """Returns where each run begins, for consecutive runs of these lengths."""
    return np.asarray(counts.cumsum() - counts)


def positions(counts: Ints) -> Ints:
    """Returns each element's position in its run, for consecutive runs of these lengths."""
    return np.arange(counts.sum()) - starts(counts).repeat(counts)


def owners(counts: Ints) -> Ints:
    """Returns the run that each element belongs to, for consecutive runs of these lengths."""
    return np.arange(len(counts)).repeat(counts)


def ranges(first: Ints, end: Ints) -> Ints:
    """Returns the numbers from each `first` up to its `end`, one range after another."""
    counts = end - first
    numbers = (first - starts(counts)).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers


def numbers_in(numbers: Array) -> list[int]:
    """Returns each of these small whole numbers once, in order. Counting is faster than sorting."""
    found: list[int] = np.flatnonzero(np.bincount(numbers)).tolist()
    return found


def spread_out(chances: Floats) -> Bools:
    """Returns which events happen, given their chances: as many as expected, and evenly spaced."""
    return np.asarray(np.diff(np.cumsum(chances).round(), prepend=0) > 0)


def occurrences(values: Array) -> Ints:
    """Returns, for each value, how often it occurs among them all."""
    _, distinct, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[distinct])


def previous_alike(groups: Array) -> Ints:
    """Returns, for each element, the index of the last one before it in its group, or -1."""
    order = groups.argsort(kind="stable")
    earlier, later = order[:-1], order[1:]
    same = groups[earlier] == groups[later]
    previous = np.full(len(groups), -1)
    previous[later[same]] = earlier[same]
    return previous


def sums_within(groups: Array, values: Array) -> Ints:
    """Returns, for each element, the running sum of its group's values, including its own.

    The values must not be negative.
    """
    order = groups.argsort(kind="stable")
    sums = np.cumsum(values[order])
    opens_group = np.append(True, groups[order[1:]] != groups[order[:-1]])
    # The sum of all earlier groups stands at each group's start, and is carried forward below.
    before_group = np.where(opens_group, sums - values[order], 0)
    within = np.empty(len(groups), np.int64)
    within[order] = sums - np.maximum.accumulate(before_group)
    return within


def first_true(mask: Bools) -> int | None:
    """Returns the index of the first true element, or None if there is none."""
    if not mask.any():
        return None
    return int(mask.argmax())
