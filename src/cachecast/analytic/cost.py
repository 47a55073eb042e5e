"""The cost of a prefix at a given hit rate."""

import math
from typing import NamedTuple


class ClosedForm(NamedTuple):
    """N (P ((1 - h) w + h r) + U), with each term in dollars for all N requests."""

    all_written: float
    all_read: float
    uncached: float
    """The cacheable prefixes at the plain price."""
    rest: float
    """The suffixes and the output."""

    def cost(self, hit_rate: float) -> float:
        return (1 - hit_rate) * self.all_written + hit_rate * self.all_read + self.rest

    @property
    def break_even(self) -> float | None:
        """The hit rate at which the cost equals that of no cache. None if there is none."""
        if not self.uncached or self.all_read > self.uncached:
            return None
        if self.all_written <= self.uncached * (1 + 1e-12):
            return 0.0
        return (self.all_written - self.uncached) / (self.all_written - self.all_read)


def poisson_rate_for(hit_rate: float, lifetime: float) -> float:
    """The Poisson rate at which a sliding lifetime gives this hit rate."""
    return -math.log1p(-hit_rate) / lifetime if hit_rate < 1 else math.inf
