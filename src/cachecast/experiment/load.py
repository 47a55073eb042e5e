"""What a replication asked of the provider: its busiest minutes, and the waits for a reply."""

from typing import NamedTuple

import numpy as np

from cachecast.cache import usage
from cachecast.core.arrays import Bools, Floats, Ints, zeros
from cachecast.core.columns import TimedColumns, zero
from cachecast.experiment.peaks import Limits, Peaks
from cachecast.experiment.waits import Waits
from cachecast.simulation.pipeline import Served
from cachecast.simulation.plan import Plan

# Closed loops are served a request at a time, so requests are gathered before they are counted.
_GATHERED = 4096


class BusiestCache(NamedTuple):
    """The most that any one of several caches got."""

    peaks: Ints
    share: float
    """Of all live requests and pings."""


class Load(NamedTuple):
    """The load of one replication. Peaks are by measure, in their last axis."""

    peaks: Ints
    peaks_by_group: Ints
    busiest_cache: BusiestCache | None
    first_tokens: Waits
    """Empty unless latency depends on hits, like the waits below."""
    first_tokens_without_cache: Waits

    def group(self, index: int) -> "Load":
        """Returns the load of one group alone."""
        return self._replace(
            peaks=self.peaks_by_group[index],
            busiest_cache=None,
            first_tokens=self.first_tokens.group(index),
            first_tokens_without_cache=self.first_tokens_without_cache.group(index),
        )


class _Seen(TimedColumns):
    """What the meter needs of served requests. The columns are as in `Outgoing` and `Outcomes`."""

    tokens: Ints
    row: Ints
    cache: Ints = zero()
    is_ping: Bools = zero(np.bool_)
    first_token: Floats = zero(np.float64)
    prefill: Floats = zero(np.float64)


class Meter:
    """Watches the requests of one replication as they are served."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._limits = Limits.of(plan)
        groups, _, _ = plan.tally_shape
        self._whole = Peaks(self._limits, 1)
        self._groups = Peaks(self._limits, groups) if groups > 1 else None
        self._caches = Peaks(self._limits, plan.caches) if plan.caches > 1 else None
        self._by_cache = np.zeros(plan.caches, np.int64)
        self._first_tokens = self._first_tokens_without_cache = Waits()
        self._gathered: list[_Seen] = []
        self._room = _GATHERED

    def watch(self, served: Served) -> None:
        """Takes note of a batch."""
        requests, outcomes = served.batch.requests, served.outcomes
        seen = _Seen(time=requests.time, tokens=outcomes.tokens, row=outcomes.row)
        if self._caches:
            seen.cache = requests.cache
        if self._plan.waits_for_prefill:
            seen.is_ping, seen.prefill = requests.is_ping, requests.prefill
            seen.first_token = requests.first_token
        self._gathered.append(seen)
        self._room -= seen.size
        if self._room <= 0:
            self._count_gathered()

    def load(self) -> Load:
        """Returns the load of all that it has seen."""
        self._count_gathered()
        busiest = None
        if self._caches and self._by_cache.any():
            share = self._by_cache.max() / self._by_cache.sum()
            busiest = BusiestCache(self._caches.by_lane.max(axis=0), share)
        return Load(
            peaks=self._whole.by_lane[0],
            peaks_by_group=(self._groups or self._whole).by_lane,
            busiest_cache=busiest,
            first_tokens=self._first_tokens,
            first_tokens_without_cache=self._first_tokens_without_cache,
        )

    def _count_gathered(self) -> None:
        if not self._gathered:
            return
        seen, plan = _Seen.joined(self._gathered), self._plan
        self._whole.add(seen.time, seen.tokens, seen.row, lanes=zeros(seen.size))
        if self._groups:
            self._groups.add(seen.time, seen.tokens, seen.row, lanes=plan.groups_in(seen.row))
        if self._caches:
            self._caches.add(seen.time, seen.tokens, seen.row, lanes=seen.cache)
            self._by_cache += np.bincount(seen.cache[self._is_live(seen)], minlength=plan.caches)
        if plan.waits_for_prefill:
            self._count_waits(seen.take(self._is_live(seen) & ~seen.is_ping))
        # Taking in as many as there are caches keeps the work in proportion to the requests.
        self._gathered, self._room = [], max(_GATHERED, plan.caches)

    def _is_live(self, seen: _Seen) -> Bools:
        """Returns for each request whether it is sent by itself, and not in a batch."""
        return np.asarray(self._limits.is_limited.take(seen.row) > 0)

    def _count_waits(self, seen: _Seen) -> None:
        groups = self._plan.groups_in(seen.row)

        def waits(classes: slice) -> Waits:
            prefill = seen.prefill * seen.tokens[:, classes].sum(axis=1)
            return Waits.of(seen.first_token + prefill, groups)

        self._first_tokens += waits(usage.UNREAD)
        self._first_tokens_without_cache += waits(usage.INPUT)
