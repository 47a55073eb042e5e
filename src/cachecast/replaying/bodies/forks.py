"""The stops at which a request goes another way than others with the same prefix, and how."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import NO_SLOT
from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, previous_alike, sums_within
from cachecast.core.roles import ASSISTANT
from cachecast.prompts.index import NO_PIECE
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.wire.block import Block
from cachecast.wire.first_change import FirstChange, first_change

# So many forks at one path are compared with their neighbours. Others take the commonest kind.
_MOST_COMPARED = 200
# The APIs' own keys within a block. Below any other, or below the second group, are users' names.
_API_KEYS = re.compile(
    r"(?:\[\d+\]|\.(?:text|content|source|data|url|description|name|function|type|title|context"
    r"|thinking|signature|id|tool_use_id|call_id|toolSpec|toolUse|toolResult|functionCall"
    r"|functionResponse|image_url|summary)\b)*"
    r"(?:\.(?:input|input_schema|inputSchema|parameters|arguments|args|response|output)\b)?"
)
# Blocks of up to so many tokens, such as "Go on", recur in unrelated requests.
_ALIKE_BY_CHANCE = 8
_NONE = -1


class Forks(NamedTuple):
    """The forks of a log, in the order in which they are first taken."""

    stops: Ints
    """The first stop of each."""
    changes: list[FirstChange]
    of_stop: Ints
    """For every stop, the number of its fork, or -1."""


def forks_in(body: BodyStops) -> Forks:
    """Returns the forks, each with how it differs from a request that it could have read."""
    model = body.counter_numbers[body.owner].view(np.uint64)
    slots = body.prompts.stops["slot"].astype(np.int64)
    prefixes = keys.mix(model, slots.view(np.uint64))
    _, first_uses, which = np.unique(prefixes, return_index=True, return_inverse=True)
    is_new = np.zeros(len(slots), np.bool_)
    is_new[first_uses] = body.piece[first_uses] != NO_PIECE
    new = np.flatnonzero(is_new)

    before = np.roll(slots, 1)
    before[body.prompts.first] = NO_SLOT
    neighbours = _neighbours(new, keys.mix(model[new], before[new].view(np.uint64)))
    sent_otherwise = _sent_otherwise(body, is_new)
    forks = np.array(sorted(neighbours.keys() | sent_otherwise.keys()), np.int64)
    fork_of_prefix = np.full(len(first_uses), _NONE)
    fork_of_prefix[which[forks]] = np.arange(len(forks))
    changes = _changes(body, forks, neighbours, sent_otherwise)
    return Forks(forks, changes, fork_of_prefix[which])


def _neighbours(new: Ints, parents: Ints) -> dict[int, int]:
    """Returns, for each new stop whose parent has others, the one before it, or else the next."""
    neighbours = previous_alike(parents)
    later = np.flatnonzero(neighbours != _NONE)
    eldest = later[neighbours[neighbours[later]] == _NONE]
    neighbours[neighbours[eldest]] = eldest
    is_fork = neighbours != _NONE
    return dict(zip(new[is_fork].tolist(), new[neighbours[is_fork]].tolist(), strict=True))


def _sent_otherwise(body: BodyStops, is_new: Bools) -> dict[int, int]:
    """Returns where a request's first new stop was last sent, if that says more than a neighbour.

    It does if the settings were others then, or if it came after a reply and now comes earlier.
    Either loses each conversation's history, where a neighbour is another conversation.
    """
    blocks, owner = body.log.blocks, body.owner
    assert blocks
    first_new = body.first_of_each(is_new & body.is_content)
    earlier = previous_alike(blocks.id)[first_new]
    is_setting = ~body.is_content & (body.piece != NO_PIECE)
    settings = np.add.reduceat(blocks.id * is_setting, body.prompts.first)
    replies_before = sums_within(owner, blocks.role == ASSISTANT)
    is_telling = settings[owner[earlier]] != settings[owner[first_new]]
    is_telling |= replies_before[earlier] > replies_before[first_new]
    is_telling &= (earlier != _NONE) & (body.own_tokens[first_new] > _ALIKE_BY_CHANCE)
    return dict(zip(first_new[is_telling].tolist(), earlier[is_telling].tolist(), strict=True))


def _changes(
    body: BodyStops, forks: Ints, neighbours: dict[int, int], sent_otherwise: dict[int, int]
) -> list[FirstChange]:
    """Returns how each fork differs."""
    following = {neighbour: fork for fork, neighbour in neighbours.items() if fork > neighbour}

    def change_at(fork: int) -> FirstChange:
        if fork in sent_otherwise:
            pair = (body.blocks_around(stop) for stop in (sent_otherwise[fork], fork))
            return _shown(*([*before, *rest] for before, rest in pair))
        change = _change(body, fork, neighbours[fork])
        # The first timestamp shows as one only beside the second.
        if change.kind == "text" and following.get(fork, neighbours[fork]) != neighbours[fork]:
            later = _change(body, fork, following[fork])
            return later if later.kind in ("timestamp", "id") else change
        return change

    compared: defaultdict[tuple[str, bool], list[FirstChange]] = defaultdict(list)
    commonest: dict[tuple[str, bool], FirstChange] = {}
    changes = []
    for fork in forks.tolist():
        place = body.block(fork).path, fork in sent_otherwise
        alike = compared[place]
        if len(alike) < _MOST_COMPARED:
            alike.append(change_at(fork))
            changes.append(alike[-1])
            continue
        if place not in commonest:
            ((kind, _),) = Counter(change.kind for change in alike).most_common(1)
            commonest[place] = next(change for change in alike if change.kind == kind)
        changes.append(commonest[place])
    return changes


def _change(body: BodyStops, one: int, other: int) -> FirstChange:
    """Returns how two requests differ from these stops on, which follow the same prefix."""
    earlier, later = sorted((one, other))
    alike, rest = body.blocks_around(later)
    return _shown([*alike, *body.blocks_around(earlier)[1]], [*alike, *rest])


def _shown(first: list[Block], second: list[Block]) -> FirstChange:
    """Returns the first change, with a path that ends before any name of the user's."""
    change = first_change(first, second)
    block = second[min(change.block, len(second) - 1)]
    if change.path is None:  # blocks that were sorted or moved may differ only by that
        return FirstChange("text", change.block, block.path)
    within = change.path.removeprefix(block.path)
    if within == change.path or not (known := _API_KEYS.match(within)):
        return change
    return change._replace(path=block.path + known[0])
