"""Rows of usage, with those of each conversation side by side."""

from typing import NamedTuple

import numpy as np

from cachecast.cache.usage import OUTPUT, READ
from cachecast.core.arrays import Bools, Ints, Keys
from cachecast.core.compiled import inline
from cachecast.logs.rows import LoggedRequests

MOST_CALLS_BETWEEN = 64
"""A thread is not followed across more calls of others."""
# A cache without breakpoints reads in such steps.
_GRID_STEP = 128


class Calls(NamedTuple):
    """Requests by conversation, and then by time. A call is a position in these columns."""

    bounds: Ints
    """The first call of each conversation, and then the number of calls."""
    row: Ints
    model: Ints
    on_grid: Bools
    uses_cache: Bools
    length: Ints
    extent: Ints
    """How much of the prompt could be cached."""
    read: Ints
    reply: Ints


def calls_of(requests: LoggedRequests, rows: Ints, thread_keys: Keys, on_grid: Bools) -> Calls:
    """Returns the calls of these rows, where those with one key are a conversation."""
    rows = rows[thread_keys[rows].argsort(kind="stable")]
    sorted_keys = thread_keys[rows]
    is_first = np.ones(len(rows), np.bool_)
    is_first[1:] = sorted_keys[1:] != sorted_keys[:-1]
    cached, length = requests.cached_tokens[rows], requests.prompt_tokens[rows]
    return Calls(
        bounds=np.append(np.flatnonzero(is_first), len(rows)),
        row=rows,
        model=requests.model[rows],
        on_grid=on_grid[rows],
        uses_cache=cached > 0,
        length=length,
        extent=np.where(on_grid[rows] | (cached == 0), length, cached),
        read=requests.usage[rows, READ],
        reply=requests.usage[rows, OUTPUT],
    )


@inline
def within_reach(call: int, start: int) -> range:
    """Returns the calls from `start` on that this one may continue, the latest first."""
    return range(call - 1, max(call - 1 - MOST_CALLS_BETWEEN, start) - 1, -1)


@inline
def reads(calls: Calls, call: int, earlier: int) -> bool:
    """Returns whether a call read just as much as an earlier one had left on its model."""
    if calls.read[call] == 0 or calls.model[call] != calls.model[earlier]:
        return False
    step = _GRID_STEP if calls.on_grid[call] else 1
    return bool(abs(calls.extent[earlier] - calls.read[call]) < step)
