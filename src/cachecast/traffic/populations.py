"""Tenants, users, documents: sets from which each request or conversation draws a member."""

from functools import lru_cache
from typing import Annotated

import numpy as np

from cachecast.core.arrays import Array, Floats, Ints
from cachecast.core.quantities import POSITIVE, Count, Number, at_most
from cachecast.core.settings import Settings


class Population(Settings):
    """So many members, equally popular or by Zipf's law."""

    count: Annotated[Count, POSITIVE, at_most(10_000_000)]
    zipf: Annotated[Number, at_most(20)] = 0.0

    @property
    def shares(self) -> Floats:
        """Returns each member's share of the draws. Member 0 is the most popular."""
        weights = np.arange(1.0, self.count + 1) ** -self.zipf
        return np.asarray(weights / weights.sum())

    def draw(self, rng: np.random.Generator, size: int) -> Ints:
        """Returns so many members."""
        if not self.zipf:
            return (rng.random(size) * self.count).astype(np.int64)
        from cachecast.traffic import alias

        return alias.draw(_alias_table(self), rng.random(size))


@lru_cache(maxsize=8)
def _alias_table(population: Population) -> Array:
    from cachecast.traffic import alias

    return alias.table(population.shares)
