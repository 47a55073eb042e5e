"""Finds the conversations in a log of content, which names none.

A request continues the latest earlier one whose whole prompt is a proper prefix of its own, among
those that nothing has continued yet.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from cachecast.cache.records import FRAMING
from cachecast.core.arrays import Array, Columns, Ints
from cachecast.core.compiled import kernel
from cachecast.logs.recording import Recording
from cachecast.logs.threads import Threads, threaded
from cachecast.logs.usage import SCHEMA, TOKENS, Skipped, UsageLog

_LINKS = ("parent", "before", "conversation", "turn", "human", "reset", "subagent", "whole")


def _last_stops(recording: Recording) -> Ints:
    last: Ints = recording.calls["end"] - 1
    last -= recording.stops["role"][last] == FRAMING
    return last


def _linked(recording: Recording) -> tuple[Ints, Ints]:
    """The row that each request continues and the one that opened its conversation, or -1."""
    first, last = recording.calls["first"], _last_stops(recording)
    parent, opener, below = np.full((3, len(first)), -1)
    _link(recording.stops, first, last, np.full(recording.slots, -1), below, parent, opener)
    return parent, opener


@kernel
def _link(
    stops: Array, first: Ints, last: Ints, top: Ints, below: Ints, parent: Ints, opener: Ints
) -> None:
    """Requests with the same prompt wait in a stack, of `top` and `below`, to be continued."""
    for i in range(len(first)):
        for index in range(first[i], last[i]):
            if stops[index]["key"] != 0 and stops[index]["slot"] >= 0:
                parent[i] = max(parent[i], top[stops[index]["slot"]])
        earlier = parent[i]
        if earlier >= 0:
            top[stops[last[earlier]]["slot"]] = below[earlier]
            if opener[earlier] < 0:
                opener[earlier] = earlier
            opener[i] = opener[earlier]
        whole = stops[last[i]]
        if whole["key"] != 0 and whole["slot"] >= 0:
            below[i], top[whole["slot"]] = top[whole["slot"]], i


def with_conversations(recording: Recording) -> Recording:
    """For pings. A lone request belongs to none, so only the prefix that it shares is pinged."""
    conversation, stops = _linked(recording)[1], recording.stops.copy()
    # A conversation's last prompt is never sent again in the log, but a ping does send it.
    ends = _last_stops(recording)[conversation >= 0]
    ends = ends[stops["key"][ends] == 0]
    stops["key"][ends], stops["slot"][ends] = ~ends.astype(np.uint64), -1
    return replace(recording, calls=recording.calls | {"conversation": conversation}, stops=stops)


def as_threads(recording: Recording, usage: Columns) -> Threads:
    """The log as one of this usage would be, had it named its conversations."""
    calls = recording.calls | usage
    calls["total"] = np.sum([usage[name] for name in TOKENS[:-1]], axis=0)
    parent, thread = _linked(recording)
    cached = calls["total"] - calls["uncached"]
    fixed = (parent >= 0) & (cached > 0) & (cached == cached[parent])
    if 2 * fixed.sum() > (parent >= 0).sum():
        thread[:] = -1  # only a fixed prefix is cached, and histories make no difference to it
    elif (thread >= 0).mean() > 0.5:
        thread = np.where(thread < 0, np.arange(len(thread)), thread)  # of one turn each
    known = {name: calls[name] for name in (*TOKENS, "line")}
    known |= {"time": (calls["time"] * 1e6).round().astype(np.int64), "thread": thread}
    blank = {name: False if kind == pl.Boolean else None for name, kind in SCHEMA.items()}
    frame = pl.DataFrame(blank | known | {"model": calls["model"]}).cast(
        pl.Schema(SCHEMA | {"time": pl.Int64, "replied": pl.Int64})
    )
    frame = frame.with_columns(pl.col("thread").replace("-1", None))
    links = threaded([UsageLog(recording.files[0], frame)], Skipped()).calls
    calls |= {name: links[name] for name in _LINKS}
    return Threads(calls, recording.models, recording.files, recording.start, [])
