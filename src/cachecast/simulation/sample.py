"""What some replications of a plan came to."""

from dataclasses import dataclass

import numpy as np

from cachecast.arrays import Floats, Ints
from cachecast.billing import plain_prices
from cachecast.cache import records as r
from cachecast.simulation.gateway import Gateway, Watchers
from cachecast.simulation.plan import Plan

# The figures kept for each replication, from which intervals come.
COST, PLAIN_COST, READ, CACHEABLE = range(4)


@dataclass(frozen=True)
class Sample:
    totals: Ints
    """Summed over the replications, by band and column."""
    misses: Ints
    """Summed too, by band, cause, segment and class of tokens."""
    series: Floats
    """A row for each replication; or for each slice of a lone one, scaled to the whole."""
    elapsed: Floats
    random: bool
    was_cut: bool

    @property
    def count(self) -> int:
        return len(self.elapsed)

    def __add__(self, later: "Sample") -> "Sample":
        totals = self.totals + later.totals
        totals[..., r.LONGEST] = np.maximum(self.totals, later.totals)[..., r.LONGEST]
        return Sample(
            totals,
            self.misses + later.misses,
            np.concatenate([self.series, later.series]),
            np.concatenate([self.elapsed, later.elapsed]),
            self.random or later.random,
            self.was_cut or later.was_cut,
        )


def simulate(
    plan: Plan, replications: range, slices: int = 1, watchers: Watchers | None = None
) -> Sample:
    bands = len(plan.prices)
    totals = np.zeros((len(replications), slices, bands, r.TALLY_WIDTH), np.int64)
    misses = np.zeros((bands, r.NO_CAUSE + 1, len(plan.segments), r.UNCACHED + 1), np.int64)
    elapsed = np.zeros(len(replications))
    random = was_cut = False
    for index, replication in enumerate(replications):
        gateway = Gateway(plan, replication, totals[index], misses, watchers or Watchers())
        elapsed[index] = gateway.run()
        random |= gateway.streams.used
        was_cut |= any(port.was_cut for port in gateway.ports)
    rows = totals.reshape(-1, bands, r.TALLY_WIDTH)
    summed = rows.sum(axis=0)
    summed[..., r.LONGEST] = rows[..., r.LONGEST].max(axis=0)
    series = _series(plan, rows if random else summed[None] / len(replications))
    scale = slices if random else 1
    return Sample(summed, misses[:, : r.NO_CAUSE], series * scale, elapsed, random, was_cut)


def _series(plan: Plan, rows: Ints | Floats) -> Floats:
    tokens = rows[..., : r.CLASSES]
    figures = [
        (tokens * plan.prices).sum(axis=-1),
        (tokens * plain_prices(plan.prices)).sum(axis=-1),
        rows[..., r.READ],
        rows[..., r.CACHEABLE],
    ]
    return np.stack([figure.sum(axis=-1) for figure in figures], axis=-1)
