"""Draws conversations, once, as columns. Whoever plays a script only decides its times."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Floats, Ints, owners, positions, starts
from cachecast.traffic.conversations import growth
from cachecast.traffic.conversations.dialogue import Subagent, Thread, Tools
from cachecast.traffic.history import History
from cachecast.traffic.port import Port
from cachecast.traffic.requests import Requests


class SubagentScripts(NamedTuple):
    """The conversations of one type of sub-agent."""

    script: "Script"
    parents: Ints
    """For each conversation, the row of the parent's call that waits for it, in rising order."""


@dataclass
class Script:
    """The calls of some conversations, those of each conversation one after another."""

    port: Port
    requests: Requests
    pauses: Floats
    """Before each call, from the end of the last reply."""
    bounds: Ints
    """Conversation i has the rows from bounds[i] up to bounds[i + 1]."""
    subagents: list[SubagentScripts] = field(default_factory=list)


class _Turns(NamedTuple):
    """The turns of some conversations."""

    per_conversation: Ints
    """How many turns each conversation has. All other fields have a value for each turn."""
    conversation: Ints
    calls: Ints
    """How many calls each turn has."""
    first_call: Ints
    delegates: Ints
    """1 if the turn starts sub-agents, and so has a second call that reads their replies."""
    spawned: dict[str, Ints]
    """For each type of sub-agent, how many each turn starts."""


def write_script(port: Port, thread: Thread, members: Ints) -> Script:
    """Returns a script with a new conversation for each row of `members`, and its sub-agents.

    A row of `members` holds the conversation's member of each population, such as its tenant.
    """
    count_conversations(port, thread, -len(members))  # their calls are counted as they are drawn
    return _write_thread(port, thread, members)


def count_conversations(port: Port, thread: Thread, conversations: float) -> None:
    """Counts the mean calls of so many conversations and their sub-agents as a surplus."""
    port.count_surplus(conversations * thread.mean_calls)
    for name, child in thread.children.items():
        count_conversations(port.subagents[name], child, conversations * thread.mean_spawned(child))


def _write_thread(port: Port, thread: Thread, members: Ints) -> Script:
    turns = _draw_turns(port, thread, len(members))
    script = _draw_calls(port, thread, turns, members)
    port.count_surplus(script.requests.size)
    # What each call adds to the history, besides the reply before it.
    added = np.zeros(script.requests.size, np.int64)
    blocks = np.zeros(script.requests.size, np.int64)
    history = port.context.history
    if history:
        added[turns.first_call] = port.tokens(history.adds, "adds", len(turns.calls))
        blocks[:] = history.blocks
    if thread.tools:
        _draw_tool_steps(script, thread.tools, turns, added, blocks)
    for name, counts in turns.spawned.items():
        # A turn's second call waits for its sub-agents, and adds their last replies to the history.
        parents = np.repeat(turns.first_call + 1, counts)
        inherited = members[np.repeat(turns.conversation, counts)]
        child = _write_thread(port.subagents[name], thread.children[name], inherited)
        last_replies = child.requests.output[child.bounds[1:] - 1]
        np.add.at(added, parents, last_replies)
        script.subagents.append(SubagentScripts(child, parents))
    if history:
        _add_history(script, history, added, blocks)
    return script


def _draw_turns(port: Port, thread: Thread, conversations: int) -> _Turns:
    """Returns the turns of so many conversations, with how many calls and sub-agents each has."""
    per_conversation = port.calls(thread.turn_count, "turns", conversations)
    count = int(per_conversation.sum())
    spawned = {name: _spawned(port, name, child, count) for name, child in thread.children.items()}
    delegates = np.zeros(count, np.int64)
    for counts in spawned.values():
        delegates |= counts > 0
    calls = 1 + delegates
    if thread.tools:
        calls += port.calls(thread.tools.steps, "steps", count)
    return _Turns(
        per_conversation=per_conversation,
        conversation=owners(per_conversation),
        calls=calls,
        first_call=starts(calls),
        delegates=delegates,
        spawned=spawned,
    )


def _spawned(port: Port, name: str, child: Subagent, turns: int) -> Ints:
    """Returns how many sub-agents of this type each of so many turns starts."""
    counts = port.draw(child.count, f"subagents/{name}/count", turns)
    if child.chance in (0, 1):  # a needless draw would make the run count as random
        return counts * int(child.chance)
    return np.where(port.happens(child.chance, f"subagents/{name}", turns), counts, 0)


def _draw_calls(port: Port, thread: Thread, turns: _Turns, members: Ints) -> Script:
    """Returns a script of the turns' calls, still without tool steps, sub-agents or history.

    Every call has its row and its reply already, but the only pauses are those between turns.
    """
    turn = owners(turns.calls)
    conversation = turns.conversation.take(turn)
    turn_number = positions(turns.per_conversation)
    bounds = np.append(turns.first_call[starts(turns.per_conversation)], len(conversation))

    requests = port.replies(len(conversation))
    requests.conversation = conversation + port.number_conversations(len(members))
    requests.turn = turn_number.take(turn)
    if port.context.populations:
        requests.members = members.take(conversation, axis=0)
    if len(port.context.model_shares) > 1:
        requests.model = _draw_models(port, turns, bounds)

    pauses = np.zeros(len(conversation))
    thinks = port.draw(thread.think, "think", len(turn_number))
    pauses[turns.first_call] = thinks
    pauses[bounds[:-1]] = 0
    return Script(port, requests, pauses, bounds)


def _draw_models(port: Port, turns: _Turns, bounds: Ints) -> Ints:
    """Returns each call's model, which is drawn once for each turn, conversation or call."""
    match port.context.models_drawn_per:
        case "turn":
            return np.repeat(port.models(len(turns.calls)), turns.calls)
        case "conversation":
            return np.repeat(port.models(len(bounds) - 1), np.diff(bounds))
    return port.models(bounds[-1])


def _draw_tool_steps(
    script: Script, tools: Tools, turns: _Turns, added: Ints, blocks: Ints
) -> None:
    """Draws the tool steps' pauses and replies into `script`, and fills in `added` and `blocks`.

    A tool step is a call that sends a tool's result.
    """
    port = script.port
    # The steps follow the turn's first call, and the call that reads its sub-agents if it has one.
    steps = _calls_but(script, turns.first_call, turns.first_call + turns.delegates)
    script.pauses[steps] = port.draw(tools.gap, "gap", len(steps))
    added[steps] = port.tokens(tools.result, "result", len(steps))
    blocks[steps] = tools.blocks
    if tools.output_tokens:
        # Every reply in a turn but the last calls a tool.
        calls_a_tool = _calls_but(script, turns.first_call + turns.calls - 1)
        outputs = port.tokens(tools.output_tokens, "tool_output", len(calls_a_tool))
        script.requests.output[calls_a_tool] = outputs


def _calls_but(script: Script, *left_out: Ints) -> Ints:
    """Returns the rows of the script's calls, without these rows."""
    is_wanted = np.ones(script.requests.size, np.bool_)
    for rows in left_out:
        is_wanted[rows] = False
    return np.flatnonzero(is_wanted)


def _add_history(script: Script, history: History, added: Ints, blocks: Ints) -> None:
    """Gives each call its history, and inserts the calls that write summaries."""
    is_cold = script.pauses >= history.lifetime
    calls = growth.Calls(script.bounds, added, blocks, script.requests.output, is_cold)
    grown = growth.grow(calls, history, script.port.context.token_scale)
    summaries = np.flatnonzero(grown.is_summary)
    if len(summaries):
        _insert_summaries(script, summaries, grown.states[summaries, growth.REPLY])
    requests = script.requests
    requests.calls = growth.calls_that_matter(grown.states, history)
    requests.epoch, requests.kept = grown.epoch, grown.kept
    requests.final = np.zeros(requests.size, np.bool_)
    requests.final[script.bounds[1:] - 1] = True


def _insert_summaries(script: Script, summaries: Ints, outputs: Ints) -> None:
    """Inserts into `script` the calls that write summaries, with replies of `outputs` tokens.

    `summaries` are the rows that they will have once all are inserted. Each is a copy of the call
    that it comes before, and takes over that call's pause.
    """
    copied_rows = summaries - np.arange(len(summaries))

    def moved(rows: Ints) -> Ints:
        """Returns where these calls will be, or else the summaries that come before them."""
        return rows + copied_rows.searchsorted(rows)

    rows = np.insert(np.arange(script.requests.size), copied_rows, copied_rows)
    script.requests = script.requests.take(rows)
    script.requests.output[summaries] = outputs
    script.pauses = script.pauses.take(rows)
    script.pauses[summaries + 1] = 0
    script.bounds = moved(script.bounds)
    script.subagents = [each._replace(parents=moved(each.parents)) for each in script.subagents]
