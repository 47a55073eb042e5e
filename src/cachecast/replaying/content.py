"""Finds the conversations in a log of content, which names none.

A request continues the latest earlier one whose whole prompt is a proper prefix of its own, among
those that nothing has continued yet.
"""

from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import Prompts
from cachecast.core import keys
from cachecast.core.arrays import Array, Ints
from cachecast.core.compiled import kernel
from cachecast.core.roles import FRAMING
from cachecast.replaying.threads import NONE

# Blocks that come later than this are taken together.
_MOST_POSITIONS = 63


class Links(NamedTuple):
    """For each request, two rows, or NONE."""

    parent: Ints
    """The request that it continues."""
    opener: Ints
    """The request that began its conversation."""


def links_of(prompts: Prompts, slots: int, last: Ints) -> Links:
    """Returns the links among these prompts, whose prefixes have so many slots.

    `last` has, for each prompt, the index of its last stop that a later prompt could send again.
    """
    count = len(prompts.first)
    links = Links(parent=np.full(count, NONE), opener=np.full(count, NONE))
    newest, older = np.full(slots, NONE), np.full(count, NONE)
    _link(prompts.stops, prompts.first, last, newest, older, links)
    return links


@kernel
def _link(stops: Array, first: Ints, last: Ints, newest: Ints, older: Ints, links: Links) -> None:
    """Fills in `links`, one request after another.

    Requests with the same prompt wait in a stack to be continued. `newest` has the top of the stack
    for each slot, and `older` has the request below each request.
    """
    for i in range(len(first)):
        parent = NONE
        for index in range(first[i], last[i]):
            if stops[index]["key"] != 0:
                parent = max(parent, newest[stops[index]["slot"]])
        if parent != NONE:
            newest[stops[last[parent]]["slot"]] = older[parent]  # the parent leaves its stack
            if links.opener[parent] == NONE:
                links.opener[parent] = parent
            links.parent[i] = parent
            links.opener[i] = links.opener[parent]
        whole = stops[last[i]]
        if whole["key"] != 0:  # the prompt is sent again, so this request joins a stack
            older[i] = newest[whole["slot"]]
            newest[whole["slot"]] = i


def name_pinged_prefixes(prompts: Prompts, openers: Ints) -> None:
    """Gives keys to the prefixes that the log never sends again, but that a ping would.

    A client cannot know that a conversation has ended, or that a tenant will not come back. So it
    pings all of a conversation, and of any other request the blocks up to where most prefixes
    recur. The stops must lie end to end.
    """
    stops = prompts.stops
    owners = prompts.owners()
    in_conversation = openers[owners] != NONE
    is_block = stops["role"] != FRAMING
    before = stops["blocks"].cumsum(dtype=np.int64) - stops["blocks"]
    positions = np.minimum(before - before[prompts.first][owners], _MOST_POSITIONS)
    is_lone_block = is_block & ~in_conversation
    sent = np.bincount(positions[is_lone_block], minlength=positions.max() + 1)
    recurring = np.bincount(positions[is_lone_block & (stops["key"] != 0)], minlength=len(sent))
    mostly_recurs = 2 * recurring >= np.maximum(sent, 1)
    unnamed = is_block & (stops["key"] == 0) & (in_conversation | mostly_recurs[positions])
    stops["key"][unnamed] = made_up_keys(np.flatnonzero(unnamed))


def made_up_keys(indices: Ints) -> Array:
    """Returns a key for each of these stops that no other stop has."""
    return np.asarray(keys.mix(np.uint64(0), ~indices.astype(np.uint64)))
