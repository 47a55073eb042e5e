"""A hash table for kernels, in which a new record takes the place of one that has expired.

A key goes to the first place from its own that holds no live record, and marks those it passes.
So a search ends at the first place without a mark, which is nearly always where it begins.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Bools, Floats, Ints, Keys, as_words
from cachecast.core.compiled import inline, kernel

_COUNTER = np.dtype([("key", "u8"), ("expiry", "f8"), ("count", "i8")])
_FEWEST_PLACES = 1024
# Up to this many places, a table is made far larger than its records need, so that few keys pass.
_ROOMY_UP_TO = 8192


class Table(NamedTuple):
    """Records that begin with a well mixed `key` and have an `expiry`."""

    records: Array
    """One for each place, and then one of zeros that stands for any key which is not there."""
    is_passed: Bools
    """For each place, whether a key has had to go on to the next. Their number is a power of 2."""
    passed: Ints
    """One number: how many places are passed."""


class GrowingTable:
    """Holds a table, and makes room in it between calls of a kernel, which cannot allocate."""

    def __init__(self, record: np.dtype[Any], expected: int = 0) -> None:
        self.table = _empty_table(record, 2 * expected)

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
        """Moves the live records to a new table, which has room for `claims` more keys."""
        records = self.table.records[:-1]
        live = as_words(records).take((records["expiry"] > now).nonzero()[0], axis=0)
        roomy = min(16 * len(live), _ROOMY_UP_TO)
        table = _empty_table(records.dtype, max(3 * len(live) + 12 * claims, roomy))
        table.passed[0] = _put_all(live, as_words(table.records), table.is_passed)
        self.table = table


def _empty_table(record: np.dtype[Any], at_least: int) -> Table:
    places = 1 << (max(at_least, _FEWEST_PLACES) - 1).bit_length()
    return Table(np.zeros(places + 1, record), np.zeros(places, np.bool_), np.zeros(1, np.int64))


@inline
def own_place(is_passed: Bools, key: Any) -> Any:
    """Returns the place where the search for a key begins."""
    return np.int64(key) & (len(is_passed) - 1)


@inline
def _pass(is_passed: Bools, place: int) -> int:
    """Marks a place as passed, and returns the next."""
    is_passed[place] = True
    return int(own_place(is_passed, place + 1))


@kernel
def _put_all(live: Keys, places: Keys, is_passed: Bools) -> int:
    """Puts records into an empty table, and returns how many places they pass.

    Both are rows of words, so that one kernel serves all types of record.
    """
    passed = 0
    for row in range(len(live)):
        place = own_place(is_passed, live[row, 0])
        while places[place, 0] != 0:
            passed += not is_passed[place]
            place = _pass(is_passed, place)
        for word in range(live.shape[1]):
            places[place, word] = live[row, word]
    return passed


@inline
def has_room(table: Table, claims: int) -> bool:
    """Returns whether there is room for so many new keys.

    Keys are random, so a quarter of the places are passed long before all hold live records.
    """
    return bool(4 * (table.passed[0] + claims) <= len(table.is_passed))


@inline
def _place_of(table: Table, key: Any) -> int:
    """Returns the place of the key's record, or else that of the record of zeros."""
    place: int = own_place(table.is_passed, key)
    while table.records[place]["key"] != key:
        if not table.is_passed[place]:
            return len(table.is_passed)
        place = own_place(table.is_passed, place + 1)
    return place


@inline
def find(table: Table, key: Any) -> Any:
    """Returns the key's record, or else one that looks as if it expired at time 0."""
    return table.records[_place_of(table, key)]


@inline
def claim(table: Table, key: Any, now: float = 0.0) -> Any:
    """Returns the key's record, which is added as zeros if there is none.

    It may replace any record that has expired by `now`, so set its expiry before the next claim.
    """
    records, is_passed = table.records, table.is_passed
    place, nowhere = _place_of(table, key), len(is_passed)
    if place == nowhere:
        place = own_place(is_passed, key)
        while records[place]["expiry"] > now:
            table.passed[0] += not is_passed[place]
            place = _pass(is_passed, place)
        records[place] = records[nowhere]
        records[place]["key"] = key
    return records[place]


class _Additions(NamedTuple):
    key: Keys
    step: Ints
    time: Floats
    expiry: Floats


class Counters:
    """Running counts by key, each of which may be forgotten once its time is up."""

    def __init__(self) -> None:
        self._counters = GrowingTable(_COUNTER)

    def add(self, keys: Keys, steps: Ints, times: Floats, expiries: Floats) -> Ints:
        """Returns each key's count once its step is added. The times must rise."""
        counts = np.empty(len(keys), np.int64)
        additions = _Additions(keys, steps, times, expiries)
        self._counters.run(lambda table, at: _add(table, additions, counts, at), times)
        return counts


@kernel
def _add(table: Table, additions: _Additions, counts: Ints, start: int) -> int:
    for i in range(start, len(counts)):
        if not has_room(table, 1):
            return i
        counter = claim(table, additions.key[i], additions.time[i])
        counter["count"] += additions.step[i]
        counter["expiry"] = additions.expiry[i]
        counts[i] = counter["count"]
    return len(counts)
