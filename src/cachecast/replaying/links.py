"""Finds which request continues which in a log of content.

Each request offers some keys and seeks others. It continues the latest earlier request that offers
what it seeks, among those that nothing has continued yet. Only a logged conversation id shows that
one was continued twice, by a retry or an edit.
"""

from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import Prompts
from cachecast.core import keys
from cachecast.core.arrays import Array, Bools, Ints, Keys, occurrences
from cachecast.core.compiled import kernel
from cachecast.logs.rows import LoggedRequests
from cachecast.replaying.sifting import owners_of
from cachecast.replaying.threads import NONE


class Links(NamedTuple):
    """For each request, two rows, or NONE."""

    parent: Ints
    """The request that it continues."""
    opener: Ints
    """The request that began its conversation."""


class Clues(NamedTuple):
    """Keys, each of one request, in the order of the requests."""

    row: Ints
    key: Keys

    def under(self, ids: Keys) -> "Clues":
        """Returns keys that match only between requests which have the same id."""
        return Clues(self.row, keys.mix(self.key, ids[self.row]))

    def of(self, requests: Bools) -> "Clues":
        """Returns the keys of the selected requests."""
        return Clues(self.row[requests[self.row]], self.key[requests[self.row]])

    def joined(self, preferred: "Clues") -> "Clues":
        """Returns each request's keys, followed by its preferred ones."""
        rows = np.append(self.row, preferred.row)
        order = rows.argsort(kind="stable")
        return Clues(rows[order], np.append(self.key, preferred.key)[order])


class Matching(NamedTuple):
    """What requests offer and seek. Of its own keys, a request prefers the last."""

    offered: Clues
    sought: Clues
    offers_whole_prompts: bool = False
    """A request that offers what an earlier one did is then a retry of it."""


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
    offered = Clues(offering, wholes.astype(np.uint64))
    sought = Clues(rows[is_proper], slot[stops[is_proper]].astype(np.uint64))
    return Matching(offered, sought, offers_whole_prompts=True)


def linked(known_parents: Ints, matching: Matching, requests: LoggedRequests) -> Links:
    """Returns the known links and those that match."""
    parent, offered, sought = known_parents.copy(), matching.offered, matching.sought
    ids, models = shared_ids(requests.thread), requests.model.view(np.uint64)
    goes_on = np.zeros(len(parent), np.bool_)
    goes_on[offered.row[np.isin(offered.key, sought.key)]] = True
    _match_within_ids(parent, offered, sought.of(goes_on), ids)
    # A dead end may be a side call, so it takes only what is left, and only on its own model.
    _match_within_ids(parent, offered.under(models), sought.under(models), ids)
    if ids.any():
        scope = keys.mix(ids, models)
        again = sought.joined(offered) if matching.offers_whole_prompts else sought
        _match(parent, offered.under(scope), again.of(ids != 0).under(scope), may_branch=True)
    opener = np.full(len(parent), NONE)
    _follow_to_openers(parent, opener)
    return Links(parent, opener)


def shared_ids(ids: Keys) -> Keys:
    """Returns the ids, with 0 for any that occurs once. Some gateways make one for each request."""
    return ids * (occurrences(ids) > 1) if ids.any() else ids


def senders_of(stops: Array, opens: Bools) -> Ints:
    """Returns, for each stop, how many conversations or lone requests have its prefix.

    The calls of a conversation all send its opening, so only the stops that `opens` selects count.
    """
    slots, recurs = stops["slot"].clip(0), stops["key"] != 0
    return np.asarray(np.bincount(slots, recurs & opens)[slots] * recurs).astype(np.int64)


def _match_within_ids(parent: Ints, offered: Clues, sought: Clues, ids: Keys) -> None:
    """Matches requests that have one id, and then any of which one has none."""
    _match(parent, offered.under(ids), sought.under(ids))
    if ids.any():
        _match(parent, offered.of(ids == 0), sought)
        _match(parent, offered, sought.of(ids == 0))


def _match(parent: Ints, offered: Clues, sought: Clues, may_branch: bool = False) -> None:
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
    wanted = numbers[len(offered.row) :][order]
    _take_offers(stacks, sought.row, wanted, parent, is_continued, may_branch)


class _Stacks(NamedTuple):
    """Offers with the same key wait in a stack. `top` is by key, and the others are by offer."""

    row: Ints
    key: Ints
    top: Ints
    below: Ints


@kernel
def _take_offers(
    stacks: _Stacks, rows: Ints, sought: Ints, parent: Ints, is_continued: Bools, may_branch: bool
) -> None:
    stacked = 0
    for i in range(len(rows)):
        while stacked < len(stacks.row) and stacks.row[stacked] < rows[i]:
            stacks.below[stacked] = stacks.top[stacks.key[stacked]]
            stacks.top[stacks.key[stacked]] = stacked
            stacked += 1
        if may_branch and parent[rows[i]] == NONE and stacks.top[sought[i]] != NONE:
            parent[rows[i]] = stacks.row[stacks.top[sought[i]]]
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
