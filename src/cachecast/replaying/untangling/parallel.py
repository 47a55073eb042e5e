"""Finds the threads that run side by side in a conversation, by what each call has read.

Sizes alone cannot show them, since one history with a sliding window rises and falls as well.
"""

import numpy as np

from cachecast.core.arrays import Bools, Ints
from cachecast.core.compiled import inline, kernel
from cachecast.replaying.threads import NONE
from cachecast.replaying.untangling.calls import Calls, reads, within_reach

# One text can have so many times the tokens on another model.
_BETWEEN_TOKENIZERS = 1.5
# A rounded read can fit a prompt by chance. Such fits are believed if few reads have none.
_MOST_UNEXPLAINED = 0.25
# One history may read an older entry now and then, but not in this share of its calls.
_MANY_CROSSINGS = 0.25


def thread_numbers(calls: Calls) -> Ints:
    """Returns each call's thread within its conversation, from 0 for that of the first call."""
    size = len(calls.row)
    numbers = np.zeros(size, np.int64)
    _number(calls, np.full(size, NONE), np.zeros(size, np.bool_), numbers)
    return numbers


@kernel
def _number(calls: Calls, parent: Ints, is_continued: Bools, numbers: Ints) -> None:
    """Fills in `numbers`. The two arrays before it are scratch space."""
    for conversation in range(len(calls.bounds) - 1):
        start, end = calls.bounds[conversation], calls.bounds[conversation + 1]
        for call in range(start + 1, end):
            parent[call] = _last_read(calls, call, start, is_continued)
            if parent[call] != NONE:
                is_continued[parent[call]] = True
        if not _shows_threads(calls, parent, is_continued, start, end):
            continue
        threads = 1
        for call in range(start + 1, end):
            if parent[call] == NONE:
                parent[call] = _likeliest(calls, call, start, is_continued)
            if parent[call] == NONE:
                numbers[call] = threads
                threads += 1
            else:
                numbers[call] = numbers[parent[call]]
                is_continued[parent[call]] = True


@inline
def _last_read(calls: Calls, call: int, start: int, is_continued: Bools) -> int:
    """Returns the latest call that this one read and that no other continues, or NONE."""
    for earlier in within_reach(call, start):
        if not is_continued[earlier] and reads(calls, call, earlier):
            return earlier
    return NONE


@inline
def _shows_threads(calls: Calls, parent: Ints, is_continued: Bools, start: int, end: int) -> bool:
    """Returns whether reads pass over a call that cannot be of the same history, or often cross.

    Passing over a call is not enough: one history does so after a miss, or on a return to a model.
    """
    unexplained, misfits, crossings = 0, 0, 0
    for call in range(start + 1, end):
        last = call - 1
        if parent[call] == NONE:
            unexplained += calls.on_grid[call] and calls.read[call] > 0
        # The first prompt may be little more than the head, which any call can read.
        elif parent[call] != start and parent[call] != last:
            misfits += not _lies_between(calls, last, parent[call], call)
            crossings += is_continued[last] and calls.model[last] == calls.model[call]
    if unexplained > _MOST_UNEXPLAINED * (end - start):
        return False
    return misfits > 0 or crossings > _MANY_CROSSINGS * (end - start)


@inline
def _lies_between(calls: Calls, call: int, earlier: int, later: int) -> bool:
    """Returns whether a history can have had this call's size between those of two others."""
    slack = 1.0 if calls.model[call] == calls.model[later] else _BETWEEN_TOKENIZERS
    return bool(calls.extent[earlier] / slack <= calls.extent[call] <= calls.extent[later] * slack)


@inline
def _likeliest(calls: Calls, call: int, start: int, is_continued: Bools) -> int:
    """Returns the end of a thread that is nearest to this call in size and in turn, or NONE."""
    likeliest, least_distance = NONE, np.inf
    for earlier in within_reach(call, start):
        distance = abs(calls.extent[call] - calls.extent[earlier]) * (call - earlier)
        if not is_continued[earlier] and distance < least_distance:
            likeliest, least_distance = earlier, distance
    return likeliest
