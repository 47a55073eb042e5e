"""`long_after`: once a conversation has paused for long, it asks for the long lifetime."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cachecast.client.batch import Batch, conversation_keys
from cachecast.client.policy import ClientPolicy
from cachecast.core.arrays import INSTANT, Bools, Floats, Keys
from cachecast.core.compiled import kernel
from cachecast.core.table import GrowingTable, Table, claim, has_room
from cachecast.providers.markers import LONG, NO_MARK

_CONVERSATION = np.dtype([("key", "u8"), ("expiry", "f8"), ("time", "f8"), ("has_paused", "i8")])


class _Calls(NamedTuple):
    conversation: Keys
    time: Floats
    long_after: Floats
    """Infinite for a request that is left alone."""
    final: Bools


class Lengthener:
    """Follows the conversations of one replication. `policies` has one for each workload."""

    def __init__(self, policies: Sequence[ClientPolicy]) -> None:
        self._long_after = np.array([policy.long_after or math.inf for policy in policies])
        self._conversations = GrowingTable(_CONVERSATION)

    def lengthened(self, batch: Batch) -> Batch:
        """Returns the batch with long breakpoints in each conversation that has paused by then."""
        requests = batch.requests
        long_after = np.where(
            requests.conversation > 0, self._long_after[requests.workload], math.inf
        )
        calls = _Calls(conversation_keys(requests), requests.time, long_after, requests.final)
        has_paused = np.zeros(requests.size, np.bool_)
        self._conversations.run(
            lambda table, at: _follow(table, calls, has_paused, at), requests.time
        )
        if not has_paused.any():
            return batch
        batch = batch.compacted()  # the stops may be shared with other requests
        marks = batch.stops["mark"]
        marks[has_paused[batch.prompts.owners()] & (marks != NO_MARK)] = LONG
        return batch


@kernel
def _follow(table: Table, calls: _Calls, has_paused: Bools, start: int) -> int:
    """Sets `has_paused` for each call that comes after a long pause in its conversation.

    Returns the first call for which the table had no room.
    """
    for i in range(start, len(calls.time)):
        if not has_room(table, 1):
            return i
        if calls.long_after[i] == np.inf:
            continue
        last = claim(table, calls.conversation[i])
        has_earlier_call = last["expiry"] > 0
        if has_earlier_call and calls.time[i] - last["time"] >= calls.long_after[i] - INSTANT:
            last["has_paused"] = True
        has_paused[i] = last["has_paused"]
        last["time"] = calls.time[i]
        last["expiry"] = np.inf
        if calls.final[i]:
            last["expiry"] = 0  # the table may now forget the conversation
    return len(calls.time)
