"""The entries of a cache: an open-addressed table that forgets what has expired when it fills."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cachecast.cache.records import COLD, RACE, ROUTED, Policy, Requests
from cachecast.core.arrays import INSTANT, Array, Floats, Ints
from cachecast.core.compiled import inline, kernel, prefetch

ENTRY = np.dtype([("key", "u8"), ("ready", "f8"), ("expiry", "f8"), ("long_expiry", "f8")])
# An imaginary cache that sees every request, which tells whether a prefix is warm elsewhere.
ANYWHERE = -1
# A stop's state is a cause, or one of these. MUST_STORE is added to it.
READABLE, MUST_STORE, STATE = 15, 16, 15
_SALT = np.uint64(0xD6E8FEB86659FD93)


class Table(NamedTuple):
    entries: Array
    used: Ints  # one number: the places taken
    sent: Array  # by slot, a fingerprint of the prefix last sent


def salted(key: Any, cache: int) -> Any:
    """The key of a prefix in one of the separate caches."""
    return key ^ np.multiply(np.uint64(cache), _SALT)


_salted = inline(salted)


class Store:
    """Holds a table of any records that have a `key` and an `expiry`, and makes room in it."""

    def __init__(self, record: np.dtype[Any], slots: int = 0) -> None:
        self.table = Table(np.zeros(64, record), np.zeros(1, np.int64), np.zeros(slots, np.uint32))

    def run(
        self,
        loop: Callable[[Table, int], int],
        times: Floats,
        room: Callable[[int], int] = lambda _: 2,
    ) -> None:
        """`loop` works from a row until the table is full, and says at which row it stopped."""
        done = loop(self.table, 0)
        while done < len(times):
            old, now = self.table.entries, times[done]
            live = int(np.count_nonzero(old["expiry"] > now))
            size = 1 << max(3 * (live + 2 * int(room(done))), 2047).bit_length()
            self.table = Table(np.zeros(size, old.dtype), np.array([live]), self.table.sent)
            _move(old, self.table.entries, now)
            done = loop(self.table, done)


@kernel
def _move(old: Array, new: Array, now: float) -> None:
    for index in range(len(old)):
        if old[index]["expiry"] > now:
            new[_place(new, old[index]["key"])] = old[index]


@inline
def _place(entries: Array, key: Any) -> Any:
    mask = np.uint64(len(entries) - 1)
    index = key & mask
    while entries[index]["key"] != key and entries[index]["key"] != 0:
        index = (index + np.uint64(1)) & mask
    return index


@inline
def has_room(table: Table, stops: int) -> bool:
    return bool(2 * (table.used[0] + 2 * stops) <= len(table.entries))


@inline
def find(table: Table, key: Any, cache: int) -> Any:
    """The entry, or else a free place, which looks like an entry that expired at time 0."""
    return table.entries[_place(table.entries, _salted(key, cache))]


@inline
def look_ahead(table: Table, requests: Requests, i: int) -> None:
    """A large table does not fit the processor's cache, and waiting for it would take most of the
    time. So the entries of a request that comes a little later are fetched now."""
    soon = i + 8
    if len(table.entries) > 4096 and soon < len(requests.time):
        for index in range(max(requests.first[soon], requests.end[soon] - 2), requests.end[soon]):
            stop = requests.stops[index]
            prefetch(
                table.entries,
                _salted(stop["key"], requests.cache[soon]) & np.uint64(len(table.entries) - 1),
            )
            prefetch(table.sent, stop["slot"])


@inline
def claim(table: Table, key: Any, cache: int) -> Any:
    entry = find(table, key, cache)
    if entry["key"] == 0:
        entry["key"] = _salted(key, cache)
        table.used[0] += 1
    return entry


@inline
def state_of(entry: Any, now: float) -> int:
    if entry["expiry"] <= now + INSTANT:
        return COLD
    return RACE if entry["ready"] > now + INSTANT else READABLE


@inline
def state_elsewhere(table: Table, key: Any, now: float) -> int:
    state = state_of(find(table, key, ANYWHERE), now)
    return ROUTED if state == READABLE else state


@inline
def extend(entry: Any, policy: Policy, now: float, long: bool) -> None:
    if long:
        entry["long_expiry"] = now + policy.long_lifetime
    entry["expiry"] = max(entry["expiry"], now + policy.lifetime, entry["long_expiry"])


@inline
def store(
    table: Table, policy: Policy, key: Any, cache: int, now: float, ready: float, long: bool
) -> None:
    """Over a live entry, this keeps the earlier ready time and the later expiry."""
    entry = claim(table, key, cache)
    entry["ready"] = ready if state_of(entry, now) == COLD else min(entry["ready"], ready)
    extend(entry, policy, now, long)
