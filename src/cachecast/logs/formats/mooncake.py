"""Mooncake traces: a length, and an id for each block of 512 tokens."""

import warnings
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cachecast.core import quantities
from cachecast.core.arrays import Array, Ints, starts
from cachecast.core.compiled import kernel
from cachecast.core.errors import InputError
from cachecast.logs.blocks import BlockLog
from cachecast.logs.reader import Reading
from cachecast.logs.typed_lines import times_in, typed_lines
from cachecast.logs.usage import Tokens

BLOCK = 512


class Line(msgspec.Struct, gc=False):
    timestamp: int | float | str
    input_length: Tokens
    hash_ids: msgspec.Raw
    """Left as text, since a Python object for each id would take most of the time."""
    output_length: Tokens = 0


def recognises(row: dict[str, Any]) -> bool:
    return "hash_ids" in map(quantities.word, row)


def _tidy(row: dict[str, Any]) -> Any:
    line = {quantities.word(key): value for key, value in row.items()}
    return line | {"hash_ids": msgspec.Raw(msgspec.json.encode(line.get("hash_ids")))}


def _ids(lists: list[msgspec.Raw], reading: Reading) -> tuple[Ints, Ints]:
    """All the ids, and how many each request has."""
    # A -1 closes each list, so that one call can read them all.
    text = b",-1,".join([*lists, b""]).translate(None, b'[]" \t\r\n')[:-1]
    try:
        with warnings.catch_warnings(action="error"):
            ids = np.fromstring(text, np.int64, sep=",")
    except (ValueError, DeprecationWarning):
        ids = np.array([-2])
    if ids.max() >> 40 or np.count_nonzero(ids < 0) != len(lists):
        # They are names or long hashes.
        split = [bytes(own).translate(None, b'[]" \t\r\n').split(b",") for own in lists]
        return np.array([reading.ids[name] for names in split for name in names]) + (
            1 << 40
        ), np.array(list(map(len, split)))
    closes = ids < 0
    return ids[~closes], np.diff(np.flatnonzero(closes), prepend=-1) - 1


@kernel
def _thin(ids: Ints, first: Ints, marked: Ints, parents: Array, needed: Array, kept: Array) -> bool:
    """Keeps the blocks after which prompts can part ways, and those that any request marks.

    That takes ids which name a whole prefix, as the format means them to. Returns False if not.
    """
    for request in range(len(marked)):
        needed[ids[marked[request]]] = needed[ids[first[request + 1] - 1]] = 1
        parent = -1
        for index in range(first[request], first[request + 1]):
            own = ids[index]
            if parents[own] == 0:
                parents[own] = parent + 2
                if parent >= 0:  # its second child makes it a fork
                    needed[parent] = 1 if needed[parent] else -1
            elif parents[own] != parent + 2:
                return False
            parent = own
    for index in range(len(ids)):
        kept[index] = needed[ids[index]] > 0
    return True


def _places_that_matter(ids: Ints, counts: Ints, marked: Ints, reading: Reading) -> Ints:
    """Most blocks are always followed by the same block, and need no stop of their own."""
    size, kept = int(ids.max()) + 1, np.empty(len(ids), np.bool_)
    if reading.files == 1 and size < 8 * len(ids) < 1 << 31:
        bounds = np.append(0, counts.cumsum())
        if _thin(ids, bounds, marked, np.zeros(size, np.int32), np.zeros(size, np.int8), kept):
            return np.flatnonzero(kept)
    return np.arange(len(ids))


def read(path: Path, reading: Reading) -> BlockLog:
    numbers: list[int] = []
    lines: list[Line] = []
    for some_numbers, some in typed_lines(path, Line, _tidy, reading.skipped):
        numbers += some_numbers
        lines += some

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), lines))

    spelling = reading.spelling._replace(unit=reading.options.unit or "ms")
    times = times_in(path, column("timestamp"), numbers, spelling)
    (ids, counts), lengths = _ids(column("hash_ids"), reading), np.array(column("input_length"))
    last = lengths - BLOCK * (counts - 1)
    for row in np.flatnonzero((last < 1) | (last > BLOCK))[:1]:
        raise InputError(
            f"{path}:{numbers[row]}: hash_ids must list an id for each {BLOCK} tokens, and "
            f"{counts[row]} do not fit an input_length of {lengths[row]}"
        )
    first = starts(counts)
    # The last block is seldom whole, and then differs in the next request.
    marked = first + counts - 1 - ((last < BLOCK) & (counts > 1))
    kept = _places_that_matter(ids, counts, marked, reading)
    spans, ends = np.diff(kept, prepend=-1), kept.searchsorted(first + counts - 1)
    tokens, markers = spans * BLOCK, np.zeros(len(kept), np.int64)
    tokens[ends] += last - BLOCK
    markers[kept.searchsorted(marked)] = reading.marker(True)
    calls = {
        "line": np.array(numbers),
        "model": np.zeros(len(lines), np.int64),
        "blocks": np.diff(ends, prepend=-1),
        "output": np.array(column("output_length")),
        "delay": np.full(len(lines), -1.0),
    }
    blocks = {
        "id": ~ids[kept],
        "tokens": tokens,
        "marker": markers,
        "role": 0 * markers,
        "span": spans,
    }
    return BlockLog(path, times, calls, blocks, markers_assumed=True)
