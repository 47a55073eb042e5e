"""Which logged request continues which."""

from typing import NamedTuple

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Bools, Floats, Ints, Keys, previous_alike, sums_within
from cachecast.core.columns import Columns
from cachecast.logs.rows import LoggedRequests

NONE = -1
"""In place of a row."""
# Where a log does not mark human turns, a pause this long is taken for one.
_HUMAN_PAUSE = 30.0
# The usual time to the first token. A next request that comes sooner shows that it was less.
_USUAL_FIRST_TOKEN = 1.0


class Threads(Columns):
    """For each request, its place in its conversation. The first five columns are rows, or NONE.

    Threads that share an id in the log are each a conversation here.
    """

    first_with_id: Ints
    """The first request of its conversation as the log has it, with all its threads."""
    opener: Ints
    """The first request of its conversation."""
    previous: Ints
    """The request before it in its conversation."""
    parent: Ints
    """The request whose prompt it continues, which after a rewind is an earlier one."""
    before: Ints
    """The request whose entry it could read: its conversation's last on the same model."""
    is_human: Bools
    turn: Ints

    @property
    def in_conversation(self) -> Bools:
        """Returns which requests are part of any conversation."""
        return self.opener > NONE


class Strands(NamedTuple):
    """What each request belongs to, before it is linked to others. A key of 0 stands for none."""

    conversation_keys: Keys
    thread_keys: Keys
    rewound_to: Ints
    """The earlier row that a row of usage has gone back to, or NONE."""


class Conversations(NamedTuple):
    """Each request's conversation and turn, as generated requests are labelled with them."""

    number: Ints
    """In the order in which they begin. A request outside any has a negative one of its own."""
    turn: Ints


def threads_of(requests: LoggedRequests, strands: Strands, time: Floats) -> Threads:
    """Links the requests that have one thread key, and by their parents where the log names those.

    A request whose key is 0 is in no conversation.
    """
    conversation_keys, thread_keys, rewound_to = strands
    in_thread = thread_keys != 0
    opener = first_with_key(thread_keys)
    previous = np.where(in_thread, previous_alike(opener), NONE)
    on_same_model = previous
    if requests.model.any():
        alike = previous_alike(keys.mix(thread_keys, requests.model.view(np.uint64)))
        on_same_model = np.where(in_thread, alike, NONE)

    # An agent's log names each parent. In any other, a request continues the one before,
    # unless its read shows a rewind.
    named = _named_parents(requests)
    inferred = np.where(rewound_to == NONE, previous, rewound_to)
    parent = np.where(requests.is_from_agent, named, inferred)
    # A conversation's first request to a model can read only what a named parent left there.
    shares_model = requests.model[named] == requests.model
    before = np.where((on_same_model == NONE) & shares_model, named, on_same_model)

    has_paused = (previous == NONE) | (time - time[previous] >= _HUMAN_PAUSE)
    is_human = np.where(requests.is_from_agent, requests.is_human, in_thread & has_paused)
    turn = (sums_within(opener, is_human.astype(np.int64)) - 1).clip(0)
    are_same = np.array_equal(conversation_keys, thread_keys)
    return Threads(
        first_with_id=opener if are_same else first_with_key(conversation_keys),
        opener=opener,
        previous=previous,
        parent=_shared_if_equal(parent, previous),
        before=_shared_if_equal(before, previous),
        is_human=is_human,
        turn=np.where(in_thread, turn, 0),
    )


def first_with_key(own_keys: Keys) -> Ints:
    """Returns the first row that has each row's key, or NONE for a key of 0."""
    _, first_rows, distinct = np.unique(own_keys, return_index=True, return_inverse=True)
    return np.where(own_keys != 0, first_rows[distinct], NONE)


def _shared_if_equal(column: Ints, other: Ints) -> Ints:
    """Returns the other column in its place if they are equal, as in most logs, to save memory."""
    return other if np.array_equal(column, other) else column


def _named_parents(requests: LoggedRequests) -> Ints:
    """Returns the row of the parent that each request names, or NONE if no earlier row is it."""
    rows = np.arange(requests.size)
    if not requests.parent.any():
        return np.full(requests.size, NONE)
    by_id = requests.id.argsort(kind="stable")
    # An id beyond all others wraps round to the first row, which then fails the comparison.
    found = by_id[requests.id.searchsorted(requests.parent, sorter=by_id) % requests.size]
    is_found = (requests.parent != 0) & (requests.id[found] == requests.parent) & (found < rows)
    return np.where(is_found, found, NONE)


def first_tokens(requests: LoggedRequests, time: Floats, threads: Threads) -> Floats:
    """Returns the seconds to each request's first token, or NaN where the log does not show them.

    A reply has begun by the time that the next request of its conversation is sent.
    """
    until_next = seconds_until_next(time, threads.previous)
    unlogged = np.where(until_next < _USUAL_FIRST_TOKEN, until_next, np.nan)
    return np.where(
        requests.has_first_token, np.minimum(requests.first_token, until_next), unlogged
    )


def seconds_until_next(time: Floats, previous: Ints) -> Floats:
    """Returns how long after each request the next of its conversation came, or infinity."""
    seconds = np.full(len(time), np.inf)
    later = np.flatnonzero(previous != NONE)[::-1]  # so that the earliest of several stands
    seconds[previous[later]] = time[later] - time[previous[later]]
    return seconds


def numbered(opener: Ints) -> Ints:
    """Returns `Conversations.number` for each request, given the row of its opener."""
    rows = np.arange(len(opener))
    is_lone = opener == NONE
    begun_so_far = np.cumsum(is_lone | (opener == rows)) - 1
    numbers: Ints = np.where(is_lone, -1 - begun_so_far, begun_so_far[opener])
    return numbers
