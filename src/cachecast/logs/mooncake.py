"""Mooncake traces: a length, and an id for each block of 512 tokens."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from cachecast import quantities
from cachecast.errors import InputError
from cachecast.logs.blocks import BlockLog
from cachecast.logs.native import Tokens
from cachecast.logs.reader import Reading
from cachecast.logs.typed_lines import times_in, typed_lines

BLOCK = 512


class Line(msgspec.Struct, gc=False):
    timestamp: int | float | str
    input_length: Tokens
    hash_ids: Annotated[list[int], msgspec.Meta(min_length=1)]
    output_length: Tokens = 0


def recognises(first: dict[str, Any]) -> bool:
    return "hash_ids" in map(quantities.word, first)


def _tidy(row: dict[str, Any]) -> Any:
    return {quantities.word(key): value for key, value in row.items()}


def read(path: Path, reading: Reading) -> BlockLog:
    numbered = list(typed_lines(path, Line, _tidy, reading.skipped))
    numbers, lines = [number for number, _ in numbered], [line for _, line in numbered]
    spelling = reading.spelling._replace(unit=reading.options.unit or "ms")
    times = times_in(path, [line.timestamp for line in lines], numbers, spelling)
    counts = np.array([len(line.hash_ids) for line in lines])
    last = np.array([line.input_length for line in lines]) - BLOCK * (counts - 1)
    for row in np.flatnonzero((last < 1) | (last > BLOCK))[:1]:
        raise InputError(
            f"{path}:{numbers[row]}: {counts[row]} hash_ids do not fit an input_length of "
            f"{lines[row].input_length}, at {BLOCK} tokens each"
        )
    try:
        ids = np.fromiter(
            chain.from_iterable(line.hash_ids for line in lines), np.int64, counts.sum()
        )
    except OverflowError:
        ids = np.array([reading.ids[i] for line in lines for i in line.hash_ids])
    ends = counts.cumsum() - 1
    tokens, markers = np.full(len(ids), BLOCK), np.zeros(len(ids), np.int64)
    tokens[ends] = last
    # The last block is seldom whole, and then differs in the next request.
    markers[ends - ((last < BLOCK) & (counts > 1))] = reading.marker(True)
    calls = {
        "line": np.array(numbers),
        "model": np.zeros(len(lines), np.int64),
        "blocks": counts,
        "output": np.array([line.output_length for line in lines]),
        "delay": np.full(len(lines), -1.0),
    }
    blocks = {"id": ~ids, "tokens": tokens, "marker": markers, "role": np.zeros(len(ids), np.int64)}
    return BlockLog(path, times, calls, blocks, markers_assumed=True)
