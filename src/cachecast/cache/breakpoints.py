"""Caches that hold entries at marked places only: Claude, GPT-5.6 on, and explicit caches."""

from typing import Any

from cachecast.cache.causes import Outcome
from cachecast.cache.records import (
    COLD,
    DENIED,
    EVICTED,
    EXACT,
    EXPIRED,
    GIVEN,
    LOOKBACK,
    LOOKUP,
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
from cachecast.core.arrays import INSTANT
from cachecast.core.compiled import inline, kernel
from cachecast.providers.rules import LONG


@inline
def _risk(policy: Policy, entry: Any, now: float) -> float:
    """The chance that an entry is gone within its lifetime."""
    if len(policy.curve) == 1:
        return policy.miss_rate
    lifetime = policy.long_lifetime if entry["expiry"] == entry["long_expiry"] else policy.lifetime
    return 1 - (1 - policy.miss_rate) * alive(policy.curve, now + lifetime - entry["expiry"])


@kernel
def serve(table: Table, policy: Policy, requests: Requests, tally: Tally, start: int) -> int:
    """Serves from `start` until the table is full or all are served, and says how far it came."""
    for i in range(start, len(requests.time)):
        first, end, now = requests.first[i], requests.end[i], requests.time[i]
        if not has_room(table, end - first):
            return i
        look_ahead(table, requests, i)
        unread, read_end, long_end, write_end, held_long = first, 0, 0, 0, 0
        stores = missed = False
        held = 0.0
        for index in range(end - 1, first - 1, -1):
            stop = requests.stops[index]
            tokens, state = stop["tokens"], COLD
            marked = stop["mark"] != 0 and tokens >= policy.min_tokens
            if marked:
                write_end = max(write_end, tokens)
                if stop["mark"] == LONG:
                    long_end = max(long_end, tokens)
            if stop["flags"] & DENIED:
                state = stop["cause"] + MUST_STORE * (marked and stop["key"] != 0)
                stores |= marked
            elif stop["key"] != 0 and (tokens >= policy.min_tokens or stop["flags"] & EXACT):
                if stop["flags"] & GIVEN:
                    store(table, policy, stop["key"], requests.cache[i], now, now, long_end > 0)
                entry = find(table, stop["key"], requests.cache[i])
                state = state_of(entry, now)
                long = entry["long_expiry"] > now + INSTANT
                if state == COLD and policy.routed:
                    state = state_elsewhere(table, stop["key"], now)
                elif state == READABLE and policy.upgrades and long_end > 0 and not long:
                    state = EXPIRED
                elif state == READABLE and unread == first:
                    if not stop["flags"] & LOOKUP:
                        state = LOOKBACK
                    elif requests.chance[i] < _risk(policy, entry, now):
                        state = EVICTED
                    else:
                        unread, read_end = index + 1, tokens
                if state == READABLE:
                    if long or not policy.upgrades:
                        held_long = max(held_long, tokens)
                    if policy.refresh:
                        held += tokens * (now + policy.lifetime - entry["expiry"])
                        long = long and (long_end > 0 or not policy.upgrades)
                        extend(entry, policy, now, long)
                        if policy.routed:
                            store(table, policy, stop["key"], ANYWHERE, now, now, long)
                elif marked:
                    state, stores = state + MUST_STORE, True
            stop["state"] = state
            if unread == first and (stop["flags"] & REPEATS or stop["key"] != 0):
                missed = True
        if stores:
            store_missing(table, policy, requests, i, read_end, long_end)
        write_end = max(write_end, read_end)
        outcome = Outcome(first, unread, end, read_end, long_end, write_end)
        long_write = max(long_end - held_long, 0)
        rent = (
            int((held + (write_end - read_end) * policy.lifetime) / 60 + 0.5) if policy.rents else 0
        )
        settle(table, policy, requests, i, outcome, long_write, write_end, rent, missed, tally)
    return len(requests.time)
