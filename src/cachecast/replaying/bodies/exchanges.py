"""Follows a conversation by its messages, where a timestamp keeps its prompts from being prefixes.

A turn is what stands between two replies. A request offers its last turn, and seeks the turn before
that. A turn is known by its content and by the reply before it.
"""

import numpy as np

from cachecast.cache.stops import REPEATS, has_flag
from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, Keys
from cachecast.core.roles import ASSISTANT, SYSTEM, TOOL_USE, TOOLS
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.links import Clues, Matching


def by_exchange(body: BodyStops) -> Matching:
    """Returns the matching of each request's last turn with the turn before another's last."""
    assert body.log.blocks
    roles = body.prompts.stops["role"]
    # Thinking is left out, since clients and providers drop it from earlier replies.
    stops = np.flatnonzero(body.can_be_marked & ~np.isin(roles, [TOOLS, SYSTEM]))
    rows, count = body.owner[stops], len(body.prompts.first)
    is_reply = np.isin(roles[stops], [ASSISTANT, TOOL_USE])
    age = _replies_from_here_on(rows, is_reply, count)
    content = keys.mix(np.uint64(0), body.log.blocks.words[stops].view(np.uint64))
    # What is sent only once, as most timestamps are, cannot tie two requests together.
    in_turn = ~is_reply & has_flag(body.prompts.stops, REPEATS)[stops]

    def sums(selected: Bools) -> Keys:
        by_request = np.zeros(count, np.uint64)
        np.add.at(by_request, rows[selected], content[selected])
        return by_request

    last, earlier = in_turn & (age == 0), in_turn & (age == 1)
    offered = _ends_of_turns(rows[last], content[last], sums(last))
    seeking = np.unique(rows[earlier])
    sought = Clues(seeking, sums(earlier)[seeking])
    return Matching(
        offered=offered.under(sums(is_reply & (age == 1))),
        sought=sought.under(sums(is_reply & (age == 2))),
    )


def _replies_from_here_on(rows: Ints, is_reply: Bools, count: int) -> Ints:
    """Returns, for each stop, how many of its request's replies end at it or after it."""
    ends_reply = is_reply & (~np.roll(is_reply, -1) | (np.diff(rows, append=-1) != 0))
    through_request = np.bincount(rows[ends_reply], minlength=count).cumsum()
    return np.asarray(through_request[rows] - ends_reply.cumsum() + ends_reply)


def _ends_of_turns(rows: Ints, content: Keys, wholes: Keys) -> Clues:
    """Returns the sum of each turn's parts up to any of them, and from any of them on.

    A client may put text before or after a turn, and leave that out when it sends the turn again.
    """
    up_to = content.cumsum() - (wholes.cumsum() - wholes)[rows]
    from_on = wholes[rows] - up_to + content
    return Clues(rows.repeat(2), np.column_stack([up_to, from_on]).ravel())
