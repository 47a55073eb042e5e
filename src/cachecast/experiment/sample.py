"""What some replications of a plan came to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cachecast.billing import plain_prices
from cachecast.cache import records as r
from cachecast.core.arrays import Floats, Ints
from cachecast.simulation.gateway import Gateway, Watchers
from cachecast.simulation.plan import Plan

# The figures kept for each replication, from which intervals come.
COST, PLAIN_COST, READ, CACHEABLE = range(4)


@dataclass(frozen=True)
class Sample:
    totals: Ints
    """Summed over the replications: by group, requests and then pings, band and column."""
    misses: Ints
    """Summed too: by group, band, cause, segment and class of tokens."""
    by_group: Floats
    """A row for each replication; or for each slice of a lone one, scaled to the whole."""
    elapsed: Floats
    queued: Floats
    """Seconds that requests waited to be sent, in each replication."""
    random: bool
    was_cut: bool

    @property
    def count(self) -> int:
        return len(self.elapsed)

    @property
    def requests(self) -> float:
        """In a replication."""
        return float(self.totals[:, 0, :, r.REQUESTS].sum() / self.count)

    @cached_property
    def series(self) -> Floats:
        return np.asarray(self.by_group.sum(axis=1))

    def group(self, index: int) -> "Sample":
        one = slice(index, index + 1)
        return replace(
            self, totals=self.totals[one], misses=self.misses[one], by_group=self.by_group[:, one]
        )

    def __add__(self, later: "Sample") -> "Sample":
        totals = self.totals + later.totals
        totals[..., r.LONGEST] = np.maximum(self.totals, later.totals)[..., r.LONGEST]
        return Sample(
            totals,
            self.misses + later.misses,
            np.concatenate([self.by_group, later.by_group]),
            np.concatenate([self.elapsed, later.elapsed]),
            np.concatenate([self.queued, later.queued]),
            self.random or later.random,
            self.was_cut or later.was_cut,
        )


def empty_misses(plan: Plan) -> Ints:
    return np.zeros((plan.rows, r.NO_CAUSE + 1, len(plan.segments), r.UNCACHED + 1), np.int64)


def simulate(
    plan: Plan, replications: range, slices: int = 1, watchers: Watchers | None = None
) -> Sample:
    totals = np.zeros((len(replications), slices, plan.rows, r.TALLY_WIDTH), np.int64)
    misses = empty_misses(plan)
    elapsed, queued = np.zeros((2, len(replications)))
    random = was_cut = False
    for index, replication in enumerate(replications):
        gateway = Gateway(plan, replication, totals[index], misses, watchers or Watchers())
        elapsed[index] = gateway.run()
        queued[index] = sum(port.queued for port in gateway.ports)
        random |= gateway.streams.used
        was_cut |= any(port.was_cut for port in gateway.ports)
    shape = plan.groups, 2, len(plan.prices)
    rows = totals.reshape(-1, *shape, r.TALLY_WIDTH)
    summed = rows.sum(axis=0)
    summed[..., r.LONGEST] = rows[..., r.LONGEST].max(axis=0)
    series = (
        _series(plan, rows) * slices if random else _series(plan, summed[None] / len(replications))
    )
    of_requests = misses.reshape(*shape, *misses.shape[1:])[:, 0, :, : r.NO_CAUSE]
    return Sample(summed, of_requests, series, elapsed, queued, random, was_cut)


def _series(plan: Plan, rows: Ints | Floats) -> Floats:
    requests = rows[:, :, 0]
    figures = [
        (rows[..., : r.CLASSES].sum(axis=2) * plan.prices).sum(axis=-1),
        (requests[..., : r.CLASSES] * plain_prices(plan.prices)).sum(axis=-1),
        requests[..., r.READ],
        requests[..., r.CACHEABLE],
    ]
    return np.stack([figure.sum(axis=-1) for figure in figures], axis=-1)
