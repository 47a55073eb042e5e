"""The busiest minute of a replication, as providers count it toward their rate limits.

A minute is any 60 seconds, and not one of the clock. A lane is a set of requests with a busiest
minute of its own: all of them, a group, or those of one cache.
"""

from typing import Any, NamedTuple

import numpy as np

from cachecast.cache import usage
from cachecast.core.arrays import INSTANT, Array, Floats, Ints, as_words
from cachecast.core.compiled import inline, kernel
from cachecast.core.quantities import MINUTE
from cachecast.simulation.plan import Plan

MEASURES = ("requests", "input_tokens", "output_tokens")
_REQUESTS, _INPUT, _OUTPUT = range(len(MEASURES))
_WINDOW = MINUTE - INSTANT
# A request or a ping that is counted, with what it adds to the three measures.
_COUNTED = np.dtype(
    [("time", "f8"), ("input", "i8"), ("output", "i8"), ("requests", "i4"), ("lane", "i4")]
)


class Limits(NamedTuple):
    """What counts toward the rate limits. Each has 1 or 0 for each row of the tally."""

    is_limited: Ints
    """Its requests are sent by themselves. A batch has other limits."""
    counts_reads: Ints

    @classmethod
    def of(cls, plan: Plan) -> "Limits":
        """Returns those of the plan's models."""
        is_limited, counts_reads = np.zeros((2, *plan.tally_shape), np.int64)
        for planned in plan.models:
            is_limited[..., planned.bands] = not planned.model.identity.batch
            counts_reads[..., planned.bands] = planned.model.rate_limit.counts_reads is not False
        return cls(is_limited.ravel(), counts_reads.ravel())


class Peaks:
    """Follows the busiest minute of each of some lanes, through one replication."""

    def __init__(self, limits: Limits, lanes: int) -> None:
        self.by_lane = np.zeros((lanes, len(MEASURES)), np.int64)
        """By lane and measure."""
        self._limits = limits
        self._sums = np.zeros_like(self.by_lane)
        # The requests from `_oldest` up to `_end` are those in the sums.
        self._counted = np.empty(0, _COUNTED)
        self._oldest = self._end = 0

    def add(self, time: Floats, tokens: Ints, rows: Ints, lanes: Ints) -> None:
        """Takes requests that come after all those so far, with their tokens and tally rows."""
        self._make_room(len(time))
        added = self._counted[self._end : self._end + len(time)]
        self._end += len(time)
        _count(time, tokens, rows, lanes, self._limits, added)
        window = self._counted[self._oldest : self._end]
        self._oldest += _slide(window, len(window) - len(time), self._sums, self.by_lane)

    def _make_room(self, more: int) -> None:
        """Moves the requests in the sums to the front, unless there is room for so many more."""
        if self._end + more <= len(self._counted):
            return
        held = as_words(self._counted[self._oldest : self._end])
        # Room for as many again keeps the moving in proportion to the requests.
        if 2 * len(held) + more > len(self._counted):
            self._counted = np.empty(3 * len(held) + more, _COUNTED)
        as_words(self._counted)[: len(held)] = held
        self._oldest, self._end = 0, len(held)


@kernel
def _count(
    time: Floats, tokens: Ints, rows: Ints, lanes: Ints, limits: Limits, counted: Array
) -> None:
    for i in range(len(time)):
        unread = tokens[i, usage.WRITE] + tokens[i, usage.LONG_WRITE] + tokens[i, usage.UNCACHED]
        read = tokens[i, usage.READ] * limits.counts_reads[rows[i]]
        counts = limits.is_limited[rows[i]]
        request = counted[i]
        request["time"] = time[i]
        request["lane"] = lanes[i]
        request["requests"] = counts
        request["input"] = counts * (unread + read)
        request["output"] = counts * tokens[i, usage.OUTPUT]


@kernel
def _slide(counted: Array, first_new: int, sums: Ints, peaks: Ints) -> int:
    """Moves a minute along the new requests, and returns how many have left the lanes' `sums`."""
    oldest = 0
    for i in range(first_new, len(counted)):
        lane = counted[i]["lane"]
        _add(sums, counted[i], 1)
        # Old requests leave only when a peak is at stake, which is several times as fast.
        if _passes(sums, peaks, lane) or i == len(counted) - 1:
            while counted[oldest]["time"] <= counted[i]["time"] - _WINDOW:
                _add(sums, counted[oldest], -1)
                oldest += 1
            for measure in range(len(MEASURES)):
                peaks[lane, measure] = max(peaks[lane, measure], sums[lane, measure])
    return oldest


@inline
def _add(sums: Ints, request: Any, sign: int) -> None:
    lane = request["lane"]
    sums[lane, _REQUESTS] += sign * request["requests"]
    sums[lane, _INPUT] += sign * request["input"]
    sums[lane, _OUTPUT] += sign * request["output"]


@inline
def _passes(sums: Ints, peaks: Ints, lane: int) -> bool:
    passes = False
    for measure in range(len(MEASURES)):
        passes |= sums[lane, measure] > peaks[lane, measure]
    return passes
