"""The entries of a cache: when each can be read, and until when."""

from typing import Any, NamedTuple

import numpy as np

from cachecast.cache.causes import COLD, RACE, READABLE
from cachecast.cache.inputs import KernelRequests, KernelRules
from cachecast.core.arrays import INSTANT, Array, Bools, Floats
from cachecast.core.compiled import inline, prefetch
from cachecast.core.table import Table, claim, find, own_place

ENTRY = np.dtype(
    [
        ("key", "u8"),
        ("ready", "f8"),
        ("expiry", "f8"),
        ("long_expiry", "f8"),
        # What its writer paid for, as cache/unread.py follows it.
        ("unread_from", "i4"),
        ("unread_to", "i4"),
        ("long_to", "i4"),  # the tokens up to here were written for the long lifetime
        ("row", "i4"),  # the writer's row of the tally
    ]
)
ANYWHERE = -1
"""An imaginary machine that sees every request, which tells whether a prefix is warm elsewhere."""

_SALT = np.uint64(0xD6E8FEB86659FD93)
# A table of more records than this does not fit the processor's own cache.
_SMALL_TABLE = 2048
_REQUESTS_AHEAD = 8


class Memory(NamedTuple):
    """All that a cache remembers."""

    entries: Table
    sent: Array
    """By slot, a fingerprint of the prefix that was last sent there. It only explains misses."""
    has_gambled: Bools
    """One value: whether any hit has depended on a draw."""


def entry_key(prefix: Any, machine: int) -> Any:
    """Returns the key of a prefix's entry on one machine."""
    return prefix ^ np.multiply(np.uint64(machine), _SALT)


_entry_key = inline(entry_key)


@inline
def find_entry(memory: Memory, prefix: Any, machine: int) -> Any:
    """Returns the prefix's entry, which looks expired if there is none."""
    return find(memory.entries, _entry_key(prefix, machine))


@inline
def state_of(entry: Any, now: float) -> int:
    """Returns READABLE, RACE while the entry is being written, or COLD."""
    if entry["expiry"] <= now + INSTANT:
        return COLD
    if entry["ready"] > now + INSTANT:
        return RACE
    return READABLE


@inline
def _extend(entry: Any, rules: KernelRules, now: float, long: bool) -> None:
    """Makes the entry last at least a lifetime from now: the long one if `long` is set."""
    if long:
        entry["long_expiry"] = now + rules.long_lifetime
    entry["expiry"] = max(entry["expiry"], now + rules.lifetime, entry["long_expiry"])


@inline
def store(
    memory: Memory,
    rules: KernelRules,
    prefix: Any,
    machine: int,
    now: float,
    ready: float,
    long: bool,
) -> None:
    """Stores a prefix. Over a live entry, it keeps the earlier ready time and the later expiry."""
    entry = claim(memory.entries, _entry_key(prefix, machine), now)
    if state_of(entry, now) == COLD:
        entry["ready"] = ready
        entry["unread_to"] = 0
    else:
        entry["ready"] = min(entry["ready"], ready)
    _extend(entry, rules, now, long)


@inline
def refresh(
    memory: Memory, rules: KernelRules, prefix: Any, entry: Any, now: float, long: bool
) -> None:
    """Restarts the lifetime of a readable entry."""
    _extend(entry, rules, now, long)
    if rules.routed:
        store(memory, rules, prefix, ANYWHERE, now, now, long)


@inline
def share_alive(curve: Floats, age: float) -> float:
    """Returns the share of entries that outlive this idle time."""
    if age < curve[0, 0]:
        return 1.0
    for point in range(1, len(curve)):
        if age < curve[point, 0]:
            along = (age - curve[point - 1, 0]) / (curve[point, 0] - curve[point - 1, 0])
            return float(curve[point - 1, 1] + along * (curve[point, 1] - curve[point - 1, 1]))
    return 0.0


@inline
def note_chance(memory: Memory, chance: float) -> None:
    """Sets `has_gambled` if a draw against this chance could go either way."""
    if 0 < chance < 1:
        memory.has_gambled[0] = True


@inline
def fetch_ahead(memory: Memory, requests: KernelRequests, i: int) -> None:
    """Starts to fetch the entries of a request that comes soon after this one.

    With a large table, waiting for memory would otherwise take most of the time.
    """
    soon = i + _REQUESTS_AHEAD
    if len(memory.entries.is_passed) > _SMALL_TABLE and soon < len(requests.time):
        # The first stops of a prompt are shared, and so are in the processor's cache already.
        last = requests.end[soon] - 1
        _fetch(memory, requests.stops[last], requests.machine[soon])
        if last > requests.first[soon]:
            _fetch(memory, requests.stops[last - 1], requests.machine[soon])


@inline
def _fetch(memory: Memory, stop: Any, machine: int) -> None:
    if stop["key"]:
        place = own_place(memory.entries.is_passed, _entry_key(stop["key"], machine))
        prefetch(memory.entries.records, place)
        prefetch(memory.sent, stop["slot"])
