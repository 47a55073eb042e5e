"""The stops of a prompt with a history: a few for each request, however long the conversation."""

import math
from typing import Any, NamedTuple

import numpy as np

from cachecast.cache import records as r
from cachecast.cache.placement import place
from cachecast.cache.table import Store, Table, claim, has_room
from cachecast.core import keys
from cachecast.core.arrays import Array, Columns, Floats, Ints, zeros
from cachecast.core.compiled import inline, kernel
from cachecast.core.errors import InputError
from cachecast.providers.rules import LONG
from cachecast.simulation.composer import SegmentComposer
from cachecast.simulation.plan import Prompts
from cachecast.traffic.conversations.growth import BLOCKS, INDEX, REPLY, TOKENS
from cachecast.traffic.port import History, Port

# A conversation's last call: anywhere, or at one place where its calls are scattered.
_VISIT = np.dtype(
    [
        ("key", "u8"),
        ("expiry", "f8"),
        ("head", "u8"),
        ("time", "f8"),
        ("call", "i4", 4),
        ("epoch", "i4"),
        ("lane", "i2"),
        ("long", "i2"),
    ]
)
_mix = inline(keys.mix)


class _Layout(NamedTuple):
    width: int
    at: int
    """The history's place among the segments."""
    last: int
    stride: int
    strides: int
    scattered: bool
    remembered: float
    long_after: float
    always_stored: Array
    """By lane: whether each call leaves an entry at its history's end."""
    with_reply: Array


class _Calls(NamedTuple):
    time: Floats
    conversation: Ints
    lane: Ints
    place: Ints
    history: Array
    epoch: Array
    kept: Array
    final: Array


class HistoryComposer:
    def __init__(
        self,
        base: SegmentComposer,
        at: int,
        history: History,
        scattered: bool,
        remembered: float,
        long_after: float | None,
    ) -> None:
        """`base` gives the history no length. A place is `remembered` for so many seconds."""
        self._base = base
        stored, with_reply = np.zeros((2, len(base.templates)), np.bool_)
        for lane, (model, auto) in base.models.items():
            stops = base.templates[lane].copy()
            stops["mark"][at] *= history.last > 0
            extra = base.templates[lane, at : at + 1].repeat(
                max(history.last - 1, 0) + history.strides
            )
            fullest = np.insert(stops, at, extra)
            ends = np.array([0, len(fullest)])
            if refusal := place(fullest, ends[:1], ends[1:], model.rules, auto):
                raise InputError(refusal[1], "prompt")
            stored[lane] = fullest["mark"][at + len(extra)] or not model.rules.has_breakpoints
            with_reply[lane] = model.rules.whole_units
        self._layout = _Layout(
            base.templates.shape[1],
            at,
            history.last,
            history.stride,
            history.strides,
            scattered,
            float(remembered),
            long_after or math.inf,
            stored,
            with_reply,
        )

    def prompts(self, calls: Columns, port: Port) -> Prompts:
        count = len(calls["time"])
        lanes = calls["lane"] if "lane" in calls else zeros(count)
        own = _Calls(
            calls["time"], calls["conversation"], lanes, *(calls[n] for n in _Calls._fields[3:])
        )
        base = self._base.prompts(calls, port)
        stops = np.empty(count * (self._layout.width + own.history.shape[1] + 1), r.STOP)
        bounds, long = np.zeros(count + 1, np.int64), np.zeros(count, np.bool_)
        visits = port.memory.get("visits") or port.memory.setdefault("visits", Store(_VISIT))
        visits.run(
            lambda table, at: _expand(table, self._layout, own, base, stops, bounds, long, at),
            own.time,
        )
        first, end = bounds[:-1], bounds[1:]
        for lane, (model, auto) in self._base.models.items():
            rows = np.flatnonzero(lanes == lane) if len(self._base.models) > 1 else slice(None)
            place(stops, first[rows], end[rows], model.rules, auto)
        stops = stops[: bounds[-1]]
        if long.any():
            stops["mark"][np.repeat(long, end - first) & (stops["mark"] > 0)] = LONG
        return Prompts(first, end, stops)


@inline
def _is_marked(layout: _Layout, index: int, newest: int) -> bool:
    if index > newest - layout.last:
        return True
    if not layout.stride or index % layout.stride:
        return False
    return index > (newest // layout.stride - layout.strides) * layout.stride


@inline
def _past(layout: _Layout, calls: _Calls, i: int, head: Any, last: Any) -> int:
    """What became of the entries of this conversation's earlier calls. Notes this one in `last`."""
    past = r.SENT
    if last["expiry"] > 0:
        if last["head"] != head:
            past = r.REPLACED
        elif last["lane"] != calls.lane[i]:
            past = r.SENT | r.ELSEWHERE
        last["long"] |= calls.time[i] - last["time"] >= layout.long_after
    last["head"], last["time"], last["lane"] = head, calls.time[i], calls.lane[i]
    last["expiry"] = 0 if calls.final[i] else np.inf
    return past if head else 0


@kernel
def _expand(
    table: Table,
    layout: _Layout,
    calls: _Calls,
    base: Prompts,
    stops: Array,
    bounds: Ints,
    long: Array,
    start: int,
) -> int:
    for i in range(start, len(calls.time)):
        if not has_room(table, 2):
            return i
        out, lane, listed = bounds[i], calls.lane[i], calls.history[i]
        for index in range(layout.at):
            stops[out + index] = base.stops[base.first[i] + index]
        out += layout.at
        whole, newest = base.stops[base.first[i] + layout.at], listed[0, INDEX]
        talk = _mix(np.uint64(1), np.uint64(calls.conversation[i]))
        last = claim(table, talk, 0)
        past = _past(layout, calls, i, whole["key"], last)
        long[i] = last["long"]
        visit = last
        if layout.scattered:
            visit = claim(table, _mix(_mix(talk, np.uint64(lane)), np.uint64(calls.place[i])), 0)
        visited = (
            layout.scattered
            and visit["expiry"] > calls.time[i]
            and visit["epoch"] == calls.epoch[i]
        )

        if calls.kept[i]:
            # What was kept of the old history is sent again, but at another place.
            stops[out] = whole
            kept = stops[out]
            kept["key"], kept["mark"], kept["scope"], kept["blocks"] = 0, 0, 0, 0
            kept["tokens"] += calls.kept[i]
            out += 1
        epoch_key = _mix(whole["key"], np.uint64(calls.epoch[i]))
        done, blocks = -1, 0
        while done < newest:
            call = listed[0]
            for other in range(1, len(listed)):
                if done < listed[other, INDEX] < call[INDEX]:
                    call = listed[other]
            index, tokens, held, reply = call[INDEX], call[TOKENS], call[BLOCKS], call[REPLY]
            if visited and done < visit["call"][INDEX] < index:
                seen = visit["call"]
                index, tokens, held, reply = seen[INDEX], seen[TOKENS], seen[BLOCKS], seen[REPLY]
            stops[out] = whole
            stop = stops[out]
            stop["key"] = _mix(epoch_key, np.uint64(index)) if whole["key"] else np.uint64(0)
            stop["tokens"] += tokens + reply * (layout.with_reply[lane] and index < newest)
            stop["blocks"], stop["messages"] = min(held - blocks, 0xFFFF), min(index - done, 0xFFFF)
            stop["mark"] *= _is_marked(layout, index, newest)
            if index < newest:
                stored = layout.always_stored[lane] or (
                    whole["mark"] and _is_marked(layout, index, index)
                )
                stop["flags"] = r.REPEATS | past | (r.STORED if stored and past & r.SENT else 0)
            else:
                stop["flags"] = r.NEW | (0 if calls.final[i] else r.REPEATS)
            out, done, blocks = out + 1, index, held
        if layout.scattered:
            visit["expiry"], visit["epoch"] = calls.time[i] + layout.remembered, calls.epoch[i]
            for column in range(REPLY + 1):
                visit["call"][column] = listed[0, column]

        for index in range(layout.at + 1, layout.width):
            stops[out] = base.stops[base.first[i] + index]
            stops[out]["tokens"] += listed[0, TOKENS]
            out += 1
        bounds[i + 1] = out
    return len(calls.time)
