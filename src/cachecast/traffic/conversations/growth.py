"""How long a conversation's history is at each call, as it grows and is cut back.

An epoch is a stretch in which the history only grows. A call's INDEX counts within its epoch.
"""

from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Bools, Ints
from cachecast.core.compiled import inline, kernel
from cachecast.core.quantities import MOST_TOKENS
from cachecast.traffic.history import BLOCKS_PER_CALL, History

# The state of a history at a call.
INDEX, TOKENS, BLOCKS, REPLY = range(4)
_WIDTH = REPLY + 1
_NEVER = 1 << 40
# Far past the limit on a prompt, for which the run is then refused, and still a 32-bit number.
_LONGEST = 5 * MOST_TOKENS


class Calls(NamedTuple):
    """What a history is made of. Conversation i has the rows from bounds[i] to bounds[i + 1]."""

    bounds: Ints
    added: Ints
    """The tokens that each call adds, besides the reply before it."""
    blocks: Ints
    replies: Ints
    is_cold: Bools
    """The pause before the call has outlasted the cache."""


class _Limits(NamedTuple):
    """When a history is cut back, and to what."""

    most_calls: int
    keep_calls: int
    most_tokens: int
    keep_tokens: int
    compact_at: int
    cold_at: int
    compact_to: int
    summary: int


class Grown(NamedTuple):
    """A history at each call, and at each call that is inserted to write a summary."""

    states: Array
    """By call, and by column from INDEX to REPLY."""
    epoch: Array
    kept: Array
    """These two are as in `Requests`."""
    is_summary: Bools


def grow(calls: Calls, history: History, token_scale: float) -> Grown:
    """Returns how the history goes through these calls."""
    most_rows = len(calls.added)
    if history.compact:
        most_rows *= 2  # at worst, a summary comes before every call
    grown = Grown(
        states=np.empty((most_rows, _WIDTH), np.int32),
        epoch=np.empty(most_rows, np.int32),
        kept=np.empty(most_rows, np.int32),
        is_summary=np.zeros(most_rows, np.bool_),
    )
    sizes = np.empty_like(calls.added)
    count = _grow(calls, _limits(history, token_scale), sizes, grown)
    return Grown._make(column[:count] for column in grown)


def calls_that_matter(states: Array, history: History) -> Array:
    """Returns, for each call, itself and the earlier calls that its prompt has stops for.

    Those are the ones with a breakpoint and the one just before. Anything older was last used no
    later than that one, so it cannot be alive on the same machine when that one is not.

    The result is indexed by call, then by listed call from the newest on, and then as `states` is.
    Where there are fewer to list than there is room for, the rest have a negative INDEX.
    """
    latest = max(history.last, 2)
    on_strides = history.strides + 1 if history.stride else 0
    listed = np.empty((len(states), latest + on_strides, _WIDTH), np.int32)
    _list_calls(states, latest, history.stride, listed)
    return listed


def _limits(history: History, token_scale: float) -> _Limits:
    """Returns the history's limits in the model's tokens. Those that it lacks are `_NEVER`."""

    def scaled(tokens: int | None, otherwise: int) -> int:
        if tokens is None:
            tokens = otherwise
        return int(tokens * token_scale)

    limits = _Limits._make([_NEVER] * len(_Limits._fields))
    trim, compact = history.trim, history.compact
    if trim and trim.keep:
        return limits._replace(most_calls=trim.keep + trim.drop, keep_calls=trim.keep)
    if trim and trim.at:
        most = int(trim.at * token_scale)
        return limits._replace(most_tokens=most, keep_tokens=scaled(trim.to, trim.at))
    if compact:
        return limits._replace(
            compact_at=int(compact.at * token_scale),
            cold_at=scaled(compact.cold_at, compact.at),
            compact_to=int(compact.to * token_scale),
            summary=scaled(compact.summary, compact.to),
        )
    return limits


@kernel
def _grow(calls: Calls, limits: _Limits, sizes: Ints, grown: Grown) -> int:
    """Fills in `grown`, and returns how many rows it has.

    `sizes` is scratch space for the tokens that each call adds, with the reply before it. `oldest`
    is the row of the oldest call that trimming has left in the history.
    """
    out = 0
    for conversation in range(len(calls.bounds) - 1):
        first = oldest = calls.bounds[conversation]
        tokens = blocks = index = epoch = reply = 0
        for row in range(first, calls.bounds[conversation + 1]):
            kept = 0
            if row > first and _needs_summary(calls, limits, row, tokens + reply):
                # An extra call writes the summary, and the history starts again from that.
                whole, all_blocks = tokens + reply, blocks + BLOCKS_PER_CALL
                _write(grown.states[out], index, whole, all_blocks, limits.summary)
                grown.epoch[out], grown.kept[out], grown.is_summary[out] = epoch, 0, True
                out += 1
                index, epoch = 0, epoch + 1
                tokens, blocks, reply = limits.compact_to, 1, 0
                kept = limits.compact_to - limits.summary
            sizes[row] = reply + calls.added[row]
            tokens += sizes[row]
            blocks += calls.blocks[row]
            if row > oldest and _needs_trim(limits, row - oldest + 1, tokens):
                # The oldest calls are dropped, but never the present one.
                while oldest < row and not _is_trimmed(limits, row - oldest + 1, tokens):
                    tokens -= sizes[oldest]
                    blocks -= calls.blocks[oldest]
                    oldest += 1
                index, epoch = 0, epoch + 1
                kept = tokens - sizes[row]
            reply = calls.replies[row]
            _write(grown.states[out], index, tokens, blocks, reply)
            grown.epoch[out], grown.kept[out] = epoch, min(kept, _LONGEST)
            out += 1
            index += 1
    return out


@inline
def _needs_summary(calls: Calls, limits: _Limits, row: int, so_far: int) -> bool:
    """Returns whether a summary comes before this call, whose history has `so_far` tokens."""
    threshold = limits.compact_at
    if calls.is_cold[row]:
        threshold = limits.cold_at
    return is_due_for_summary(so_far, calls.added[row], threshold, limits.compact_to)


@inline
def is_due_for_summary(so_far: int, added: int, threshold: int, compact_to: int) -> bool:
    """Returns whether a call would take a history of `so_far` tokens past the threshold.

    A history that a summary would not shorten needs none.
    """
    return bool(so_far + added > threshold and so_far > compact_to)


@inline
def _needs_trim(limits: _Limits, calls: int, tokens: int) -> bool:
    return calls >= limits.most_calls or tokens > limits.most_tokens


@inline
def _is_trimmed(limits: _Limits, calls: int, tokens: int) -> bool:
    """Returns whether a history of this size is as short as a trim is to leave it."""
    return calls <= limits.keep_calls and tokens <= limits.keep_tokens


@inline
def _write(call: Array, index: int, tokens: int, blocks: int, reply: int) -> None:
    call[INDEX] = index
    call[TOKENS] = min(tokens, _LONGEST)
    call[BLOCKS] = blocks
    call[REPLY] = reply


@kernel
def _list_calls(states: Array, latest: int, stride: int, listed: Array) -> None:
    """Fills in `listed`: first so many of the latest calls, and then older ones on the strides."""
    on_strides = listed.shape[1] - latest
    for row in range(len(states)):
        index = states[row, INDEX]
        for back in range(latest):
            _list_call(states, row, back, listed[row, back])
        place = latest
        for number in range(on_strides):
            back = index % stride + number * stride
            listed[row, latest + number, INDEX] = -1
            if back >= latest:
                _list_call(states, row, back, listed[row, place])
                place += 1


@inline
def _list_call(states: Array, row: int, back: int, call: Array) -> None:
    """Copies into `call` the state so many calls before this row's."""
    earlier = max(row - back, 0)
    for column in range(_WIDTH):
        call[column] = states[earlier, column]
    call[INDEX] = states[row, INDEX] - back  # negative before the epoch began
