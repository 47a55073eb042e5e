"""A recording of bodies as it would be if what varies were moved back, or put in order."""

from bisect import insort
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from cachecast.cache.stops import WARM, WITHHELD, has_flag
from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, occurrences, ranges, sums_within
from cachecast.core.errors import InputError, unknown
from cachecast.core.roles import SYSTEM, TOOLS, USER
from cachecast.prompts.index import Blocks
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.lone_prefixes import made_up_keys
from cachecast.replaying.recording import Recording, recording_of_content
from cachecast.wire.first_change import in_order, tool_name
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
    """Returns which stops are in the blocks at these paths."""
    selected = np.zeros_like(body.is_content)
    for name in names:
        if name == ALL_TOOLS and key == "sort":
            selected |= body.prompts.stops["role"] == TOOLS
            continue
        if not (at_path := body.at(name)).any():
            raise InputError(unknown("path", name, body.paths[:-1]), key)
        selected |= at_path
    return selected & body.is_content


def _sorted(blocks: Blocks, body: BodyStops, selected: Bools) -> tuple[Blocks, Ints]:
    """Returns the blocks with the selected ones in order, and where each stop came from.

    A block takes the parts of the first one that differs from it only in its order.
    """
    if not selected.any():
        return blocks.copy(), np.arange(blocks.size)
    last = np.flatnonzero(~selected | (blocks.blocks > 0))
    first = np.append(0, last[:-1] + 1)
    own = _with_tools_by_name(body, last, selected[last])
    alike = _first_alike(body, last, selected[last])[own]
    counts = (last - first + 1)[alike]
    result = blocks.take(ranges(first[alike], last[alike] + 1))
    result.piece = blocks.piece[last[own]].repeat(counts)
    # A breakpoint on the last tool stays on the last, whichever that is.
    ends = counts.cumsum() - 1
    result.marker[ends], result.messages[ends] = blocks.marker[last], blocks.messages[last]
    origin = np.minimum(ranges(first[own], first[own] + counts), last[own].repeat(counts))
    origin[ends] = last[own]
    return result, origin


def _with_tools_by_name(body: BodyStops, last: Ints, selected: Bools) -> Ints:
    """Returns the new order of the blocks that end at these stops."""
    tools = np.flatnonzero(selected & (body.prompts.stops["role"][last] == TOOLS))
    numbers, which = np.unique(body.piece[last[tools]], return_inverse=True)
    names = [tool_name(body.log.pieces[number].block.content) for number in numbers.tolist()]
    ranks = np.unique(names, return_inverse=True)[1]
    order = np.arange(len(last))
    order[tools] = tools[np.lexsort((ranks[which], body.owner[last[tools]]))]
    return order


def _first_alike(body: BodyStops, last: Ints, selected: Bools) -> Ints:
    """Returns, for each selected block, the first that is the same once both are in order."""
    chosen = np.flatnonzero(selected)
    numbers, earliest, which = np.unique(
        body.piece[last[chosen]], return_index=True, return_inverse=True
    )
    firsts: dict[Hashable, int] = {}
    by_piece = []
    for number, block in zip(numbers.tolist(), chosen[earliest].tolist(), strict=True):
        piece = body.log.pieces[number]
        content = digest(piece.block.speaker, utf8(in_order(piece.block.content)))
        by_piece.append(firsts.setdefault((piece.counter, content), block))
    alike = np.arange(len(last))
    alike[chosen] = np.array(by_piece)[which]
    return np.where(body.piece[last[alike]] == body.piece[last], np.arange(len(last)), alike)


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

    def from_first_on(selected: Bools) -> Bools:
        return sums_within(new.prompts.owners(), selected) > 0

    is_withheld = from_first_on(has_flag(was, WITHHELD)) & (stops["key"] != 0)
    stops["flags"][is_withheld] |= WITHHELD
    stops["cause"] = was["cause"]
    is_unchanged = ~from_first_on(np.diff(origin, prepend=-1) != 1)
    warm = np.flatnonzero(has_flag(was, WARM) & is_unchanged)
    stops["flags"][warm] |= WARM
    keyless = warm[stops["key"][warm] == 0]
    stops["key"][keyless] = made_up_keys(keyless)
