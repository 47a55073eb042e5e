"""Logs that identify every block of every prompt, and so show exactly what is shared."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cachecast.cache import records
from cachecast.cache.records import STOP
from cachecast.core import keys
from cachecast.core.arrays import Array, Columns, Ints, in_time_order, joined, starts
from cachecast.core.compiled import inline, kernel
from cachecast.core.errors import InputError
from cachecast.core.quantities import MOST_TOKENS
from cachecast.io.times import Times
from cachecast.logs.reader import Reading
from cachecast.logs.recording import ModelName, Recording, check_alike

_NAMED_BLOCKS = 64
_SEEN = np.dtype([("key", "u8"), ("number", "i4"), ("count", "i4")])
_mix = inline(keys.mix)


@dataclass(frozen=True)
class BlockLog:
    path: Path
    times: Times
    calls: Columns
    """line, model, delay, output, and the number of blocks."""
    blocks: Columns
    """id, tokens, marker and role."""
    notes: tuple[str, ...] = ()
    markers_assumed: bool = False


def record(logs: list[BlockLog], reading: Reading) -> Recording:
    if not (filled := [log for log in logs if len(log.times.micros)]):
        raise InputError(" ".join([f"{logs[0].path}: holds no requests.", *reading.skipped.notes]))
    logs = filled
    check_alike([(log.path, log.times.dated) for log in logs])
    times = Times(np.concatenate([log.times.micros for log in logs]), logs[0].times.dated)
    calls = joined(
        [log.calls | {"source": np.full(len(log.times.micros), i)} for i, log in enumerate(logs)]
    )
    first = starts(calls["blocks"])
    calls = in_time_order(
        calls | {"time": times.seconds, "first": first, "end": first + calls["blocks"]}
    )
    blocks = joined([log.blocks for log in logs])
    used, calls["model"] = np.unique(calls["model"], return_inverse=True)
    if "read" in calls and calls["read"].max() < 0:
        del calls["read"]

    names = [key if isinstance(key, ModelName) else ModelName(key) for key in reading.models]
    stops = np.zeros(len(blocks["id"]), STOP)
    size = 1 << int(len(stops) * 1.4).bit_length()
    spots = np.empty((len(stops), 2), np.int32)
    tables = np.zeros(size, _SEEN), np.zeros(size, _SEEN)
    columns = blocks["id"], blocks["tokens"], blocks["marker"], blocks["role"]
    slots, too_long = _link(stops, calls["first"], calls["end"], *columns, *tables, spots)
    if "span" in blocks:  # a stop stands for several blocks
        stops["blocks"] = stops["messages"] = np.minimum(blocks["span"], 0xFFFF)
    if "ends" in blocks:
        stops["messages"] = blocks["ends"]
        framing = blocks["role"] == records.FRAMING
        stops["key"][framing], stops["flags"][framing] = 0, records.NEW
    recording = Recording(
        calls,
        stops,
        markers=[marker for _, marker in reading.markers],
        models=[names[index] for index in used],
        files=[log.path for log in logs],
        start=times.start,
        segments=[None, *(f"block {n}" for n in range(1, _NAMED_BLOCKS)), "a later block"],
        slots=slots,
        notes=list(dict.fromkeys(note for log in logs for note in log.notes)),
        markers_assumed=all(log.markers_assumed for log in logs),
    )
    if too_long >= 0:
        raise InputError(
            f"{recording.place(too_long)}: is past the limit of {MOST_TOKENS:,} tokens"
        )
    return recording


@inline
def _count(table: Array, key: Any) -> int:
    spot = np.int64(key & np.uint64(len(table) - 1))
    while table[spot]["count"] and table[spot]["key"] != key:
        spot = (spot + 1) & (len(table) - 1)
    table[spot]["key"] = key
    table[spot]["count"] += 1
    return int(spot)


@kernel
def _link(
    stops: Array,
    first: Ints,
    end: Ints,
    ids: Ints,
    tokens: Ints,
    markers: Array,
    roles: Array,
    contents: Array,
    prefixes: Array,
    spots: Array,
) -> tuple[int, int]:
    """Fills in the stops. Returns the number of prefixes that recur, and a request too long."""
    slots = 0
    for i in range(len(first)):
        key, total = np.uint64(1), 0
        for index in range(first[i], end[i]):
            stop = stops[index]
            content = _mix(np.uint64(tokens[index]), np.uint64(ids[index]))
            key, total = _mix(key, content), total + tokens[index]
            if total > MOST_TOKENS:
                return 0, i
            spots[index, 0], spots[index, 1] = _count(contents, content), _count(prefixes, key)
            new = contents[spots[index, 0]]["count"] == 1
            if prefixes[spots[index, 1]]["count"] == 2:
                prefixes[spots[index, 1]]["number"], slots = slots, slots + 1
            stop["tokens"], stop["mark"], stop["role"] = total, markers[index], roles[index]
            stop["blocks"], stop["messages"], stop["varies"], stop["scope"] = 1, 1, 1, new
            stop["segment"] = min(index - first[i] + 1, _NAMED_BLOCKS)
            stop["flags"] = records.UNNAMED | records.NEW * new
    for index in range(len(stops)):
        stop, prefix = stops[index], prefixes[spots[index, 1]]
        if prefix["count"] > 1:
            stop["key"], stop["slot"] = prefix["key"], prefix["number"]
        if contents[spots[index, 0]]["count"] > 1:
            stop["flags"] |= records.REPEATS
    return slots, -1
