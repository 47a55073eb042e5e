"""The cost of a prefix at a given hit rate, in the symbols of docs/model.md, "Closed forms"."""

import math
from typing import NamedTuple

# A write at the plain price may come out a rounding error dearer.
_ROUNDING_ERROR = 1e-12


class ClosedForm(NamedTuple):
    """Holds the terms of N (P ((1 - h) w + h r) + U), each in dollars for all N requests."""

    all_written: float
    """N P w: the cacheable prefixes, if every one were written."""
    all_read: float
    """N P r: the cacheable prefixes, if every one were read."""
    uncached: float
    """N P: the cacheable prefixes at the plain price."""
    rest: float
    """N U: the suffixes and the output."""

    def cost(self, hit_rate: float) -> float:
        """Returns the dollars that all requests cost at the hit rate h."""
        return (1 - hit_rate) * self.all_written + hit_rate * self.all_read + self.rest

    @property
    def break_even(self) -> float | None:
        """Returns (w - 1) / (w - r), the hit rate above which caching pays, or None if never."""
        if not self.uncached or self.all_read > self.uncached:
            return None
        if self.all_written <= self.uncached * (1 + _ROUNDING_ERROR):
            return 0.0
        return (self.all_written - self.uncached) / (self.all_written - self.all_read)


def poisson_rate_for(hit_rate: float, lifetime: float) -> float:
    """Returns the Poisson rate λ that gives this hit rate, by solving h = 1 - exp(-λT)."""
    if hit_rate < 1:
        return -math.log1p(-hit_rate) / lifetime
    return math.inf
