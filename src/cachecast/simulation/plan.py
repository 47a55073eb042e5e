"""All that a replication needs, checked and worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from cachecast.arrays import Array, Columns, Floats, Ints
from cachecast.billing import Tariff
from cachecast.cache.records import Policy
from cachecast.providers.catalogue import Model
from cachecast.scenario.schema import Routing
from cachecast.traffic.base import Traffic
from cachecast.traffic.port import Context, Port

# What a replication costs before its first request, in Poisson requests.
_SETTING_UP = 3000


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
    def rows(self) -> int:
        """Of a tally."""
        return len(self.prices)

    @property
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
        return sum(
            _SETTING_UP + w.requests * w.traffic.effort + w.traffic.extra_effort(w.context)
            for w in self.workloads
        )
