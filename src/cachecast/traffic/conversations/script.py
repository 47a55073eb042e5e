"""Draws conversations, once, as columns. Whoever plays a script only decides its times."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Columns, Floats, Ints, places, starts, take
from cachecast.core.compiled import kernel
from cachecast.traffic.conversations import growth
from cachecast.traffic.conversations.dialogue import Thread
from cachecast.traffic.port import Port


class Brood(NamedTuple):
    """The sub-agents of one type."""

    script: "Script"
    parents: Ints
    """For each, the row of the call that waits for it. They rise."""


@dataclass
class Script:
    port: Port
    calls: Columns
    """A conversation's calls are consecutive. Each has the pause before it."""
    bounds: Ints
    """Conversation i has the rows from bounds[i] up to bounds[i + 1]."""
    broods: list[Brood] = field(default_factory=list)


def write_script(port: Port, thread: Thread, members: Columns, count: int) -> Script:
    """`members` are the conversations' tenants and the like."""
    turns = port.draw(thread.turn_count, "turns", count)
    total = int(turns.sum())
    spawned = {name: _spawned(port, thread, name, total) for name in thread.children}
    delegates = sum(spawned.values(), np.zeros(total, np.int64)) > 0
    sizes = 1 + delegates + (port.draw(thread.tools.steps, "steps", total) if thread.tools else 0)
    openings, rows = starts(sizes), int(sizes.sum())
    conversation = np.repeat(np.arange(count), turns)
    owner, turn = np.repeat(conversation, sizes), places(turns)

    calls = port.replies(rows) | take(members, owner)
    calls |= {"conversation": owner + port.number(count), "turn": np.repeat(turn, sizes)}
    calls |= _models(
        port, {"turn": sizes, "conversation": np.bincount(owner, minlength=count)}, rows
    )
    calls["pause"] = np.zeros(rows)
    calls["pause"][openings] = port.draw(thread.think, "think", total) * (turn > 0)
    added, blocks = np.zeros((2, rows), np.int64)
    if history := port.context.history:
        added[openings] = port.context.scaled(port.draw(history.adds, "adds", total))
        blocks[:] = history.blocks
    if tools := thread.tools:
        is_step = np.flatnonzero(places(sizes) > np.repeat(delegates, sizes))
        calls["pause"][is_step] = port.draw(tools.gap, "gap", len(is_step))
        added[is_step] = port.context.scaled(port.draw(tools.result, "result", len(is_step)))
        blocks[is_step] = tools.blocks
        if tools.output_tokens:
            asking = np.flatnonzero(places(sizes) < np.repeat(sizes - 1, sizes))
            drawn = port.draw(tools.output_tokens, "tool_output", len(asking))
            calls["output"][asking] = port.context.scaled(drawn)

    broods = []
    for name, numbers in spawned.items():
        parents = np.repeat(openings + 1, numbers)
        inherited = take(members, np.repeat(conversation, numbers))
        child = write_script(port.children[name], thread.children[name], inherited, len(parents))
        np.add.at(added, parents, child.calls["output"][child.bounds[1:] - 1])
        broods.append(Brood(child, parents))

    bounds = np.append(openings[starts(turns)], rows)
    if history:
        calls, moved = growth.grown(calls, bounds, added, blocks, history)
        bounds, broods = moved[bounds], [b._replace(parents=moved[b.parents]) for b in broods]
    return Script(port, calls, bounds, broods)


def _spawned(port: Port, thread: Thread, name: str, turns: int) -> Ints:
    child = thread.children[name]
    counts = port.draw(child.count, f"subagents/{name}/count", turns)
    if child.chance in (0, 1):
        return counts * int(child.chance)
    return np.asarray(counts * (port.rng(f"subagents/{name}").random(turns) < child.chance))


def _models(port: Port, sizes: dict[str, Ints], rows: int) -> Columns:
    runs = sizes.get(port.context.lanes_per)
    if runs is None:
        return port.lanes(rows)
    return {name: np.repeat(lanes, runs) for name, lanes in port.lanes(len(runs)).items()}


class Schedule(NamedTuple):
    """A script's times when nothing holds a call up, from each conversation's start."""

    offsets: Floats
    lengths: Floats
    broods: list["Schedule"]
    pauses: Floats


def schedule(script: Script) -> Schedule:
    broods = [schedule(brood.script) for brood in script.broods]
    pauses = script.calls["pause"].copy()
    for brood, own in zip(script.broods, broods, strict=True):
        np.maximum.at(pauses, brood.parents, own.lengths)
    offsets, lengths = np.empty(len(pauses)), np.empty(len(script.bounds) - 1)
    _add_up(script.bounds, pauses, script.port.reply_seconds(script.calls), offsets, lengths)
    return Schedule(offsets, lengths, broods, pauses)


@kernel
def _add_up(
    bounds: Ints, pauses: Floats, replies: Floats, offsets: Floats, lengths: Floats
) -> None:
    for conversation in range(len(lengths)):
        clock = 0.0
        for row in range(bounds[conversation], bounds[conversation + 1]):
            offsets[row] = clock + pauses[row]
            clock = offsets[row] + replies[row]
        lengths[conversation] = clock
