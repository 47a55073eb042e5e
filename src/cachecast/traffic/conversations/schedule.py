"""Gives a script all its times at once, which can be done where nothing holds a call up."""

from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Floats, Ints
from cachecast.core.compiled import kernel
from cachecast.traffic.conversations.script import Script


class _Schedule(NamedTuple):
    """A script's times, from each conversation's start."""

    offsets: Floats
    """When each call is sent."""
    pauses: Floats
    """Before each call, with any wait for its sub-agents."""
    lengths: Floats
    """Of each conversation."""
    subagents: list["_Schedule"]


def send_on_time(script: Script, begins: Floats) -> float:
    """Hands over the conversations that begin at these times, and returns when the last ends."""
    schedule = _schedule(script)
    _send(script, schedule, begins)
    return float((begins + schedule.lengths).max(initial=0))


def _send(script: Script, schedule: _Schedule, begins: Floats) -> None:
    """Sets the times of the script's calls and of its sub-agents', and hands them all over."""
    requests = script.requests
    requests.time = begins.repeat(script.bounds[1:] - script.bounds[:-1]) + schedule.offsets
    script.port.hand_over(requests)
    for (child, parents), child_schedule in zip(script.subagents, schedule.subagents, strict=True):
        # Sub-agents begin as the pause begins before the call that waits for them.
        child_begins = requests.time[parents] - schedule.pauses[parents]
        _send(child, child_schedule, child_begins)


def _schedule(script: Script) -> _Schedule:
    """Returns the times of the script's calls and of its sub-agents'."""
    pauses = script.pauses.copy()
    subagents = []
    for child, parents in script.subagents:
        subagents.append(_schedule(child))
        # A call waits for the slowest of its sub-agents.
        np.maximum.at(pauses, parents, subagents[-1].lengths)
    offsets = np.empty(len(pauses))
    lengths = np.empty(len(script.bounds) - 1)
    replies = script.port.context.reply_seconds(script.requests)
    _add_up(script.bounds, pauses, replies, offsets, lengths)
    return _Schedule(offsets, pauses, lengths, subagents)


@kernel
def _add_up(
    bounds: Ints, pauses: Floats, replies: Floats, offsets: Floats, lengths: Floats
) -> None:
    """Fills in `offsets` and `lengths`, by adding up each conversation's pauses and replies."""
    for conversation in range(len(lengths)):
        clock = 0.0
        for row in range(bounds[conversation], bounds[conversation + 1]):
            offsets[row] = clock + pauses[row]
            clock = offsets[row] + replies[row]
        lengths[conversation] = clock
