"""A log's requests with prompts, ready to be sent again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cachecast.cache.stops import ESTIMATED, NO_SLOT, Prompts, has_flag
from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Bools, Floats, Ints, spread_out, zeros
from cachecast.core.outlook import ONE, Doubt, Outlook, Range
from cachecast.logs.combined import CombinedLog
from cachecast.prompts import index
from cachecast.prompts.index import PrefixIndex
from cachecast.prompts.spots import Spot
from cachecast.providers.chance import ChanceMisses
from cachecast.providers.markers import Marker
from cachecast.replaying.bodies.exchanges import by_exchange
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.bodies.spots import Spots, name_spots
from cachecast.replaying.links import Links, by_prefix, linked, shared_ids
from cachecast.replaying.sifting import owners_of
from cachecast.replaying.threads import (
    NONE,
    Conversations,
    Threads,
    first_with_key,
    numbered,
    seconds_until_next,
)

# Most of a request's blocks were sent before, and an index with room for them all is mostly empty.
_USUAL_NEW_BLOCKS = 3


@dataclass(frozen=True)
class Outlined:
    """What was inferred of a log that has sizes but no content."""

    threads: Threads
    history_stop: Ints
    """Which of each prompt's stops ends all of it that could be cached."""
    is_edited: Bools
    """The prompt does not begin with all that its conversation sent last."""


@dataclass(frozen=True)
class Estimates:
    """The losses that a log does not show, but that its requests are expected to meet."""

    is_history: Bools
    """The request has a history, of which it loses a share. Any other prefix is lost whole."""
    least_kept: Ints
    """The tokens of that which it keeps in any case."""
    rates: Floats
    """Each request's chance of the loss: rows for the best end, the likely and the worst."""
    holds_chance_misses: Bools
    """The request's stops and rate stand for its chance misses too, so its model adds none."""
    own_misses: dict[ChanceMisses, ChanceMisses]
    """What takes the place of the catalogue's chance misses, for the caches that the log shows."""
    doubt: Doubt
    warmth: Range = ONE
    """What the warm part of each head is multiplied by."""

    @cached_property
    def is_known(self) -> bool:
        """Returns whether every outlook gives the same losses."""
        return self.warmth.is_known and bool((self.rates[0] == self.rates[-1]).all())

    def kept_tokens(self, rows: Ints, whole: Ints, outlook: Outlook) -> Ints:
        """Returns what these requests are expected to keep of histories that are this long."""
        lost = self._rates(rows, outlook) * whole * self.is_history[rows]
        return np.asarray(np.maximum(whole - lost.round().astype(np.int64), self.least_kept[rows]))

    def lone_losses(self, rows: Ints, outlook: Outlook) -> Bools:
        """Returns which of these requests lose a shared prefix: as many as expected, spread out."""
        is_lost = self._may_lose_whole[rows]
        is_lost[is_lost] = spread_out(self._rates(rows[is_lost], outlook))
        return np.asarray(is_lost)

    @cached_property
    def _may_lose_whole(self) -> Bools:
        return np.asarray(~self.is_history & self.rates.any(axis=0))

    def _rates(self, rows: Ints, outlook: Outlook) -> Floats:
        return np.asarray(np.array(outlook.weights) @ self.rates[:, rows])


@dataclass(frozen=True)
class Recording:
    """A log's requests with prompts. No two requests share a stop, and all stops lie end to end."""

    log: CombinedLog
    prompts: Prompts
    """Each stop's `mark` is still an index into `markers`, since lifetimes differ by model."""
    markers: list[Marker | None]
    """None is a breakpoint that a request has only if a policy gives all of them a lifetime."""
    segments: tuple[str | None, ...]
    slots: int
    first_token: Floats
    """NaN where the log does not show it."""
    outlined: Outlined | None = None
    miss_draws: Floats | None = None
    """Draws that give each request its logged fate, in a cache that leaves that to chance."""
    estimates: Estimates | None = None
    has_guessed_head: Bools | None = None
    """As in `LoggedHeads`, for a reconstructed outline."""
    notes: tuple[str, ...] = ()
    spots: Mapping[int, Spot] = field(default_factory=dict)
    is_moved: Bools | None = None
    """Which stops the user's `move` has taken from their place in a body."""
    is_summary: Bools | None = None
    """Which requests `compact` has added, if any. Each has the logged input of the one after it."""

    @property
    def added_marker(self) -> int:
        """Returns the number that stands for a breakpoint which the log does not have."""
        return len(self.markers)

    @cached_property
    def links(self) -> Links:
        """Returns which request of a log of content continues which."""
        if not self.log.has_bodies:
            return self.extensions
        matching = by_exchange(BodyStops(self.log, self.prompts))
        return linked(self.extensions.parent, matching, self.log.requests)

    @cached_property
    def extensions(self) -> Links:
        """Returns the links in which a prompt begins with all of the one that it continues."""
        last = self.prompts.last_blocks()
        if self.log.markers_assumed:
            # The marker is on the last whole block. What follows gets another id as it fills up.
            last = np.flatnonzero(self.prompts.stops["mark"])
        elif self.is_moved is not None:
            # What was moved to the end is not sent again, yet the conversation goes on.
            stays = np.where(self.is_moved, 0, np.arange(len(self.is_moved)))
            last = np.maximum(np.maximum.accumulate(stays)[last], self.prompts.first)
        matching = by_prefix(self.prompts, self.slots, last)
        return linked(np.full(len(last), NONE), matching, self.log.requests)

    @cached_property
    def rows_by_model(self) -> list[Ints]:
        """Returns the requests to each of the log's models."""
        model = self.log.requests.model
        return [np.flatnonzero(model == number) for number in range(len(self.log.models))]

    @cached_property
    def estimated_stops(self) -> tuple[Ints, Ints]:
        """Returns the stops that stand for an expected loss, and their requests."""
        indices = np.flatnonzero(has_flag(self.prompts.stops, ESTIMATED))
        return indices, owners_of(self.prompts, indices)

    @cached_property
    def guessed_heads(self) -> Ints:
        """Returns the shared stops of the requests that have a guessed head."""
        assert self.has_guessed_head is not None
        indices = self.prompts.of(self.has_guessed_head).indices()
        return np.asarray(indices[self.prompts.stops["slot"][indices] != NO_SLOT])

    @property
    def parents(self) -> Ints:
        """Returns the request before each one in its conversation, or NONE."""
        return self.outlined.threads.previous if self.outlined else self.links.parent

    @property
    def in_named_conversation(self) -> Bools:
        """Returns which requests of an outline have a conversation's id.

        Without one, a conversation is followed only until it misses.
        """
        assert self.outlined
        return np.asarray(self.outlined.threads.in_conversation & (self.log.requests.thread != 0))

    @property
    def has_histories(self) -> bool:
        """Returns whether any request of an outline continues a conversation that has an id."""
        return bool((self.in_named_conversation & (self.parents != NONE)).any())

    @cached_property
    def longest_replies(self) -> Floats:
        """Returns the most seconds that each reply can have taken: until the next request came."""
        return np.maximum(seconds_until_next(self.log.time, self.parents), INSTANT / 2)

    @cached_property
    def has_tails(self) -> bool:
        """Returns whether any request of an outlined conversation has text after its history."""
        assert self.outlined
        history_ends = self.prompts.first + self.outlined.history_stop
        has_tail = history_ends < self.prompts.last_blocks()
        return bool((has_tail & self.outlined.threads.in_conversation).any())

    @cached_property
    def conversations(self) -> Conversations:
        """Returns the conversations that the log names, or else those that its content shows."""
        if self.outlined:
            threads = self.outlined.threads
            return Conversations(numbered(threads.opener), threads.turn)
        return Conversations(numbered(self.openers), zeros(self.log.requests.size))

    @cached_property
    def openers(self) -> Ints:
        """Returns the request that began each one's conversation in a log of content, or NONE.

        Where a client rewrites its turns, a conversation's logged id is all that shows it.
        """
        shown = self.links.opener
        ids = shared_ids(self.log.requests.thread * (shown == NONE))
        if not ids.any():
            return shown
        return np.where(ids != 0, first_with_key(ids), shown)

    @cached_property
    def cases(self) -> list[list[int]]:
        """Returns the rows of each case of a suite: a test, a conversation or a lone request."""
        return self._cases(whole_tests=False)

    @cached_property
    def whole_cases(self) -> list[list[int]]:
        """Returns the same, but with a test that has threads of its own as one case too."""
        return self._cases(whole_tests=True)

    def _cases(self, whole_tests: bool) -> list[list[int]]:
        requests, conversation = self.log.requests, self.conversations.number
        own = np.where(conversation >= 0, conversation, requests.size + np.arange(requests.size))
        of_test = keys.mix(requests.file.view(np.uint64), requests.case.view(np.uint64))
        is_by_test = (requests.case > 0) & (whole_tests | ~requests.is_split)
        names = np.where(is_by_test, of_test, own.view(np.uint64))
        cases: dict[int, list[int]] = {}
        for row, name in enumerate(names.tolist()):
            cases.setdefault(name, []).append(row)
        return list(cases.values())


def recording_of_content(log: CombinedLog, is_moved: Bools | None = None) -> Recording:
    """Returns the recording of a log that identifies every block."""
    assert log.blocks
    requests = log.requests
    prefixes = PrefixIndex(min(log.blocks.size, _USUAL_NEW_BLOCKS * requests.size))
    prompts = prefixes.add_whole_log(log.blocks, requests.block_count)
    named = Spots(index.SEGMENTS, {})
    if log.has_bodies:
        named = name_spots(BodyStops(log, prompts))
    return Recording(
        log=log,
        prompts=prompts,
        markers=list(log.markers),
        segments=named.segments,
        spots=named.spots,
        is_moved=is_moved,
        slots=prefixes.slots,
        first_token=np.where(requests.has_first_token, requests.first_token, np.nan),
    )
