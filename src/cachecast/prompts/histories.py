"""The stops of a history: a few for each request, however long its conversation is."""

from typing import Any, NamedTuple

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.stops import MOST_BLOCKS, STOP, Prompts
from cachecast.core import keys
from cachecast.core.arrays import Array, Bools, Ints, Keys
from cachecast.core.compiled import inline, kernel
from cachecast.core.table import GrowingTable, Table, claim, has_room
from cachecast.prompts.composer import Histories
from cachecast.traffic.conversations.growth import BLOCKS, INDEX, REPLY, TOKENS
from cachecast.traffic.requests import Requests

_LAST_CALL = np.dtype([("key", "u8"), ("expiry", "f8"), ("head", "u8"), ("model", "i8")])
_mix = inline(keys.mix)


class HistoryShape(NamedTuple):
    """Where a prompt's history is, which of its calls are marked, and what its models store."""

    width: int
    """The number of segments in the prompt."""
    position: int
    """Which of them is the history."""
    last: int
    """So many of the newest calls have a breakpoint."""
    stride: int
    """The calls from one further breakpoint to the next, or 0 if there are none."""
    strides: int
    """How many of those further breakpoints a prompt has."""
    always_stored: Bools
    """By model: each call leaves an entry at its history's end."""
    stores_reply: Bools
    """By model: that entry holds the reply too."""
    may_move: bool
    """From one call to the next, the text before the history or the model may change."""


class _Calls(NamedTuple):
    """The columns of `Requests` that the kernel needs. `listed` is its `calls`."""

    conversation: Ints
    model: Ints
    listed: Array
    epoch: Array
    kept: Array
    final: Bools


class _Expanded(NamedTuple):
    stops: Array
    bounds: Ints
    """Request i has `stops[bounds[i]:bounds[i + 1]]`."""
    lineage: Keys


class HistoryExpander:
    """Replaces the one stop that a layout has for its history. It serves one replication."""

    def __init__(self, shape: HistoryShape) -> None:
        self._shape = shape
        self._last_calls = GrowingTable(_LAST_CALL)

    def expand(self, requests: Requests, base: Prompts) -> tuple[Prompts, Keys]:
        """Returns the whole prompts, whose breakpoints are yet to be placed, and their lineages."""
        calls = _Calls(
            conversation=requests.conversation,
            model=requests.model,
            listed=requests.calls,
            epoch=requests.epoch,
            kept=requests.kept,
            final=requests.final,
        )
        most_stops = self._shape.width + requests.calls.shape[1]
        out = _Expanded(
            stops=np.empty(requests.size * most_stops, STOP),
            bounds=np.zeros(requests.size + 1, np.int64),
            lineage=np.empty(requests.size, np.uint64),
        )
        self._last_calls.run(
            lambda table, at: _expand(table, self._shape, calls, base, out, at), requests.time
        )
        return Prompts(out.bounds[:-1], out.bounds[1:], out.stops[: out.bounds[-1]]), out.lineage

    def histories(self, requests: Requests, prompts: Prompts, lineage: Keys) -> Histories:
        """Returns where the history ends in each of the prompts that `expand` made."""
        shape = self._shape
        stop = prompts.end - (shape.width - shape.position)
        reply = np.where(shape.stores_reply[requests.model], requests.calls[:, 0, REPLY], 0)
        return Histories(
            lineage=lineage,
            stop=stop - prompts.first,
            tokens=prompts.stops["tokens"][stop].astype(np.int64) + reply,
            blocks=requests.calls[:, 0, BLOCKS].astype(np.int64),
            calls=requests.calls[:, 0, INDEX].astype(np.int64),
        )


@kernel
def _expand(
    table: Table, shape: HistoryShape, calls: _Calls, base: Prompts, out: _Expanded, start: int
) -> int:
    """Copies each prompt of `base` to `out`, with stops for its calls in place of its history.

    Returns the first request for which the table had no room.
    """
    for i in range(start, len(calls.model)):
        if not has_room(table, 1):
            return i
        first, at = base.first[i], out.bounds[i]
        for index in range(shape.position):
            out.stops[at] = base.stops[first + index]
            at += 1
        history_stop = base.stops[first + shape.position]
        if calls.kept[i]:
            _add_kept(out.stops, at, history_stop, calls.kept[i])
            at += 1
        out.lineage[i] = 0
        if history_stop["key"]:
            history = history_stop["key"] + np.uint64(calls.conversation[i])
            out.lineage[i] = _mix(history, np.uint64(calls.epoch[i]))
        past_flags = flag.SENT if history_stop["key"] else 0
        if shape.may_move:
            past_flags = _note_call(table, calls, i, history_stop["key"])
        at = _add_calls(shape, calls, i, history_stop, past_flags, out, at)
        for index in range(shape.position + 1, shape.width):
            out.stops[at] = base.stops[first + index]
            out.stops[at]["tokens"] += calls.listed[i, 0, TOKENS]
            at += 1
        out.bounds[i + 1] = at
    return len(calls.model)


@inline
def _add_kept(stops: Array, at: int, history_stop: Any, tokens: int) -> None:
    """Writes at `at` a stop for the tokens that a cut has kept of the old history.

    They are sent again, but at another place, so the stop has no key and cannot be read.
    """
    stops[at] = history_stop
    kept = stops[at]
    kept["key"] = 0
    kept["mark"] = 0
    kept["first_use_by"] = 0
    kept["blocks"] = 0
    kept["tokens"] += tokens


@inline
def _note_call(table: Table, calls: _Calls, i: int, head: Any) -> int:
    """Notes call i, and returns flags for what became of its conversation's earlier entries.

    `head` is the key of all that comes before the calls, or 0 if that never repeats.
    """
    last = claim(table, _mix(np.uint64(1), np.uint64(calls.conversation[i])))
    has_earlier_call = last["expiry"] > 0
    past_flags = flag.SENT
    if head == 0:
        past_flags = 0
    elif has_earlier_call and last["head"] != head:
        past_flags = flag.REPLACED  # the head has changed since the previous call
    elif has_earlier_call and last["model"] != calls.model[i]:
        past_flags = flag.SENT | flag.ELSEWHERE
    last["head"] = head
    last["model"] = calls.model[i]
    last["expiry"] = np.inf
    if calls.final[i]:
        last["expiry"] = 0
    return past_flags


@inline
def _add_calls(
    shape: HistoryShape,
    calls: _Calls,
    i: int,
    history_stop: Any,
    past_flags: int,
    out: _Expanded,
    at: int,
) -> int:
    """Adds a stop for each call that request i lists, oldest first, and returns the next place."""
    listed, model = calls.listed[i], calls.model[i]
    newest = listed[0, INDEX]
    previous_index, previous_blocks = -1, 0
    for place in range(len(listed) - 1, -1, -1):
        call = listed[place]
        index = call[INDEX]
        if index < 0:
            continue
        out.stops[at] = history_stop
        stop = out.stops[at]
        if history_stop["key"]:
            stop["key"] = _mix(out.lineage[i], np.uint64(index))
        stop["tokens"] += call[TOKENS]
        stop["blocks"] = min(call[BLOCKS] - previous_blocks, MOST_BLOCKS)
        stop["messages"] = min(index - previous_index, MOST_BLOCKS)
        if not _is_marked(shape, index, newest):
            stop["mark"] = 0
        if index < newest:
            stop["flags"] = _earlier_flags(shape, model, history_stop, index, past_flags)
            if shape.stores_reply[model]:
                stop["tokens"] += call[REPLY]
        elif calls.final[i]:
            stop["flags"] = flag.NEW  # no later call will send it again
        else:
            stop["flags"] = flag.NEW | flag.REPEATS
        at += 1
        previous_index, previous_blocks = index, call[BLOCKS]
    return at


@inline
def _earlier_flags(
    shape: HistoryShape, model: int, history_stop: Any, index: int, past_flags: int
) -> int:
    """Returns the flags for the stop of an earlier call, with STORED if it left an entry there."""
    was_marked = history_stop["mark"] != 0 and _is_marked(shape, index, newest=index)
    if past_flags & flag.SENT and (shape.always_stored[model] or was_marked):
        return flag.REPEATS | past_flags | flag.STORED
    return flag.REPEATS | past_flags


@inline
def _is_marked(shape: HistoryShape, index: int, newest: int) -> bool:
    """Returns whether the prompt of call `newest` has a breakpoint where call `index` ended."""
    is_among_last_calls = index > newest - shape.last
    if is_among_last_calls:
        return True
    is_on_a_stride = shape.stride != 0 and index % shape.stride == 0
    if not is_on_a_stride:
        return False
    # Only the newest few multiples of the stride keep their breakpoints.
    newest_multiple = newest // shape.stride * shape.stride
    newest_dropped = newest_multiple - shape.strides * shape.stride
    return index > newest_dropped
