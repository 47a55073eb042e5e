"""Prompts whose every block is identified, and the index that shows which prefixes they share."""

from typing import Any, NamedTuple

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.stops import MOST_BLOCKS, NO_SLOT, STOP, Prompts
from cachecast.core import keys
from cachecast.core.arrays import Array, Ints, zeros
from cachecast.core.columns import Columns, zero
from cachecast.core.compiled import inline, kernel
from cachecast.core.roles import FRAMING
from cachecast.core.table import GrowingTable, Table, claim, has_room

_NAMED_BLOCKS = 64
SEGMENTS = (None, *(f"block {n}" for n in range(1, _NAMED_BLOCKS)), "a later block")
"""Misses name a block by its position, never by its id, which may be text from a prompt."""

NO_PIECE = -1

_NUMBERED = np.dtype([("key", "u8"), ("expiry", "f4"), ("number", "i4")])
_ANY_LABEL = 1
_CONTENTS, _PREFIXES = 0, 1  # the two things that are numbered, as places in `_Work.counts`
_mix = inline(keys.mix)


class Blocks(Columns):
    """The blocks of some prompts, one prompt after another."""

    id: Ints
    """Two blocks are the same content when their ids and their tokens agree."""
    tokens: Ints
    words: Ints = zero()
    """For a request body, what tells whether its content repeats. Its tokens may be estimates, and
    so its id alone says whether it is the same."""
    piece: Ints = zero()
    """For a request body, the number of the piece that it is a part of, or NO_PIECE."""
    marker: Ints = zero()
    """The number of the marker that asks for a breakpoint after it, where 0 is none."""
    role: Ints = zero()
    blocks: Ints
    """How many of the provider's blocks end in it: usually 1, but 0 for a first part of one."""
    messages: Ints
    """How many messages end in it."""


class _Work(NamedTuple):
    prompts: Prompts
    ids: Ints
    words: Ints
    tokens: Ints
    contents: Ints
    """For each stop, the number of its content."""
    counts: Ints
    """How many contents, and how many prefixes, have been numbered."""


class PrefixIndex:
    """Numbers each content and each prefix when it is first sent."""

    def __init__(self, expected_new_blocks: int = 0) -> None:
        self._numbers = GrowingTable(_NUMBERED, 2 * expected_new_blocks)
        self._counts = np.zeros(2, np.int64)

    @property
    def slots(self) -> int:
        """Returns the number of different prefixes so far."""
        return int(self._counts[_PREFIXES])

    def add(self, blocks: Blocks, counts: Ints) -> Prompts:
        """Indexes the blocks, and returns them as prompts of `counts` blocks each.

        What repeats is judged only by what came before. A stop's mark is still the number of its
        marker.
        """
        return self._indexed(blocks, counts).prompts

    def add_whole_log(self, blocks: Blocks, counts: Ints) -> Prompts:
        """Returns the same as `add`, but knowing that nothing comes after these.

        Content then counts as repeating from its first use, and a prefix that is sent once takes
        no room in the cache.
        """
        work = self._indexed(blocks, counts)
        _apply_hindsight(
            work.prompts.stops,
            work.contents,
            content_uses=np.zeros(self._counts[_CONTENTS], np.int8),
            prefix_uses=np.zeros(self._counts[_PREFIXES], np.int8),
        )
        return work.prompts

    def _indexed(self, blocks: Blocks, counts: Ints) -> _Work:
        """Makes a stop of each block, and numbers the contents and the prefixes that are new."""
        stops = np.zeros(blocks.size, STOP)
        stops["mark"] = blocks.marker
        stops["role"] = blocks.role
        stops["blocks"] = np.minimum(blocks.blocks, MOST_BLOCKS)
        stops["messages"] = np.minimum(blocks.messages, MOST_BLOCKS)
        prompts = Prompts.end_to_end(counts, stops)
        contents = np.empty(len(stops), np.int64)
        work = _Work(prompts, blocks.id, blocks.words, blocks.tokens, contents, self._counts)
        self._numbers.run(
            lambda table, at: _index(table, work, at),
            zeros(len(counts), np.float64),
            claims=lambda at: 2 * counts[at],
        )
        return work


@kernel
def _index(table: Table, work: _Work, start: int) -> int:
    """Fills in the stops of each prompt, and returns the first for which the table had no room."""
    prompts = work.prompts
    for i in range(start, len(prompts.first)):
        if not has_room(table, 2 * (prompts.end[i] - prompts.first[i])):
            return i
        prefix = np.uint64(1)
        total = blocks_before = 0
        for index in range(prompts.first[i], prompts.end[i]):
            stop = prompts.stops[index]
            total += work.tokens[index]
            stop["tokens"] = total
            stop["segment"] = min(blocks_before + 1, _NAMED_BLOCKS)
            blocks_before += stop["blocks"]
            if stop["role"] == FRAMING:
                stop["slot"], stop["flags"] = NO_SLOT, flag.NEW
                continue
            if work.words[index]:
                prefix = _mix(prefix, np.uint64(work.ids[index]))
                content = _mix(np.uint64(0), np.uint64(work.words[index]))
            else:
                content = _mix(np.uint64(work.tokens[index]), np.uint64(work.ids[index]))
                prefix = _mix(prefix, content)
            _describe(table, work, index, content, prefix)
    return len(prompts.first)


@inline
def _describe(table: Table, work: _Work, index: int, content: Any, prefix: Any) -> None:
    """Sets a stop's key and slot, and flags whether its content is new or was sent before."""
    stop = work.prompts.stops[index]
    known_contents = work.counts[_CONTENTS]
    work.contents[index] = _number(table, content, work.counts, _CONTENTS)
    stop["key"] = prefix
    stop["slot"] = _number(table, prefix, work.counts, _PREFIXES)
    stop["varies_by"] = _ANY_LABEL
    if work.contents[index] < known_contents:
        stop["flags"] = flag.UNNAMED | flag.REPEATS
    else:
        stop["flags"] = flag.UNNAMED | flag.NEW
        stop["first_use_by"] = _ANY_LABEL


@inline
def _number(table: Table, key: Any, counts: Ints, which: int) -> int:
    """Returns the key's number. A new key takes the next one from `counts[which]`."""
    record = claim(table, key)
    if record["expiry"] == 0:
        record["expiry"] = np.inf
        record["number"] = counts[which]
        counts[which] += 1
    return int(record["number"])


@kernel
def _apply_hindsight(stops: Array, contents: Ints, content_uses: Array, prefix_uses: Array) -> None:
    """Flags all content that is sent twice as REPEATS, and clears the key of a prefix sent once.

    The two arrays of uses are scratch space. They start as zeros, and count no further than 2.
    """
    for index in range(len(stops)):
        slot = stops[index]["slot"]
        if slot != NO_SLOT:
            content_uses[contents[index]] = min(content_uses[contents[index]] + 1, 2)
            prefix_uses[slot] = min(prefix_uses[slot] + 1, 2)
    for index in range(len(stops)):
        stop = stops[index]
        if stop["slot"] == NO_SLOT:
            continue
        if content_uses[contents[index]] > 1:
            stop["flags"] |= flag.REPEATS
        if prefix_uses[stop["slot"]] == 1:
            stop["key"] = 0
