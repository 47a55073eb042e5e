"""A hash table for kernels, which forgets the records that have expired whenever it fills."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Floats, Ints, Keys
from cachecast.core.compiled import inline, kernel

_COUNTER = np.dtype([("key", "u8"), ("expiry", "f8"), ("count", "i8")])


class Table(NamedTuple):
    """Records with a well mixed `key` and an `expiry`. A free place is all zeros."""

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
        """Moves the unexpired records to a new table, which has room for `claims` more keys."""
        old = self.table.records
        live = int(np.count_nonzero(old["expiry"] > now))
        size = _power_of_two_above(max(3 * (live + claims), 2047))
        self.table = Table(np.zeros(size, old.dtype), np.array([live]))
        _move_live(old, self.table.records, now)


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
def _move_live(old: Array, new: Array, now: float) -> None:
    for index in range(len(old)):
        if old[index]["expiry"] > now:
            new[_index_of(new, old[index]["key"])] = old[index]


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
