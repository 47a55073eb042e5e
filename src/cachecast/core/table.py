"""A hash table for kernels, which forgets the records that have expired whenever it fills."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Floats, Ints, Keys, as_words
from cachecast.core.compiled import inline, kernel

_COUNTER = np.dtype([("key", "u8"), ("expiry", "f8"), ("count", "i8")])
# Up to this many places, a table is made far larger than its records need, so that it seldom fills.
_ROOMY_UP_TO = 8192


class Table(NamedTuple):
    """Records that begin with a well mixed `key` and have an `expiry`. A free one is all zeros."""

    records: Array
    used: Ints
    """One number: the places that are taken."""


class GrowingTable:
    """Holds a table, and makes room in it between calls of a kernel, which cannot allocate."""

    def __init__(self, record: np.dtype[Any], expected: int = 0) -> None:
        size = _power_of_two_above(max(2 * expected, 63))
        self.table = Table(np.zeros(size, record), np.zeros(1, np.int64))

    def run(
        self,
        loop: Callable[[Table, int], int],
        times: Floats,
        claims: Callable[[int], int] = lambda _: 4,
    ) -> None:
        """Calls `loop` until it has worked through all rows, and makes room whenever it stops.

        `loop` starts at the row that it is given, and returns the first for which it had no room.
        `times` has the time of each row, and `claims(row)` is the most new keys that a row adds.
        """
        done = loop(self.table, 0)
        while done < len(times):
            self._make_room(times[done], int(claims(done)))
            done = loop(self.table, done)

    def _make_room(self, now: float, claims: int) -> None:
        """Forgets the records that have expired, and leaves room for `claims` more keys."""
        records = self.table.records
        live = as_words(records).take((records["expiry"] > now).nonzero()[0], axis=0)
        needed = len(live) + claims
        size = _power_of_two_above(max(3 * needed, min(64 * needed, _ROOMY_UP_TO - 1), 2047))
        self.table = Table(np.zeros(size, records.dtype), np.array([len(live)]))
        _put_all(live, as_words(self.table.records))


def _power_of_two_above(number: int) -> int:
    return 1 << number.bit_length()


@inline
def _index_of(records: Array, key: Any) -> Any:
    """Returns the place that holds the key, or else the free place where it would go."""
    mask = np.uint64(len(records) - 1)
    index = key & mask
    while records[index]["key"] != key and records[index]["key"] != 0:
        index = (index + np.uint64(1)) & mask
    return index


@kernel
def _put_all(live: Keys, places: Keys) -> None:
    """Puts records into an empty table. Both are rows of words, so one kernel serves all types."""
    mask = np.uint64(len(places) - 1)
    for row in range(len(live)):
        index = live[row, 0] & mask
        while places[index, 0] != 0:
            index = (index + np.uint64(1)) & mask
        for word in range(live.shape[1]):
            places[index, word] = live[row, word]


@inline
def has_room(table: Table, claims: int) -> bool:
    """Returns whether so many new keys would leave the table at most half full."""
    return bool(2 * (table.used[0] + claims) <= len(table.records))


@inline
def find(table: Table, key: Any) -> Any:
    """Returns the key's record, or else a free place, which looks as if it expired at time 0."""
    return table.records[_index_of(table.records, key)]


@inline
def claim(table: Table, key: Any) -> Any:
    """Returns the key's record, which is added if there is none."""
    record = find(table, key)
    if record["key"] == 0:
        record["key"] = key
        table.used[0] += 1
    return record


class Counters:
    """Running counts by key, each of which may be forgotten once its time is up."""

    def __init__(self) -> None:
        self._counters = GrowingTable(_COUNTER)

    def add(self, keys: Keys, steps: Ints, times: Floats, expiries: Floats) -> Ints:
        """Returns each key's count once its step is added. The times must rise."""
        counts = np.empty(len(keys), np.int64)
        self._counters.run(lambda table, at: _add(table, keys, steps, expiries, counts, at), times)
        return counts


@kernel
def _add(table: Table, keys: Keys, steps: Ints, expiries: Floats, counts: Ints, start: int) -> int:
    for i in range(start, len(keys)):
        if not has_room(table, 1):
            return i
        counter = claim(table, keys[i])
        counter["count"] += steps[i]
        counter["expiry"] = expiries[i]
        counts[i] = counter["count"]
    return len(keys)
