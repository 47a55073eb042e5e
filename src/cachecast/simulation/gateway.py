"""One replication: gathers the sources' requests in time order and takes them to the caches."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import simpy

from cachecast.arrays import Array, Columns, Ints, in_time_order, joined, take, zeros
from cachecast.cache.cache import Cache, leaves_to_chance
from cachecast.cache.records import CAUSE, Requests, Tally
from cachecast.distributions import Streams
from cachecast.simulation.plan import Plan
from cachecast.traffic.port import Port, Process

_NO_RECORDS = np.zeros((0, CAUSE + 2), np.int64)


class Batch(NamedTuple):
    calls: Columns
    stops: Array


class Watchers(NamedTuple):
    served: Callable[[int], None] | None = None
    """Told how many requests were just served."""
    records: Callable[[Batch, Ints], None] | None = None
    """Given each batch, and for each request its tokens by class, its cause and its row."""


class Gateway:
    """`totals` has a tally for each of the equal slices of the period; most runs are one slice."""

    def __init__(
        self, plan: Plan, replication: int, totals: Ints, misses: Ints, watchers: Watchers
    ) -> None:
        self._plan, self._watchers = plan, watchers
        self._slices, self._totals, self._misses = totals, totals[0], misses
        self._env = simpy.Environment()
        self.streams = Streams(plan.seed, replication)
        self.ports = [Port(self._env, self.streams, w.context, self.serve) for w in plan.workloads]
        self._caches = [Cache(lane.policy, plan.slots) for lane in plan.lanes]
        self._by_chance = any(leaves_to_chance(lane.policy) for lane in plan.lanes)
        self._routed = 0

    def run(self) -> float:
        """Returns the simulated time that it took."""
        for workload, port in zip(self._plan.workloads, self.ports, strict=True):
            self._env.process(workload.traffic.process(port))
        if len(self._slices) > 1:
            self._env.process(self._next_slices())
        self._env.run()
        self.serve(math.inf)
        for port in self.ports:
            port.close()
        return float(self._plan.period or self._env.now)

    def _next_slices(self) -> Process:
        for totals in self._slices[1:]:
            yield self._env.timeout((self._plan.period or 0) / len(self._slices))
            self.serve()
            self._totals = totals

    def serve(self, before: float | None = None) -> None:
        before = self._env.now if before is None else before
        due = {i: calls for i, port in enumerate(self.ports) if (calls := port.take(before))}
        if not due:
            return
        self._route(due)
        batch = _merged([self._composed(index, calls) for index, calls in due.items()])
        count = len(batch.calls["time"])
        each = np.empty((count, CAUSE + 2), np.int64) if self._watchers.records else _NO_RECORDS
        if len(self._caches) == 1:
            self._serve_lane(0, batch, each)
        for lane in range(len(self._caches)) if len(self._caches) > 1 else []:
            rows = np.flatnonzero(batch.calls["lane"] == lane)
            own = each[rows] if len(each) else each
            self._serve_lane(lane, Batch(take(batch.calls, rows), batch.stops), own)
            if len(each):
                each[rows] = own
        if self._watchers.records:
            self._watchers.records(batch, each)
        if self._watchers.served:
            self._watchers.served(count)

    def _route(self, due: dict[int, Columns]) -> None:
        caches, by = self._plan.routing.caches, self._plan.routing.by
        if caches > 1 and by == "round_robin":
            order = np.concatenate([calls["time"] for calls in due.values()]).argsort(kind="stable")
            turns = np.empty_like(order)
            turns[order] = np.arange(self._routed, self._routed + len(order)) % caches
            self._routed += len(order)
        for index, calls in due.items():
            count = len(calls["time"])
            if caches == 1:
                calls["cache"] = zeros(count)
            elif by == "round_robin":
                calls["cache"], turns = turns[:count], turns[count:]
            elif by == "random":
                calls["cache"] = (self.ports[index].rng("cache").random(count) * caches).astype(int)
            else:
                calls["cache"] = calls[by] % caches

    def _composed(self, index: int, calls: Columns) -> Batch:
        port, count = self.ports[index], len(calls["time"])
        calls["first"], calls["end"], stops = self._plan.workloads[index].composer.prompts(
            calls, port
        )
        by_chance = self._by_chance
        calls["chance"] = (
            port.rng("chance").random(count) if by_chance else zeros(count).view(float)
        )
        return Batch(calls, stops)

    def _serve_lane(self, lane: int, batch: Batch, each: Ints) -> None:
        tally = Tally(self._totals, self._misses, self._plan.lanes[lane].tariff.sizes, each)
        self._caches[lane].serve(requests_of(self._plan, lane, batch), tally)


def requests_of(plan: Plan, lane: int, batch: Batch) -> Requests:
    calls = batch.calls
    row = plan.lanes[lane].tariff.bands(calls["time"])
    if lane:
        row = row + plan.first_bands[lane]
    return Requests(
        calls["time"],
        calls["delay"],
        calls["first"],
        calls["end"],
        calls["output"],
        calls["cache"],
        row,
        calls["chance"],
        batch.stops,
    )


def _merged(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    parts, offset = [], 0
    for calls, stops in batches:
        parts.append(calls | {"first": calls["first"] + offset, "end": calls["end"] + offset})
        offset += len(stops)
    stops = np.concatenate([batch.stops.view(np.uint64) for batch in batches])
    return Batch(in_time_order(joined(parts)), stops.view(batches[0].stops.dtype))
