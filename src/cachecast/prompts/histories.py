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
    last: int
    stride: int
    strides: int
    always_stored: Bools
    """By model: each call leaves an entry at its history's end."""
    stores_reply: Bools
    """By model: that entry holds the reply too."""


class _Calls(NamedTuple):
    conversation: Ints
    model: Ints
    listed: Array
    epoch: Array
    kept: Array
    final: Bools


class _Expanded(NamedTuple):
    stops: Array
    bounds: Ints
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
    for i in range(start, len(calls.model)):
        if not has_room(table, 1):
            return i
        first, at = base.first[i], out.bounds[i]
        for index in range(shape.position):
            out.stops[at] = base.stops[first + index]
            at += 1
        whole = base.stops[first + shape.position]
        if calls.kept[i]:
            _add_kept(out.stops, at, whole, calls.kept[i])
            at += 1
        out.lineage[i] = 0
        if whole["key"]:
            out.lineage[i] = _mix(whole["key"], np.uint64(calls.epoch[i]))
        past = _past(table, calls, i, whole["key"])
        at = _add_calls(shape, calls, i, whole, past, out, at)
        for index in range(shape.position + 1, shape.width):
            out.stops[at] = base.stops[first + index]
            out.stops[at]["tokens"] += calls.listed[i, 0, TOKENS]
            at += 1
        out.bounds[i + 1] = at
    return len(calls.model)


@inline
def _add_kept(stops: Array, at: int, whole: Any, tokens: int) -> None:
    """What a cut has kept of the old history is sent again, but at another place."""
    stops[at] = whole
    kept = stops[at]
    kept["key"] = 0
    kept["mark"] = 0
    kept["first_use_by"] = 0
    kept["blocks"] = 0
    kept["tokens"] += tokens


@inline
def _past(table: Table, calls: _Calls, i: int, head: Any) -> int:
    """Returns flags for what became of this conversation's earlier entries, and notes the call."""
    last = claim(table, _mix(np.uint64(1), np.uint64(calls.conversation[i])))
    past = flag.SENT
    if head == 0:
        past = 0
    elif last["expiry"] > 0 and last["head"] != head:
        past = flag.REPLACED
    elif last["expiry"] > 0 and last["model"] != calls.model[i]:
        past = flag.SENT | flag.ELSEWHERE
    last["head"] = head
    last["model"] = calls.model[i]
    last["expiry"] = np.inf
    if calls.final[i]:
        last["expiry"] = 0
    return past


@inline
def _add_calls(
    shape: HistoryShape, calls: _Calls, i: int, whole: Any, past: int, out: _Expanded, at: int
) -> int:
    """Adds a stop for each call that request i lists, oldest first, and returns the next place."""
    listed, model = calls.listed[i], calls.model[i]
    newest = listed[0, INDEX]
    done, blocks = -1, 0
    while done < newest:
        call = listed[_oldest_after(listed, done)]
        index = call[INDEX]
        out.stops[at] = whole
        stop = out.stops[at]
        if whole["key"]:
            stop["key"] = _mix(out.lineage[i], np.uint64(index))
        stop["tokens"] += call[TOKENS]
        stop["blocks"] = min(call[BLOCKS] - blocks, MOST_BLOCKS)
        stop["messages"] = min(index - done, MOST_BLOCKS)
        if not _is_marked(shape, index, newest):
            stop["mark"] = 0
        if index < newest:
            stop["flags"] = _earlier_flags(shape, model, whole, index, past)
            if shape.stores_reply[model]:
                stop["tokens"] += call[REPLY]
        elif calls.final[i]:
            stop["flags"] = flag.NEW
        else:
            stop["flags"] = flag.NEW | flag.REPEATS
        at += 1
        done, blocks = index, call[BLOCKS]
    return at


@inline
def _oldest_after(listed: Array, done: int) -> int:
    oldest = 0
    for other in range(1, len(listed)):
        if done < listed[other, INDEX] < listed[oldest, INDEX]:
            oldest = other
    return oldest


@inline
def _earlier_flags(shape: HistoryShape, model: int, whole: Any, index: int, past: int) -> int:
    was_marked = whole["mark"] != 0 and _is_marked(shape, index, index)
    if past & flag.SENT and (shape.always_stored[model] or was_marked):
        return flag.REPEATS | past | flag.STORED
    return flag.REPEATS | past


@inline
def _is_marked(shape: HistoryShape, index: int, newest: int) -> bool:
    """Returns whether the call `newest` has a breakpoint at the end of the call `index`."""
    if index > newest - shape.last:
        return True
    if not shape.stride or index % shape.stride:
        return False
    return index > (newest // shape.stride - shape.strides) * shape.stride
