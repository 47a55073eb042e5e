"""Requests that have their prompts, on the way from their clients to the caches."""

from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import STOP, Prompts
from cachecast.core import keys
from cachecast.core.arrays import Array, Bools, Floats, Ints, Keys
from cachecast.core.columns import TimedColumns, zero


class Outgoing(TimedColumns):
    """Requests and pings of any workloads. Request i has `stops[first[i]:end[i]]` of its batch."""

    first: Ints
    end: Ints
    output: Ints
    ready_after: Floats
    """Seconds until what it writes can be read, besides any prefill."""
    prefill: Floats = zero(np.float64)
    """Further seconds for each token that is not read."""
    first_token: Floats = zero(np.float64)
    """As in Requests, but only where some workload's latency depends on hits."""
    model: Ints = zero()
    """Which of the plan's models."""
    workload: Ints = zero()
    conversation: Ints = zero()
    """Counts from 1 within its workload, and is 0 or less for a request outside any."""
    is_ping: Bools = zero(np.bool_)

    # As in Requests.
    final: Bools = zero(np.bool_)
    ticket: Ints = zero()
    log_row: Ints = zero()
    log_file: Ints = zero()

    # As in Histories.
    lineage: Keys = zero(np.uint64)
    history_stop: Ints = zero()
    history_tokens: Ints = zero()
    history_blocks: Ints = zero()
    history_calls: Ints = zero()

    group_label: Ints = zero()
    """The value of the label by which results are broken down."""
    labels: Ints = zero()
    """By request and the plan's `kept_labels`. It is -1 where a workload has no such label."""
    miss_draw: Floats = zero(np.float64)
    """One uniform draw, which settles all that its cache leaves to chance."""
    is_fated: Bools = zero(np.bool_)
    """A log has settled its `miss_draw`."""
    miss_rate: Floats = zero(np.float64)
    """The chance that it misses a prefix which is there."""
    has_own_miss_rate: Bools = zero(np.bool_)
    """A log has settled its `miss_rate`. Otherwise it takes that of its model."""

    # What the client says of where the request goes. Its pings say the same.
    sticky_cache: Ints = zero()
    cache_key: Keys = zero(np.uint64)
    """0 if it has none."""

    # Where routing takes it.
    cache: Ints = zero()
    """Which of the user's separate caches."""
    machine: Ints = zero()
    """The cache, or the provider's machine behind it if there is a cache key."""


class Batch(NamedTuple):
    """Some requests in time order, and the stops of their prompts."""

    requests: Outgoing
    stops: Array

    @property
    def prompts(self) -> Prompts:
        """Returns the requests' prompts."""
        return Prompts(self.requests.first, self.requests.end, self.stops)

    def take(self, rows: Array | slice) -> "Batch":
        """Returns some of the requests, which keep their stops."""
        return Batch(self.requests.take(rows), self.stops)

    def with_prompts(self, prompts: Prompts) -> "Batch":
        """Returns the same requests with other prompts."""
        requests = self.requests.copy()
        requests.first, requests.end = prompts.first, prompts.end
        return Batch(requests, prompts.stops)

    def compacted(self) -> "Batch":
        """Returns a copy in which each request has stops of its own, and no stop is unused."""
        return self.with_prompts(self.prompts.compacted())

    def trimmed(self) -> "Batch":
        """Returns the batch, compacted if it uses less than half of its stops.

        That makes it cheap to copy, even if its stops were those of a whole log.
        """
        used = (self.requests.end - self.requests.first).sum()
        if len(self.stops) > 2 * used:
            return self.compacted()
        return self


def merged(batches: list[Batch]) -> Batch:
    """Returns all their requests in time order. At one instant, the earlier batch comes first."""
    if len(batches) == 1:
        return batches[0]
    stops = batches[0].stops
    parts = [batch.requests for batch in batches]
    if any(batch.stops is not stops for batch in batches):
        parts, stops = _on_joined_stops([batch.trimmed() for batch in batches])
    return Batch(Outgoing.joined(parts).in_time_order(), stops)


def _on_joined_stops(batches: list[Batch]) -> tuple[list[Outgoing], Array]:
    """Returns each batch's requests, pointed into one array of all the stops, and that array."""
    parts = []
    offset = 0
    for requests, stops in batches:
        moved = requests.copy()
        moved.first, moved.end = requests.first + offset, requests.end + offset
        parts.append(moved)
        offset += len(stops)
    # numpy copies plain words many times as fast as records.
    return parts, np.concatenate([batch.stops.view(np.uint64) for batch in batches]).view(STOP)


def conversation_keys(requests: Outgoing) -> Keys:
    """Returns a key for each request's conversation, which no other workload's has."""
    return np.asarray(
        keys.mix(requests.workload.view(np.uint64), requests.conversation.view(np.uint64))
    )
