"""Stores the prefixes that a request did not find."""

import numpy as np

from cachecast.cache.causes import COLD, MUST_STORE
from cachecast.cache.entries import ANYWHERE, Memory, find_entry, state_of, store
from cachecast.cache.inputs import KernelRequests, KernelRules
from cachecast.core.compiled import inline
from cachecast.core.roles import FRAMING


@inline
def store_missing(
    memory: Memory, rules: KernelRules, requests: KernelRequests, i: int, read: int, long_end: int
) -> None:
    """Stores an entry for each stop of request i whose state has MUST_STORE.

    Those within `long_end` tokens get the long lifetime. `read` is the tokens that it read.
    """
    now, machine = requests.time[i], requests.machine[i]
    last = requests.end[i] - 1
    unread = requests.stops[last]["tokens"] - read
    written_at = now + requests.ready_after[i] + unread * requests.prefill[i]
    if requests.stops[last]["role"] == FRAMING:
        last -= 1
    for index in range(requests.first[i], requests.end[i]):
        stop = requests.stops[index]
        if not stop["state"] & MUST_STORE:
            continue
        ready = written_at
        waits_for_second = rules.whole_units and index < last
        if waits_for_second and state_of(find_entry(memory, stop["key"], machine), now) == COLD:
            ready = np.inf  # it is only noted, until another request sends it
        long = stop["tokens"] <= long_end
        store(memory, rules, stop["key"], machine, now, ready, long)
        if rules.routed:
            store(memory, rules, stop["key"], ANYWHERE, now, ready, long)
