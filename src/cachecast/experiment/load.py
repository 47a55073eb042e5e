"""What a replication asked of the provider: its busiest minutes, and the waits for a reply."""

from typing import NamedTuple

import numpy as np

from cachecast.cache import usage
from cachecast.core.arrays import Bools, Floats, Ints
from cachecast.core.columns import TimedColumns, zero
from cachecast.experiment.peaks import Counted, Peaks
from cachecast.experiment.waits import Waits
from cachecast.simulation.pipeline import Served
from cachecast.simulation.plan import Plan

# Closed loops are served a request at a time, so requests are gathered before they are counted.
_GATHERED = 8192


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
        self._peaks = Peaks(plan)
        self._by_cache = np.zeros(plan.caches, np.int64)
        self._first_tokens = self._first_tokens_without_cache = Waits()
        self._gathered: list[_Seen] = []
        self._room = _GATHERED

    def watch(self, served: Served) -> None:
        """Takes note of a batch."""
        requests, outcomes = served.batch.requests, served.outcomes
        seen = _Seen(time=requests.time, tokens=outcomes.tokens, row=outcomes.row)
        if self._plan.caches > 1:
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
        if self._plan.caches > 1 and self._by_cache.any():
            share = self._by_cache.max() / self._by_cache.sum()
            busiest = BusiestCache(self._peaks.by_cache.max(axis=0), share)
        return Load(
            peaks=self._peaks.whole[0],
            peaks_by_group=self._peaks.by_group,
            busiest_cache=busiest,
            first_tokens=self._first_tokens,
            first_tokens_without_cache=self._first_tokens_without_cache,
        )

    def _count_gathered(self) -> None:
        if not self._gathered:
            return
        seen, plan = _Seen.joined(self._gathered), self._plan
        counted = Counted(time=seen.time, amounts=self._peaks.amounts(seen.tokens, seen.row))
        if plan.grouping:
            counted.group = plan.groups_in(seen.row)
        if plan.caches > 1:
            counted.cache = seen.cache
            self._by_cache += np.bincount(seen.cache[counted.is_live], minlength=plan.caches)
        self._peaks.add(counted)
        if plan.waits_for_prefill:
            self._count_waits(seen.take(counted.is_live & ~seen.is_ping))
        # Taking in as much as is gone over again keeps the work in proportion to the requests.
        self._gathered, self._room = [], max(_GATHERED, self._peaks.held, plan.caches)

    def _count_waits(self, seen: _Seen) -> None:
        groups = self._plan.groups_in(seen.row)

        def waits(classes: slice) -> Waits:
            prefill = seen.prefill * seen.tokens[:, classes].sum(axis=1)
            return Waits.of(seen.first_token + prefill, groups)

        self._first_tokens += waits(usage.UNREAD)
        self._first_tokens_without_cache += waits(usage.INPUT)
