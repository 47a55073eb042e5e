"""How long requests waited for their first token, counted in bins so that any number fits."""

from dataclasses import dataclass, field

import numpy as np

from cachecast.core.arrays import Floats, Ints, zeros
from cachecast.simulation.grouping import MOST_GROUPS

_DIGITS = 4
_MICROSECONDS = 1e6
_GROUPS = MOST_GROUPS + 1  # with that of the workloads which lack a label


@dataclass(frozen=True)
class Waits:
    """A bin is a wait in microseconds, to four digits, together with a group."""

    bins: Ints = field(default_factory=lambda: zeros(0))
    counts: Ints = field(default_factory=lambda: zeros(0))

    @classmethod
    def of(cls, seconds: Floats, groups: Ints) -> "Waits":
        """Returns the counts of these waits, each in its group."""
        micros = (seconds * _MICROSECONDS).clip(1)
        step = 10 ** (np.floor(np.log10(micros)) + 1 - _DIGITS).clip(0)
        rounded = ((micros / step).round() * step).astype(np.int64)
        return cls(*np.unique(rounded * _GROUPS + groups, return_counts=True))

    def __add__(self, other: "Waits") -> "Waits":
        if not len(other.bins):
            return self
        bins, which = np.unique(np.concatenate([self.bins, other.bins]), return_inverse=True)
        counts = np.bincount(which, np.concatenate([self.counts, other.counts]))
        return Waits(bins, counts.astype(np.int64))

    def group(self, index: int) -> "Waits":
        """Returns the waits of one group alone."""
        is_own = self.bins % _GROUPS == index
        return Waits(self.bins[is_own], self.counts[is_own])

    def mean(self) -> float | None:
        """Returns the mean wait in seconds, or None if there are no requests."""
        if not len(self.bins):
            return None
        return float(np.average(self.bins // _GROUPS, weights=self.counts) / _MICROSECONDS)

    def percentile(self, percent: int) -> float | None:
        """Returns the shortest wait, in seconds, that so many requests in 100 did not exceed."""
        if not len(self.bins):
            return None
        so_far = self.counts.cumsum()
        found = (100 * so_far).searchsorted(percent * so_far[-1])
        return float(self.bins[found] // _GROUPS / _MICROSECONDS)
