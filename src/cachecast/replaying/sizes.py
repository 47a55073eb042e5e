"""What a log of usage shows of each prompt, apart from what was read."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cachecast.cache.usage import LONG_WRITE, WRITE
from cachecast.core.arrays import Array, Bools, Floats, Ints, occurrences
from cachecast.logs.combined import CombinedLog
from cachecast.logs.rows import LoggedRequests
from cachecast.providers.markers import Marker
from cachecast.providers.model import Model
from cachecast.replaying.chains import with_chains
from cachecast.replaying.models import are_grids, minimums
from cachecast.replaying.threads import NONE, Threads, threads_of
from cachecast.replaying.untangling.strands import untangled

MARKERS: list[Marker | None] = [False, True, "long", None]
UNMARKED, DEFAULT, LONG, IF_ASKED = range(len(MARKERS))
"""The indices of MARKERS. A request that cached nothing, though it could have, is IF_ASKED: it has
a breakpoint only if the settings give all requests a lifetime."""


_NEARLY_ALL = 0.9


class Sizes:
    """What both a reconstruction and a forecast know of each request."""

    def __init__(self, log: CombinedLog, models: Sequence[Model], blind: bool) -> None:
        """`models` has one for each of the log's.

        If the log is `blind`, an agent's whole prompt is taken as cacheable.
        """
        requests = self.requests = log.requests
        self.log = log
        self.on_grid: Bools = are_grids(models)[requests.model]
        self.threads: Threads = _threads_in(log, self.on_grid)
        self.in_conversation: Bools = self.threads.in_conversation
        self.follows: Bools = self.threads.before != NONE
        """There is an earlier request whose entry it could read."""
        self.total: Ints = requests.prompt_tokens

        cached = requests.cached_tokens
        caches_whole_prompt = self.on_grid | (requests.is_from_agent & blind)
        cached_nothing = (cached == 0) & ~caches_whole_prompt
        self.extent: Ints = np.where(
            caches_whole_prompt | (cached_nothing & self.in_conversation), self.total, cached
        )
        """How much of the prompt could be cached."""
        own_row = np.arange(requests.size)
        self.opening: Ints = self.extent[
            np.where(self.in_conversation, self.threads.opener, own_row)
        ]
        """The extent of its conversation's first prompt."""

        sent_before = self.extent[self._continued()]
        self.earlier: Ints = np.where(self.follows, np.minimum(sent_before, self.extent), 0)
        """How much of it was sent to this model before, if nothing was edited."""
        self.shrunk: Bools = self.follows & (sent_before > self.extent)
        """Its extent is shorter than that of the prompt which it continues."""
        self.gap: Floats = np.where(self.follows, log.time - log.time[self.threads.before], np.inf)
        """Seconds since the request whose entry it could read."""

        # A prompt under the minimum says nothing of its breakpoints, so its conversation decides.
        minimum = minimums(models)[requests.model]
        is_unmarked = cached_nothing & (
            (self.total >= minimum) | ~self._conversation_has_cached(cached)
        )
        # The client's breakpoints do not reach a step that the provider makes, as for an advisor.
        without_mark = np.where(requests.is_step, UNMARKED, IF_ASKED)
        self.mark: Ints = np.where(is_unmarked, without_mark, self._lifetimes())
        """The number of the marker at the end of its extent."""
        short, long = (
            np.array([model.rules.lifetimes[which] for model in models])[requests.model]
            for which in (0, -1)
        )
        self.lifetime: Floats = np.where(self.mark == LONG, long, short)
        """The longest that its entries can sit idle."""

    def _continued(self) -> Ints:
        """Returns the request whose prompt each one continues, among those to its own model."""
        model, threads = self.requests.model, self.threads
        is_usable = (threads.parent != NONE) & (model[threads.parent] == model)
        return np.where(is_usable, threads.parent, threads.before)

    def _conversation_has_cached(self, cached: Ints) -> Bools:
        """Returns whether anything was ever cached in each request's conversation."""
        opener = self.threads.opener
        has_cached = np.zeros(len(cached), np.bool_)
        has_cached[opener[self.in_conversation & (cached > 0)]] = True
        return self.in_conversation & has_cached[opener]

    def _lifetimes(self) -> Ints:
        """Returns DEFAULT or LONG for each request, as the marker at the end of its extent."""

        # Outside a conversation, prefixes of one length are taken to be the same.
        prefix_group = np.where(self.in_conversation, self.threads.opener, -1 - self.extent)
        return np.where(asks_for_long(self.requests, prefix_group), LONG, DEFAULT)


def _threads_in(log: CombinedLog, on_grid: Bools) -> Threads:
    requests = _without_idle_ids(log.requests)
    conversation_keys = with_chains(requests, is_exact=~on_grid)
    return threads_of(requests, untangled(requests, conversation_keys, on_grid), log.time)


def _without_idle_ids(requests: LoggedRequests) -> LoggedRequests:
    """Returns the requests without the ids that name only one, if nearly all ids are such.

    Those are ids of requests, and not of conversations that happened to be short.
    """
    is_alone = (requests.thread != 0) & ~requests.is_from_agent
    if is_alone.any():
        is_alone &= occurrences(requests.thread) == 1
    if is_alone.mean() < _NEARLY_ALL:
        return requests
    requests = requests.copy()
    requests.thread = np.where(is_alone, np.uint64(0), requests.thread)
    return requests


def asks_for_long(requests: LoggedRequests, groups: Array) -> Bools:
    """Returns which requests have the long lifetime on their last breakpoint.

    Usage shows a lifetime only on writes. A request that wrote nothing takes that of the nearest
    write in its group, or else among requests like it.
    """
    wrote_short = requests.usage[:, WRITE] > 0
    wrote_only_long = (requests.usage[:, LONG_WRITE] > 0) & ~wrote_short
    if not wrote_only_long.any():
        return np.zeros(requests.size, np.bool_)
    wrote = wrote_short | wrote_only_long
    own = filled(wrote_only_long, wrote, requests.model, groups)
    borrowed = filled(wrote_only_long, wrote, requests.model, requests.is_subagent)
    return np.asarray(np.where(own < 0, borrowed, own) == 1)


def filled(values: Array, known: Bools, *groups: Array, prefer_later: bool = False) -> Ints:
    """Returns the values, with each that is not `known` filled in from a row of the same groups.

    That is the last known row before it, or else the next after it; `prefer_later` tries them the
    other way round. Where no such row is known, the value is -1.
    """
    names = [f"group {number}" for number in range(len(groups))]
    frame = pl.DataFrame(
        {"value": values.astype(np.int64), "known": known, **dict(zip(names, groups, strict=True))}
    )
    value: pl.Expr = pl.when("known").then("value")
    if prefer_later:
        value = value.backward_fill().forward_fill()
    else:
        value = value.forward_fill().backward_fill()
    return frame.select(value.over(names).fill_null(-1)).to_series().to_numpy()
