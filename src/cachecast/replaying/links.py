"""Finds which request continues which in a log of content.

Each request offers some keys and seeks others. It continues the latest earlier request that offers
what it seeks, among those that nothing has continued yet.
"""

from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import Prompts
from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, Keys, occurrences
from cachecast.core.compiled import kernel
from cachecast.replaying.sifting import owners_of
from cachecast.replaying.threads import NONE


class Links(NamedTuple):
    """For each request, two rows, or NONE."""

    parent: Ints
    """The request that it continues."""
    opener: Ints
    """The request that began its conversation."""

    @classmethod
    def none(cls, count: int) -> "Links":
        """Returns the links of so many lone requests."""
        return cls(parent=np.full(count, NONE), opener=np.full(count, NONE))


class Clues(NamedTuple):
    """Keys, each of one request, in the order of the requests."""

    row: Ints
    key: Keys

    def under(self, ids: Keys) -> "Clues":
        """Returns keys that match only between requests which have the same id."""
        return Clues(self.row, keys.mix(self.key, ids[self.row]))


class Matching(NamedTuple):
    """What requests offer and seek. Of its own keys, a request prefers the last."""

    offered: Clues
    sought: Clues


def by_prefix(prompts: Prompts, slots: int, last: Ints) -> Matching:
    """Returns the matching in which a request offers its whole prompt, and seeks its prefixes.

    `last` has, for each prompt, the index of its last stop that a later prompt could send again.
    """
    slot, recurs = prompts.stops["slot"], prompts.stops["key"] != 0
    offering = np.flatnonzero(recurs[last])
    wholes = slot[last[offering]]
    is_offered = np.zeros(slots, np.bool_)
    is_offered[wholes] = True
    stops = np.flatnonzero(recurs & is_offered[slot])
    rows = owners_of(prompts, stops)
    is_proper = stops < last[rows]
    return Matching(
        offered=Clues(offering, wholes.astype(np.uint64)),
        sought=Clues(rows[is_proper], slot[stops[is_proper]].astype(np.uint64)),
    )


def linked(known: Links, matching: Matching, ids: Keys) -> Links:
    """Returns the known links and those that match, first among requests with one logged id."""
    parent = known.parent.copy()
    if ids.any():
        ids = ids * (occurrences(ids) > 1)  # some gateways make up an id for each request
        _match(parent, matching.offered.under(ids), matching.sought.under(ids))
    _match(parent, *matching)
    opener = np.full(len(parent), NONE)
    _follow_to_openers(parent, opener)
    return Links(parent, opener)


def _match(parent: Ints, offered: Clues, sought: Clues) -> None:
    """Fills in a parent for each request that has none yet and finds one."""
    distinct, numbers = np.unique(np.append(offered.key, sought.key), return_inverse=True)
    is_continued = np.zeros(len(parent), np.bool_)
    is_continued[parent[parent != NONE]] = True
    stacks = _Stacks(
        row=offered.row,
        key=numbers[: len(offered.row)],
        top=np.full(len(distinct), NONE),
        below=np.full(len(offered.row), NONE),
    )
    # Reversed within each request, so that the key it prefers comes first.
    order = np.lexsort((-np.arange(len(sought.row)), sought.row))
    _take_offers(stacks, sought.row, numbers[len(offered.row) :][order], parent, is_continued)


class _Stacks(NamedTuple):
    """Offers with the same key wait in a stack. `top` is by key, and the others are by offer."""

    row: Ints
    key: Ints
    top: Ints
    below: Ints


@kernel
def _take_offers(
    stacks: _Stacks, rows: Ints, sought: Ints, parent: Ints, is_continued: Bools
) -> None:
    stacked = 0
    for i in range(len(rows)):
        while stacked < len(stacks.row) and stacks.row[stacked] < rows[i]:
            stacks.below[stacked] = stacks.top[stacks.key[stacked]]
            stacks.top[stacks.key[stacked]] = stacked
            stacked += 1
        while parent[rows[i]] == NONE and stacks.top[sought[i]] != NONE:
            offer = stacks.top[sought[i]]
            stacks.top[sought[i]] = stacks.below[offer]
            if not is_continued[stacks.row[offer]]:
                parent[rows[i]] = stacks.row[offer]
                is_continued[stacks.row[offer]] = True


@kernel
def _follow_to_openers(parent: Ints, opener: Ints) -> None:
    for row in range(len(parent)):
        if parent[row] != NONE:
            if opener[parent[row]] == NONE:
                opener[parent[row]] = parent[row]
            opener[row] = opener[parent[row]]
