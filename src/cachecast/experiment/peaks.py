"""The busiest minute of a replication, as providers count it toward their rate limits.

A minute is any 60 seconds, and not one of the clock. A lane is a set of requests with a busiest
minute of its own: all of them, a group, or those of one cache.
"""

import numpy as np

from cachecast.cache import usage
from cachecast.core.arrays import INSTANT, Bools, Floats, Ints, zeros
from cachecast.core.columns import TimedColumns, zero
from cachecast.core.compiled import inline, kernel
from cachecast.core.quantities import MINUTE
from cachecast.simulation.plan import Plan

MEASURES = ("requests", "input_tokens", "output_tokens")
_REQUESTS, _INPUT, _OUTPUT = range(len(MEASURES))
_WINDOW = MINUTE - INSTANT


class Counted(TimedColumns):
    """Requests and pings in time order, each with what it adds to the three measures."""

    amounts: Ints
    """By request and measure."""
    group: Ints = zero()
    cache: Ints = zero()

    @property
    def is_live(self) -> Bools:
        """Returns for each whether it is sent by itself, and not in a batch."""
        return np.asarray(self.amounts[:, _REQUESTS] > 0)


class Peaks:
    """Follows the busiest minutes of one replication. Each array is by lane and measure."""

    def __init__(self, plan: Plan) -> None:
        groups, _, _ = plan.tally_shape
        self.whole, self.by_group, self.by_cache = (
            np.zeros((lanes, len(MEASURES)), np.int64) for lanes in (1, groups, plan.caches)
        )
        if groups == 1:
            self.by_group = self.whole
        self._is_limited, self._counts_reads = _limits_by_row(plan)
        self._last_minute: list[Counted] = []

    @property
    def held(self) -> int:
        """Returns how many requests it goes over again with each addition."""
        return sum(part.size for part in self._last_minute)

    def amounts(self, tokens: Ints, rows: Ints) -> Ints:
        """Returns `Counted.amounts`, given the requests' tokens and their rows of the tally."""
        amounts = np.empty((len(rows), len(MEASURES)), np.int64)
        _count(tokens, rows, self._is_limited, self._counts_reads, amounts)
        return amounts

    def add(self, later: Counted) -> None:
        """Takes requests that come after all those so far."""
        requests = Counted.joined([*self._last_minute, later])
        _raise(self.whole, requests, zeros(requests.size))
        if len(self.by_group) > 1:
            _raise(self.by_group, requests, requests.group)
        if len(self.by_cache) > 1:
            _raise(self.by_cache, requests, requests.cache)
        first_kept = requests.time.searchsorted(requests.time[-1] - MINUTE)
        self._last_minute = [requests.take(slice(first_kept, None))]


def _limits_by_row(plan: Plan) -> tuple[Ints, Ints]:
    """Returns 1 or 0 for each row of the tally: whether its requests count, and their reads."""
    is_limited, counts_reads = np.zeros((2, *plan.tally_shape), np.int64)
    for planned in plan.models:
        is_limited[..., planned.bands] = not planned.model.identity.batch  # it has other limits
        counts_reads[..., planned.bands] = planned.model.rate_limit.counts_reads is not False
    return is_limited.ravel(), counts_reads.ravel()


def _raise(peaks: Ints, requests: Counted, lanes: Ints) -> None:
    """Raises each lane's peaks to those within these requests."""
    _slide(requests.time, requests.amounts, lanes, np.zeros_like(peaks), peaks)


@kernel
def _count(tokens: Ints, rows: Ints, is_limited: Ints, counts_reads: Ints, amounts: Ints) -> None:
    for i in range(len(rows)):
        unread = tokens[i, usage.WRITE] + tokens[i, usage.LONG_WRITE] + tokens[i, usage.UNCACHED]
        read = tokens[i, usage.READ] * counts_reads[rows[i]]
        counts = is_limited[rows[i]]
        amounts[i, _REQUESTS] = counts
        amounts[i, _INPUT] = counts * (unread + read)
        amounts[i, _OUTPUT] = counts * tokens[i, usage.OUTPUT]


@kernel
def _slide(time: Floats, amounts: Ints, lanes: Ints, sums: Ints, peaks: Ints) -> None:
    """Moves a minute along the requests, with each lane's `sums` of what is within it."""
    oldest = 0
    for i in range(len(time)):
        lane = lanes[i]
        _add(sums, lane, amounts, i, 1)
        # Old requests leave only when a peak is at stake, which is several times as fast.
        if _passes(sums, peaks, lane):
            while time[oldest] <= time[i] - _WINDOW:
                _add(sums, lanes[oldest], amounts, oldest, -1)
                oldest += 1
            for measure in range(len(MEASURES)):
                peaks[lane, measure] = max(peaks[lane, measure], sums[lane, measure])


@inline
def _add(sums: Ints, lane: int, amounts: Ints, request: int, sign: int) -> None:
    for measure in range(len(MEASURES)):
        sums[lane, measure] += sign * amounts[request, measure]


@inline
def _passes(sums: Ints, peaks: Ints, lane: int) -> bool:
    passes = False
    for measure in range(len(MEASURES)):
        passes |= sums[lane, measure] > peaks[lane, measure]
    return passes
