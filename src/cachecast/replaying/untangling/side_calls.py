"""Finds the short calls that a client makes beside a conversation, as for its title.

Their sizes show them, so they are found next to a miss too, and in a log without reads.
"""

import numpy as np

from cachecast.core.arrays import Bools
from cachecast.core.compiled import inline, kernel
from cachecast.replaying.untangling.calls import MOST_CALLS_BETWEEN, Calls, reads, within_reach

# A side call is so many times shorter than the prompts before and after it.
_SHORTER_BETWEEN = 2
# At either end of a conversation there is only one prompt to compare it with.
_SHORTER_AT_AN_END = 10


def side_calls(calls: Calls) -> Bools:
    """Returns which calls are no part of their conversation's history."""
    is_side = np.zeros(len(calls.row), np.bool_)
    _mark(calls, is_side)
    return is_side


@kernel
def _mark(calls: Calls, is_side: Bools) -> None:
    for conversation in range(len(calls.bounds) - 1):
        start, end = calls.bounds[conversation], calls.bounds[conversation + 1]
        first = _outermost(calls, start, end, 1)
        last = _outermost(calls, end - 1, start - 1, -1)
        is_side[start:first] = True
        is_side[last + 1 : end] = True
        call = first
        while call < last:
            following = _next_in_history(calls, call, last)
            is_side[call + 1 : following] = True
            call = following
        _unmark_those_read(calls, start, end, is_side)


@inline
def _outermost(calls: Calls, start: int, stop: int, step: int) -> int:
    """Returns the first call from `start` on that is past the short ones which use no cache."""
    outermost, longest = start, 0
    for call in range(start, stop, step):
        if calls.length[call] > _SHORTER_AT_AN_END * longest:
            outermost = call
        if calls.uses_cache[call]:
            break
        longest = max(longest, calls.length[call] + calls.reply[call])
    return outermost


@inline
def _next_in_history(calls: Calls, call: int, last: int) -> int:
    """Returns the call that follows this one, past any short ones from which the size leaps back.

    A history that was cut grows back step by step.
    """
    for later in range(call + 1, min(call + 1 + MOST_CALLS_BETWEEN, last) + 1):
        if _SHORTER_BETWEEN * calls.length[later] < calls.length[call]:
            continue
        if calls.length[later] > _SHORTER_BETWEEN * calls.length[later - 1]:
            return later
        break
    return call + 1


@inline
def _unmark_those_read(calls: Calls, start: int, end: int, is_side: Bools) -> None:
    """Takes back each short call that a longer history has grown from."""
    for call in range(end - 1, start, -1):
        if is_side[call]:
            continue
        for earlier in within_reach(call, start):
            if reads(calls, call, earlier):
                is_side[earlier] = False
                break
