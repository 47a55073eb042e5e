"""Finds what a conversation has left on the machine that its next call reaches.

A source gives a history only the stops that it can know to matter: its breakpoints and the call
just before. Where that call went to another machine, or its write is not readable yet, the entry to
read is an older one. Which one depends on the routing, so its stop is added here, after it.

A cache of whole units stores a history that more text follows only when the next call sends it
again, so there the entry to read is older by one more call.
"""

from typing import Any, NamedTuple

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.kinds import kind_of
from cachecast.cache.stops import MOST_BLOCKS, NO_SLOT, STOP, Prompts
from cachecast.client.batch import Batch
from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Array, Floats, Ints, Keys
from cachecast.core.compiled import inline, kernel
from cachecast.core.roles import FRAMING, USER
from cachecast.core.table import GrowingTable, Table, claim, find, has_room
from cachecast.providers.rules import Rules

# A visit is a call on one machine. The table also has a counter for each lineage and machine: a
# record of this type that uses only `key`, `expiry` and `visits`.
_VISIT = np.dtype(
    [
        ("key", "u8"),
        ("expiry", "f8"),
        ("prefix", "u8"),  # the key of the entry that it stored
        ("soonest", "f8"),  # when that entry is readable, if the call read all its prompt
        ("latest", "f8"),  # ... and if it read nothing
        ("tokens", "i4"),
        ("blocks", "i4"),
        ("calls", "i4"),
        ("visits", "i4"),
        ("needs_second", "?"),  # its entry is stored only by the next visit
    ],
    align=True,
)
# The most stops that are added to a prompt. More than two are needed only with prefill, whose
# length is not known beforehand.
_MOST_ADDED = 8
_INHERITED = flag.SENT | flag.STORED | flag.ELSEWHERE | flag.REPLACED | flag.WITHHELD
_mix = inline(keys.mix)


class _Calls(NamedTuple):
    """What the kernel needs of a batch: columns as in `Outgoing`, and then the model's rules."""

    time: Floats
    ready_after: Floats
    prefill: Floats
    machine: Ints
    lineage: Keys
    stop: Ints
    tokens: Ints
    blocks: Ints
    calls: Ints
    needs_mark: bool
    whole_units: bool
    remembered: float
    """Seconds for which a visit is kept."""


class _Prompt(NamedTuple):
    """One prompt, after which there is room for the stops that are added."""

    stops: Array
    first: int
    end: int


class _Position(NamedTuple):
    """A place in a prompt: its stop, and how far the lineage has come there."""

    stop: int
    tokens: int
    blocks: int
    calls: int


class Visits:
    """Remembers the calls that each lineage has made on each machine of one model."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._visits = GrowingTable(_VISIT)

    def with_earlier_calls(self, batch: Batch) -> Batch:
        """Returns the routed batch with a stop for each earlier call that may be read."""
        requests, prompts = batch.requests, batch.prompts
        calls = _Calls(
            time=requests.time,
            ready_after=requests.ready_after,
            prefill=requests.prefill,
            machine=requests.machine,
            lineage=requests.lineage,
            stop=requests.history_stop,
            tokens=requests.history_tokens,
            blocks=requests.history_blocks,
            calls=requests.history_calls,
            needs_mark=self._rules.has_breakpoints,
            whole_units=self._rules.stores_whole_units,
            # An entry is read, and so refreshed, until a later one is readable.
            remembered=2.0 * (max(self._rules.lifetimes) + self._rules.grace),
        )
        most_stops = int((prompts.end - prompts.first).sum()) + _MOST_ADDED * requests.size
        stops = np.empty(most_stops, STOP)
        bounds = np.zeros(requests.size + 1, np.int64)
        self._visits.run(
            lambda table, at: _extend(table, calls, prompts, stops, bounds, at), requests.time
        )
        extended = Prompts(bounds[:-1], bounds[1:], stops[: bounds[-1]])
        kind_of(self._rules).flag_lookups(extended)
        return batch.with_prompts(extended)


@kernel
def _extend(
    table: Table, calls: _Calls, prompts: Prompts, stops: Array, bounds: Ints, start: int
) -> int:
    """Copies each prompt into `stops`, adds the stops of earlier visits, and notes this visit.

    Prompt i then ends at `bounds[i + 1]`. Returns the first request for which the table had no
    room.
    """
    for i in range(start, len(calls.time)):
        if not has_room(table, 2):
            return i
        first = bounds[i]
        count = prompts.end[i] - prompts.first[i]
        for offset in range(count):
            stops[first + offset] = prompts.stops[prompts.first[i] + offset]
        added = 0
        if calls.lineage[i] != 0:
            counter_key = _mix(calls.lineage[i], np.uint64(calls.machine[i]))
            counter = claim(table, counter_key, calls.time[i])
            prompt = _Prompt(stops, first, first + count)
            history = _Position(calls.stop[i], calls.tokens[i], calls.blocks[i], calls.calls[i])
            added = _add_visits(table, counter, calls.time[i], prompt, history)
            _note_visit(table, counter, calls, i, prompt, history, added)
        bounds[i + 1] = first + count + added
    return len(calls.time)


@inline
def _add_visits(table: Table, counter: Any, now: float, prompt: _Prompt, history: _Position) -> int:
    """Adds stops for earlier visits to the prompt, newest first, and returns how many.

    It adds the newest visit and those that may be readable, and ends at one that surely is.
    """
    now += INSTANT
    added = 0
    was_sent_again = False
    for number in range(counter["visits"] - 1, -1, -1):
        visit = find(table, _mix(counter["key"], np.uint64(number)))
        if visit["expiry"] <= now:
            break
        is_readable = visit["latest"] <= now
        may_be_readable = visit["soonest"] <= now and added < _MOST_ADDED - 1
        is_newest = number == counter["visits"] - 1
        if is_readable or may_be_readable or is_newest:
            added += _insert(visit, prompt, history, added)
        # An entry that needs a second sending exists only if the visit after it is readable too.
        if is_readable and (was_sent_again or not visit["needs_second"]):
            break
        was_sent_again = is_readable
    return added


@inline
def _insert(visit: Any, prompt: _Prompt, history: _Position, added_before: int) -> int:
    """Inserts a stop for the visit into the prompt, and returns the number inserted.

    That is 0 if the prompt has this stop already, or if the visit is longer than the history.
    """
    stops, first = prompt.stops, prompt.first
    at = first + history.stop + added_before
    end = prompt.end + added_before
    if visit["tokens"] > stops[at]["tokens"] or _has_key(stops, first, end, visit["prefix"]):
        return 0
    # How far the visit lies before the stop at `at`.
    blocks = history.blocks - visit["blocks"]
    messages = history.calls - visit["calls"]
    while at > first and _comes_after(stops[at - 1], visit, messages > stops[at]["messages"]):
        blocks -= stops[at]["blocks"]
        messages -= stops[at]["messages"]
        at -= 1
    for index in range(end, at, -1):
        stops[index] = stops[index - 1]
    # The stop that was at `at` is split in two, which share its blocks and messages.
    added, following = stops[at], stops[at + 1]
    following["blocks"] = min(max(blocks, 0), MOST_BLOCKS)
    following["messages"] = min(max(messages, 1), MOST_BLOCKS)
    added["blocks"] = max(np.int64(added["blocks"]) - blocks, 0)
    added["messages"] = max(np.int64(added["messages"]) - messages, 1)
    added["key"] = visit["prefix"]
    added["tokens"] = visit["tokens"]
    added["slot"] = NO_SLOT
    added["mark"] = 0
    added["role"] = USER
    added["flags"] = flag.REPEATS | (following["flags"] & _INHERITED)
    if following["flags"] & flag.ESTIMATED and at > first:
        # The visit reaches into the share that is expected to be lost, and is read up to there.
        added["tokens"] = stops[at - 1]["tokens"]
        added["flags"] = flag.REPEATS | flag.SENT | flag.STORED
    return 1


@inline
def _has_key(stops: Array, first: int, end: int, key: Any) -> bool:
    found = False
    for index in range(first, end):
        found |= stops[index]["key"] == key
    return found


@inline
def _comes_after(stop: Any, visit: Any, is_a_later_call: bool) -> bool:
    """Returns whether the stop lies later in the prompt than the visit's entry.

    A call may add no tokens, so `is_a_later_call` settles a tie.
    """
    if stop["tokens"] == visit["tokens"]:
        return is_a_later_call
    return bool(stop["tokens"] > visit["tokens"])


@inline
def _note_visit(
    table: Table,
    counter: Any,
    calls: _Calls,
    i: int,
    prompt: _Prompt,
    history: _Position,
    added: int,
) -> None:
    """Records a visit for the longest part of the history that call i stores, if it stores any."""
    stops = prompt.stops
    at = prompt.first + history.stop + added
    tokens, blocks, call_count = history.tokens, history.blocks, history.calls
    # Where only breakpoints are stored, go back to the nearest one.
    while calls.needs_mark and not stops[at]["mark"]:
        if at == prompt.first:
            return
        blocks -= stops[at]["blocks"]
        call_count -= stops[at]["messages"]
        at -= 1
        tokens = stops[at]["tokens"]
    counter["expiry"] = calls.time[i] + calls.remembered
    visit = claim(table, _mix(counter["key"], np.uint64(counter["visits"])), calls.time[i])
    counter["visits"] += 1
    visit["expiry"] = counter["expiry"]
    visit["prefix"] = stops[at]["key"]
    visit["soonest"] = calls.time[i] + calls.ready_after[i]
    last = prompt.end + added - 1
    visit["latest"] = visit["soonest"] + stops[last]["tokens"] * calls.prefill[i]
    visit["needs_second"] = calls.whole_units and at < last and stops[at + 1]["role"] != FRAMING
    visit["tokens"] = tokens
    visit["blocks"] = blocks
    visit["calls"] = call_count
