"""Caches that store every prefix by themselves, free, and read in steps of tokens."""

import numpy as np

from cachecast.cache.causes import FIRST_USE, Outcome
from cachecast.cache.records import (
    COLD,
    DENIED,
    EVICTED,
    EXACT,
    GIVEN,
    NEW,
    RACE,
    REPEATS,
    Policy,
    Requests,
    Tally,
)
from cachecast.cache.settle import settle, store_missing
from cachecast.cache.survival import alive
from cachecast.cache.table import (
    ANYWHERE,
    MUST_STORE,
    READABLE,
    Table,
    extend,
    find,
    has_room,
    look_ahead,
    state_elsewhere,
    state_of,
    store,
)
from cachecast.core.compiled import inline, kernel

# OpenAI reports cached tokens in multiples of this, whatever the model's own step.
_REPORTED_STEP = 128


@inline
def _rounded(policy: Policy, shared: int, total: int) -> int:
    if total - shared < policy.tail_tokens:
        shared = max(shared - policy.tail_tokens, 0)
    read = (shared + policy.hidden_tokens) // policy.step * policy.step - policy.hidden_tokens
    if policy.hidden_tokens:
        read -= read % min(_REPORTED_STEP, policy.step)
    return read if read >= policy.min_tokens else 0


@kernel
def serve(table: Table, policy: Policy, requests: Requests, tally: Tally, start: int) -> int:
    """Serves from `start` until the table is full or all are served, and says how far it came."""
    for i in range(start, len(requests.time)):
        first, end, now = requests.first[i], requests.end[i], requests.time[i]
        if not has_room(table, end - first):
            return i
        look_ahead(table, requests, i)
        long_enough = requests.stops[end - 1]["tokens"] >= policy.min_tokens
        # One draw decides both a chance miss and, spread out again, which entries are alive.
        chance, rate = requests.chance[i], policy.miss_rate
        unlucky = chance < rate
        if rate > 0:
            chance = chance / rate if unlucky else (chance - rate) / (1 - rate)
        unread, shared, cacheable = first, 0, 0
        stores = missed = False
        for index in range(end - 1, first - 1, -1):
            stop = requests.stops[index]
            state = COLD
            if long_enough and not stop["flags"] & NEW:
                cacheable += stop["tokens"]
                cacheable -= requests.stops[index - 1]["tokens"] if index > first else 0
            if stop["flags"] & DENIED:
                state, stores = stop["cause"] + MUST_STORE * (stop["key"] != 0), True
            elif stop["key"] != 0 and (long_enough or stop["flags"] & EXACT):
                if stop["flags"] & GIVEN:
                    store(table, policy, stop["key"], requests.cache[i], now, now, False)
                entry = find(table, stop["key"], requests.cache[i])
                state = state_of(entry, now)
                if state == READABLE:
                    if alive(policy.curve, now + policy.lifetime - entry["expiry"]) <= chance:
                        state, entry["expiry"] = EVICTED, 0.0
                    elif unlucky:
                        state = EVICTED
                elif state == RACE and entry["ready"] == np.inf:
                    state = COLD + FIRST_USE
                elif state == COLD and policy.routed:
                    state = state_elsewhere(table, stop["key"], now)
                if state != READABLE:
                    state, stores = state + MUST_STORE, True
                else:
                    if unread == first:
                        unread, shared = index + 1, stop["tokens"]
                    if policy.refresh:
                        extend(entry, policy, now, False)
                        if policy.routed:
                            store(table, policy, stop["key"], ANYWHERE, now, now, False)
            stop["state"] = state
            if unread == first and (stop["flags"] & REPEATS or stop["key"] != 0):
                missed = True
        read = _rounded(policy, shared, requests.stops[end - 1]["tokens"])
        if unread > first and requests.stops[unread - 1]["flags"] & EXACT:
            read = shared
        if stores:
            store_missing(table, policy, requests, i, read, -1)
        outcome = Outcome(first, unread, end, read, 0, read)
        missed = missed or read < shared
        settle(table, policy, requests, i, outcome, 0, max(cacheable, shared), 0, missed, tally)
    return len(requests.time)
