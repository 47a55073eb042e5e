"""Mooncake traces: a length, and an id for each block of 512 tokens."""

import warnings
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cachecast.core import quantities
from cachecast.core.arrays import Array, Bools, Ints, first_true, starts
from cachecast.core.compiled import inline, kernel
from cachecast.core.errors import InputError
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedRequests, Tokens, only_output
from cachecast.logs.typed_lines import TypedLines, times_in
from cachecast.prompts.index import Blocks

_BLOCK = 512
_PUNCTUATION = b'[]" \t\r\n'
# Larger ids, and names, are numbered from here on.
_SMALL_IDS = 1 << 40
# What is known of a block: no other follows it yet, just one does, or prompts can part after it.
_UNFOLLOWED, _FOLLOWED, _NEEDED = 0, 1, 2
_UNSEEN, _NO_PARENT = -2, -1


class Line(msgspec.Struct, gc=False):
    """A request."""

    timestamp: int | float | str
    input_length: Tokens
    hash_ids: msgspec.Raw
    """Left as text, since a Python object for each id would take most of the time."""
    output_length: Tokens = 0


def recognises(row: dict[str, Any]) -> bool:
    """Returns whether the row has the ids of blocks."""
    return "hash_ids" in map(quantities.word, row)


def read(path: Path, reading: Reading) -> Log:
    """Returns the file's requests, each with a breakpoint on its last whole block."""
    numbers: list[int] = []
    lines: list[Line] = []
    for some_numbers, some_lines in TypedLines(path, Line, _tidy, reading.skipped).batches():
        numbers += some_numbers
        lines += some_lines

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), lines))

    spelling = reading.spelling._replace(unit=reading.options.unit or "ms")
    times = times_in(path, column("timestamp"), numbers, spelling)
    ids, counts = _ids(column("hash_ids"), reading)
    lengths = np.array(column("input_length"))
    last_tokens = lengths - _BLOCK * (counts - 1)
    if (row := first_true((last_tokens < 1) | (last_tokens > _BLOCK))) is not None:
        raise InputError(
            f"{path}:{numbers[row]}: hash_ids must list an id for each {_BLOCK} tokens, and "
            f"{counts[row]} do not fit an input_length of {lengths[row]}"
        )
    blocks, block_counts = _blocks(ids, counts, last_tokens, reading)
    requests = LoggedRequests(
        line=np.array(numbers),
        micros=times.micros,
        usage=only_output(np.array(column("output_length"))),
        has_output=np.ones(len(lines), np.bool_),
        block_count=block_counts,
    )
    return Log(path, requests, has_dates=times.dated, content=blocks, markers_assumed=True)


def _tidy(row: dict[str, Any]) -> Any:
    """Returns the row with its keys in standard form, and its ids as JSON text again."""
    line = {quantities.word(key): value for key, value in row.items()}
    return line | {"hash_ids": msgspec.Raw(msgspec.json.encode(line.get("hash_ids")))}


def _ids(lists: list[msgspec.Raw], reading: Reading) -> tuple[Ints, Ints]:
    """Returns all the ids, and how many each request has."""
    # A -1 closes each list, so that one call can read them all.
    text = b",-1,".join([*lists, b""]).translate(None, _PUNCTUATION)[:-1]
    try:
        with warnings.catch_warnings(action="error"):
            ids = np.fromstring(text, np.int64, sep=",")
    except (ValueError, DeprecationWarning):
        return _numbered_names(lists, reading)
    closes = ids < 0
    # If there are more closes than lists, some id of the trace is negative itself.
    if ids.max() >= _SMALL_IDS or np.count_nonzero(closes) != len(lists):
        return _numbered_names(lists, reading)
    return ids[~closes], np.diff(np.flatnonzero(closes), prepend=-1) - 1


def _numbered_names(lists: list[msgspec.Raw], reading: Reading) -> tuple[Ints, Ints]:
    """Returns what `_ids` does, for ids that are not all small numbers. It is much slower."""
    names_by_request = [bytes(text).translate(None, _PUNCTUATION).split(b",") for text in lists]
    numbers = np.array([reading.block_ids[name] for names in names_by_request for name in names])
    return numbers + _SMALL_IDS, np.array(list(map(len, names_by_request)))


def _blocks(ids: Ints, counts: Ints, last_tokens: Ints, reading: Reading) -> tuple[Blocks, Ints]:
    """Returns the prompts' blocks, joined where they always go together, and how many each has."""
    last = starts(counts) + counts - 1
    # The last block is seldom whole, and then differs in the next request.
    marked = np.where((last_tokens < _BLOCK) & (counts > 1), last - 1, last)
    kept = _places_that_matter(ids, counts, marked, reading)
    # Each block that is kept stands for the run of blocks that it ends.
    run_lengths = np.diff(kept, prepend=-1)
    ends = kept.searchsorted(last)
    tokens = run_lengths * _BLOCK
    tokens[ends] += last_tokens - _BLOCK
    markers = np.zeros(len(kept), np.int64)
    markers[kept.searchsorted(marked)] = reading.marker_number(True)
    # Negative, so that they are not taken for the ids of a native trace.
    blocks = Blocks(
        id=~ids[kept], tokens=tokens, marker=markers, blocks=run_lengths, messages=run_lengths
    )
    return blocks, np.diff(ends, prepend=-1)


def _places_that_matter(ids: Ints, counts: Ints, marked: Ints, reading: Reading) -> Ints:
    """Returns the indices in `ids` of the blocks that need a stop, or all if that is not known.

    Most blocks are always followed by the same block, and need no stop of their own.
    """
    size = int(ids.max()) + 1
    fits_in_tables = size < 8 * len(ids) < 1 << 31  # they have an element for every possible id
    # Another file's prompts could part ways after any block.
    if reading.file_count == 1 and fits_in_tables:
        bounds = np.append(0, counts.cumsum())
        parents = np.full(size, _UNSEEN, np.int32)
        states = np.zeros(size, np.int8)  # all are _UNFOLLOWED
        kept = np.empty(len(ids), np.bool_)
        if _find_forks(ids, bounds, marked, parents, states, kept):
            return np.flatnonzero(kept)
    return np.arange(len(ids))


@kernel
def _find_forks(
    ids: Ints, bounds: Ints, marked: Ints, parents: Array, states: Array, kept: Bools
) -> bool:
    """Sets `kept` for the blocks after which prompts part ways, and for marked and last blocks.

    That takes ids which name a whole prefix, as the format means them to. Returns False if one id
    follows two different ones. `parents` and `states` are scratch space, indexed by id.
    """
    for request in range(len(marked)):
        states[ids[marked[request]]] = states[ids[bounds[request + 1] - 1]] = _NEEDED
        parent = _NO_PARENT
        for index in range(bounds[request], bounds[request + 1]):
            block = ids[index]
            if parents[block] == _UNSEEN:
                _adopt(parents, states, parent, block)
            elif parents[block] != parent:
                return False
            parent = block
    for index in range(len(ids)):
        kept[index] = states[ids[index]] == _NEEDED
    return True


@inline
def _adopt(parents: Array, states: Array, parent: int, child: int) -> None:
    parents[child] = parent
    if parent != _NO_PARENT:  # its second child makes it a fork
        states[parent] = min(states[parent] + 1, _NEEDED)
