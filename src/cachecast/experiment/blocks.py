"""The counts of replications, summed in a few blocks so that any number of them fits in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cachecast.cache import usage
from cachecast.core.arrays import Floats, Ints
from cachecast.core.streams import Control

OTHER_SEEDS = 1 << 20
"""Choices are made on the replications from here on, and then measured on those from 0."""
_MOST_BLOCKS = 64


@dataclass(frozen=True)
class Blocks:
    """Consecutive replications. Each array has a row for each block."""

    replications: range
    totals: Ints
    """Then by group, requests and then pings, band and column."""
    misses: Ints
    """Then by group, band, cause, segment and column."""
    surpluses: dict[Control, Floats]
    """For each control, its sum in each replication, less the sum that is expected."""

    @property
    def starts(self) -> Ints:
        """Returns where each block begins among the replications."""
        return block_starts(self.replications)

    @property
    def sizes(self) -> Ints:
        """Returns the number of replications in each block."""
        return np.diff(self.starts, append=len(self.replications))

    def sums(self, values: Floats) -> Floats:
        """Returns each block's sum, given a row for each replication."""
        return np.add.reduceat(values, self.starts)

    def group(self, index: int) -> "Blocks":
        """Returns the counts of one group alone."""
        one = slice(index, index + 1)
        return replace(self, totals=self.totals[:, one], misses=self.misses[:, one])

    def __add__(self, later: "Blocks") -> "Blocks":
        both = self, later
        replications = range(self.replications.start, later.replications.stop)
        old_starts = np.concatenate([self.starts, len(self.replications) + later.starts])
        joins = old_starts.searchsorted(block_starts(replications))
        return Blocks(
            replications,
            totals=summed_totals(np.concatenate([each.totals for each in both]), joins),
            misses=np.add.reduceat(np.concatenate([each.misses for each in both]), joins),
            surpluses={
                control: np.concatenate([each._surplus(control) for each in both])
                for control in self.surpluses | later.surpluses
            },
        )

    def _surplus(self, control: Control) -> Floats:
        return self.surpluses.get(control, np.zeros(len(self.replications)))


def block_starts(replications: range) -> Ints:
    """Returns where each block begins among these replications.

    Blocks double in size as replications are added, so they are the same however the work is split.
    """
    first = replications.start % OTHER_SEEDS
    last = first + len(replications) - 1
    size = 1 << (last // _MOST_BLOCKS).bit_length()
    return np.arange(-(first % size), len(replications), size).clip(0)


def summed_totals(totals: Ints, starts: Ints | Sequence[int]) -> Ints:
    """Returns the sum of the rows from each start to the next, except for the MAXIMA."""
    summed: Ints = np.add.reduceat(totals, starts)
    summed[..., usage.MAXIMA] = np.maximum.reduceat(totals[..., usage.MAXIMA], starts)
    return summed
