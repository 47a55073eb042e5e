"""A recording of bodies as it would be if what varies were moved back, or put in order."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cachecast.cache.stops import SYSTEM, TOOLS, USER, WARM, WITHHELD, has_flag
from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, occurrences
from cachecast.core.errors import InputError, unknown
from cachecast.prompts.index import Blocks
from cachecast.replaying.bodies.parts import BodyStops, general_path
from cachecast.replaying.content import made_up_keys
from cachecast.replaying.recording import Recording, recording_of_content
from cachecast.wire.first_change import in_order
from cachecast.wire.pieces import digest, utf8

ALL_TOOLS = "tools"
"""Under `sort`, it stands for the list of tools and all that is in them."""


def rearranged(recording: Recording, move: Sequence[str], sort: Sequence[str]) -> Recording:
    """Returns the recording after the blocks at these paths are sorted, and then moved.

    Raises InputError for a path that no request has.
    """
    log = recording.log
    assert log.blocks
    body = BodyStops(log, recording.prompts)
    blocks, origin = _sorted(log.blocks, body, _at(body, sort, "sort"))
    owner = body.owner[origin]
    is_movable = _at(body, move, "move")[origin] & np.isin(blocks.role, [TOOLS, SYSTEM, USER])
    order, is_moved = _order_after_moves(blocks, owner, is_movable)
    blocks = _with_moves(blocks, order, is_moved, owner)

    requests = log.requests.copy()
    requests.block_count = np.bincount(owner)
    fresh = recording_of_content(replace(log, requests=requests, blocks=blocks), is_moved)
    _carry_over(recording, fresh, origin[order])
    return replace(fresh, miss_draws=recording.miss_draws, estimates=recording.estimates)


def _at(body: BodyStops, names: Sequence[str], key: str) -> Bools:
    """Returns which stops are in the blocks at these paths. A star stands for any number."""
    selected = np.zeros_like(body.is_content)
    for name in names:
        if name == ALL_TOOLS and key == "sort":
            selected |= body.prompts.stops["role"] == TOOLS
            continue
        matches = np.array([name in (path, general_path(path)) for path in body.paths])
        if not matches.any():
            raise InputError(unknown("path", name, body.paths[:-1]), key)
        selected |= matches[body.path]
    return selected & body.is_content


def _sorted(blocks: Blocks, body: BodyStops, selected: Bools) -> tuple[Blocks, Ints]:
    """Returns the blocks with each selected one whole and in order, and where each came from."""
    if not selected.any():
        return blocks.copy(), np.arange(blocks.size)
    numbers, which = np.unique(body.piece[selected], return_inverse=True)
    own = [body.log.pieces[number].block for number in numbers.tolist()]
    ids = blocks.id.copy()
    ids[selected] = np.array([digest(b.speaker, utf8(in_order(b.content))) for b in own])[which]
    kept = np.flatnonzero(~selected | (blocks.blocks > 0))
    whole = blocks.take(kept)
    whole.tokens = np.diff(blocks.tokens.cumsum()[kept], prepend=0)
    whole.id = ids[kept]
    whole.words = np.where(selected[kept], whole.id, whole.words)

    tools = np.flatnonzero(selected[kept] & (whole.role == TOOLS))
    order = np.arange(whole.size)
    order[tools] = tools[np.lexsort((whole.id[tools], body.owner[kept][tools]))]
    result = whole.take(order)
    # A breakpoint on the last tool stays on the last, whichever that is.
    result.marker, result.messages = whole.marker, whole.messages
    return result, kept[order]


def _order_after_moves(blocks: Blocks, owner: Ints, is_movable: Bools) -> tuple[Ints, Bools]:
    """Returns the new order of the stops, and which in that order have moved back.

    A movable part waits until it meets one that is not movable and that no more requests have.
    """
    senders = occurrences(blocks.words).tolist()
    order = np.arange(blocks.size)
    ends = np.bincount(owner).cumsum() - 1  # the framing stays last
    movable = is_movable.tolist()
    candidates = np.flatnonzero(is_movable)
    for first in candidates[np.diff(owner[candidates], prepend=-1) != 0].tolist():
        placed: list[int] = []
        waiting: list[int] = []
        for stop in range(first, ends[owner[first]]):
            if movable[stop]:
                insort(waiting, stop, key=lambda each: -senders[each])
                continue
            while waiting and senders[waiting[0]] >= senders[stop]:
                placed.append(waiting.pop(0))
            placed.append(stop)
        order[first : ends[owner[first]]] = placed + waiting
    return order, order < np.maximum.accumulate(order)


def _with_moves(blocks: Blocks, order: Ints, is_moved: Bools, owner: Ints) -> Blocks:
    """Returns the blocks in their new order. What is left of a block ends it, with its marker."""
    blocks = blocks.take(order)
    block_of = keys.mix(owner.view(np.uint64), blocks.piece.view(np.uint64))
    staying = np.flatnonzero(~is_moved)
    last_staying = dict(zip(block_of[staying].tolist(), staying.tolist(), strict=True))
    for stop in np.flatnonzero(is_moved & (blocks.blocks > 0)).tolist():
        if (heir := last_staying.get(int(block_of[stop]))) is not None:
            for column in (blocks.marker, blocks.blocks, blocks.messages):
                column[heir] = column[stop]
    blocks.marker[is_moved] = 0
    blocks.blocks[is_moved] = 1
    # A moved part goes into a message of the user's, and so may end the prompt as one.
    blocks.role[is_moved] = USER
    blocks.messages[is_moved] = np.isin(np.flatnonzero(is_moved) + 2, np.bincount(owner).cumsum())
    for stop in np.flatnonzero(is_moved[1:] & ~is_moved[:-1]).tolist():
        blocks.blocks[stop] = max(blocks.blocks[stop], blocks.piece[stop] == blocks.piece[stop + 1])
    return blocks


def _carry_over(old: Recording, new: Recording, origin: Ints) -> None:
    """Gives the new stops what the log's usage has shown of the old ones that they come from.

    What went unread against the rules stays unread, with all after it. What other traffic kept
    warm stays so only if its prefix is unchanged.
    """
    was, stops = old.prompts.stops[origin], new.prompts.stops
    owner = new.prompts.owners()

    def from_first_on(selected: Bools) -> Bools:
        so_far = selected.cumsum()
        return np.asarray(so_far > (so_far - selected)[new.prompts.first][owner])

    is_withheld = from_first_on(has_flag(was, WITHHELD)) & (stops["key"] != 0)
    stops["flags"][is_withheld] |= WITHHELD
    stops["cause"] = was["cause"]
    is_unchanged = ~from_first_on(np.diff(origin, prepend=-1) != 1)
    warm = np.flatnonzero(has_flag(was, WARM) & is_unchanged)
    stops["flags"][warm] |= WARM
    keyless = warm[stops["key"][warm] == 0]
    stops["key"][keyless] = made_up_keys(keyless)
