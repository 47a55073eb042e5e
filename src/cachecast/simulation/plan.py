"""All that a replication needs, checked and worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from cachecast.billing import Tariff
from cachecast.cache.cache import leaves_to_chance
from cachecast.cache.records import Policy
from cachecast.core.arrays import Array, Columns, Floats, Ints
from cachecast.providers.catalogue import Model
from cachecast.scenario.schema import Routing
from cachecast.simulation.grouping import Grouping
from cachecast.traffic.base import Traffic
from cachecast.traffic.calling import CacheKey, KeepAlive
from cachecast.traffic.port import Context, Port

# In Poisson requests: what it costs to start a replication, and to stop for one reply.
_SETTING_UP, _FEEDBACK = 3000, 1500


class Prompts(NamedTuple):
    """Request i has `stops[first[i]:end[i]]`."""

    first: Ints
    end: Ints
    stops: Array


class Composer(Protocol):
    def prompts(self, calls: Columns, port: Port) -> Prompts: ...


@dataclass(frozen=True)
class Lane:
    """A model, with caches and prices of its own."""

    model: Model
    policy: Policy
    tariff: Tariff


@dataclass(frozen=True)
class Workload:
    traffic: Traffic
    context: Context
    composer: Composer
    requests: float
    """Expected in one replication."""
    keep_alive: KeepAlive | None = None
    cache_key: CacheKey | None = None
    parent: int | None = None
    """A sub-agent's requests are sent by its parent's process."""
    role: str | None = None

    @property
    def runs_out(self) -> bool:
        """Whether its prefixes fall silent for good, and not just when the period ends."""
        return self.traffic.ends_by_itself or self.traffic.thread is not None

    @property
    def effort(self) -> float:
        each = self.traffic.effort(self.context)
        if each > 20 and self.context.latency.prefill_tokens_per_second:
            each += _FEEDBACK
        if self.keep_alive:
            each += 8 + self.keep_alive.max_pings / 4
        fixed = _SETTING_UP * (5 if self.traffic.thread else 1) * (3 if self.keep_alive else 1)
        return fixed + self.requests * each + self.traffic.extra_effort(self.context)


@dataclass(frozen=True)
class Plan:
    workloads: list[Workload]
    lanes: list[Lane]
    routing: Routing
    segments: list[str | None]
    """Their names, by number. Number 0 has none."""
    slots: int
    seed: int
    notes: list[str]
    grouping: Grouping | None = None
    sources: Sequence[str] = ()
    """The names of a replay's files."""

    @cached_property
    def prices(self) -> Floats:
        """Every lane's bands, in turn."""
        return np.concatenate([lane.tariff.prices for lane in self.lanes])

    @cached_property
    def first_bands(self) -> list[int]:
        sizes = [len(lane.tariff.prices) for lane in self.lanes]
        return [sum(sizes[:index]) for index in range(len(sizes))]

    @property
    def groups(self) -> int:
        return len(self.grouping.names) if self.grouping else 1

    @property
    def rows(self) -> int:
        """Of a tally."""
        return self.groups * 2 * len(self.prices)

    @cached_property
    def by_chance(self) -> bool:
        return any(leaves_to_chance(lane.policy) for lane in self.lanes)

    @cached_property
    def pings(self) -> bool:
        return any(workload.keep_alive for workload in self.workloads)

    @cached_property
    def feeds_back(self) -> bool:
        return any(w.context.latency.prefill_tokens_per_second for w in self.workloads)

    @cached_property
    def late_lanes(self) -> Array | None:
        """Which lanes make an entry readable only when the reply has ended, if any does."""
        late = [lane.model.rules.ready_after_reply for lane in self.lanes]
        return np.array(late) if any(late) else None

    @cached_property
    def period(self) -> float | None:
        """The length of the run, unless all its traffic ends by itself."""
        periods = [w.context.until for w in self.workloads if not w.traffic.ends_by_itself]
        return max(periods, default=None)

    @property
    def requests(self) -> float:
        return sum(workload.requests for workload in self.workloads)

    @cached_property
    def effort(self) -> float:
        """Of one replication, in Poisson requests."""
        return sum(workload.effort for workload in self.workloads) + 20 * self.rows
