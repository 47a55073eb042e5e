"""A body as the blocks that a live session takes, which knows nothing of later requests."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cachecast.client.breakpoints import UNSAID
from cachecast.core.arrays import Floats, Ints
from cachecast.core.roles import FRAMING
from cachecast.prompts.index import Blocks
from cachecast.providers.markers import Marker
from cachecast.simulation.live import LiveRequest
from cachecast.wire.block import Block, Body
from cachecast.wire.chunks import LONGEST, chunks_of
from cachecast.wire.pieces import digest, part_weights, utf8, whole_tokens
from cachecast.wire.tokens.counter import Counter

# The texts that a suite repeats are few, and each is hashed and counted once.
_TEXTS_KEPT = 256
_BYTES_PER_ENTRY = 256


class _Parts(NamedTuple):
    ids: Ints
    weights: Floats


def live_request(body: Body, counter: Counter, on_grid: bool, time: float) -> LiveRequest:
    """Returns the request. A grid reads into a block, so there a long one comes in chunks."""
    parts = [_parts_of(block, counter, on_grid) for block in body.blocks]
    sizes = np.array([*(len(each.ids) for each in parts), 1])
    markers: list[Marker] = [False]

    def at_ends(values: Sequence[int]) -> Ints:
        column = np.zeros(sizes.sum(), np.int64)
        column[sizes.cumsum() - 1] = values
        return column

    def number_of(marker: Marker) -> int:
        if not marker:
            return 0
        # True equals 1.0, so markers are told apart by their text.
        if repr(marker) not in map(repr, markers):
            markers.append(marker)
        return list(map(repr, markers)).index(repr(marker))

    running = np.concatenate([each.weights for each in parts]).cumsum()
    ids = np.concatenate([*(each.ids for each in parts), [0]])
    blocks = Blocks(
        id=ids,
        words=ids,
        tokens=whole_tokens(running, counter.framing),
        role=np.repeat([*(block.role for block in body.blocks), FRAMING], sizes),
        marker=at_ends([*(number_of(block.marker) for block in body.blocks), 0]),
        blocks=at_ends([*(not block.is_setting for block in body.blocks), 1]),
        messages=at_ends([*(block.ends_message for block in body.blocks), 0]),
    )
    auto = UNSAID if body.auto is None else number_of(body.auto)
    return LiveRequest(time, blocks, markers, auto)


def _parts_of(block: Block, counter: Counter, on_grid: bool) -> _Parts:
    in_chunks = on_grid and not block.is_setting
    ids, running = _counted(block.speaker, block.text, counter, in_chunks)
    return _Parts(ids, part_weights(block, running, counter))


@lru_cache(maxsize=_TEXTS_KEPT)
def _counted(speaker: str, text: str, counter: Counter, in_chunks: bool) -> tuple[Ints, Floats]:
    """Returns an id for each part of a text, and the tokens up to its end."""
    data = utf8(text)
    whole = digest(speaker, data)
    if not in_chunks or len(data) <= LONGEST:
        return np.array([whole]), np.array([counter.of_text(text)])
    chunks = chunks_of(data, digest(speaker, b""))
    # An entry for every sentence would take too long and too much memory.
    is_kept = np.diff(chunks.ends // _BYTES_PER_ENTRY, prepend=0) > 0
    is_kept[-1] = True
    ids = np.append(chunks.beginnings[is_kept][:-1], whole)
    return ids, counter.running(data, chunks.ends[is_kept])
