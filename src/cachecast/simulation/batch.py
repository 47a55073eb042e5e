"""Requests on their way to the caches."""

from typing import NamedTuple

import numpy as np

from cachecast.cache.records import STOP, Requests
from cachecast.core.arrays import Array, Columns, in_time_order, joined, places, starts
from cachecast.simulation.plan import Plan


class Batch(NamedTuple):
    calls: Columns
    stops: Array

    def trimmed(self) -> "Batch":
        """Cheap to copy, even if its stops are those of a whole log."""
        used = (self.calls["end"] - self.calls["first"]).sum()
        return self.compacted() if len(self.stops) > 2 * used else self

    def compacted(self) -> "Batch":
        """With only the stops that its requests use."""
        counts = self.calls["end"] - self.calls["first"]
        used = np.repeat(self.calls["first"], counts) + places(counts)
        stops = self.stops.view(np.uint64).reshape(len(self.stops), -1).take(used, axis=0)
        first = starts(counts)
        return Batch(self.calls | {"first": first, "end": first + counts}, stops.view(STOP).ravel())


def merged(batches: list[Batch]) -> Batch:
    """In time order. At one instant, the earlier batch comes first."""
    if len(batches) == 1:
        return batches[0]
    if all(batch.stops is batches[0].stops for batch in batches):
        return Batch(in_time_order(joined([batch.calls for batch in batches])), batches[0].stops)
    parts, offset = [], 0
    for calls, stops in batches:
        parts.append(calls | {"first": calls["first"] + offset, "end": calls["end"] + offset})
        offset += len(stops)
    stops = np.concatenate([batch.stops.view(np.uint64) for batch in batches])
    return Batch(in_time_order(joined(parts)), stops.view(STOP))


def requests_of(plan: Plan, lane: int, batch: Batch) -> Requests:
    """A tally's rows go by group, then requests before pings, then band of prices."""
    calls, bands = batch.calls, len(plan.prices)
    row = plan.lanes[lane].tariff.bands(calls["time"])
    if lane:
        row = row + plan.first_bands[lane]
    if "ping" in calls:
        row = row + calls["ping"] * bands
    if "group" in calls:
        row = row + calls["group"] * 2 * bands
    return Requests(
        calls["time"],
        calls["ready"],
        calls["prefill"],
        calls["first"],
        calls["end"],
        calls["output"],
        calls["place"],
        row,
        calls["chance"],
        batch.stops,
    )
