"""One replication: gathers the sources' requests in time order and takes them to the caches."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import simpy

from cachecast.cache import records as r
from cachecast.cache.cache import Cache
from cachecast.core.arrays import Columns, Ints, take, zeros
from cachecast.core.distributions import Streams
from cachecast.simulation.batch import Batch, merged, requests_of
from cachecast.simulation.pings import Pinger
from cachecast.simulation.plan import Plan
from cachecast.simulation.routing import Router
from cachecast.traffic.port import Port, Process

_NO_RECORDS = np.zeros((0, r.RECORD_WIDTH), np.int64)
# What a request keeps, once its prompt is made, if it is to be mixed with others.
_COLUMNS = "time delay ready prefill first end output cache place chance lane group source".split()
_LABELS = ("conversation", "worker", "ticket")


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
        self._router = Router(plan, self.ports)
        self._pinger = Pinger(plan, self.streams) if plan.pings else None

    def run(self) -> float:
        """Returns the simulated time that it took."""
        for workload, port in zip(self._plan.workloads, self.ports, strict=True):
            if workload.parent is None:
                self._env.process(workload.traffic.process(port))
            else:
                self.ports[workload.parent].children[workload.role or ""] = port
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
        for port in self.ports:
            if port.collect:
                port.collect()
        due = {i: calls for i, port in enumerate(self.ports) if (calls := port.take(before))}
        self._router.route(due)
        batches = [self._composed(index, calls) for index, calls in due.items()]
        if self._pinger:
            batches = [merged(batches).trimmed()] if batches else []
            batches += filter(None, [self._pinger.pings(next(iter(batches), None), before)])
        if batches:
            self._through_caches(merged(batches))

    def _composed(self, index: int, calls: Columns) -> Batch:
        plan, port, count = self._plan, self.ports[index], len(calls["time"])
        workload, latency, none = plan.workloads[index], port.context.latency, zeros(count)
        if len(plan.lanes) > 1 and "lane" not in calls:
            calls["lane"] = np.full(count, next(iter(port.context.lanes)))
        calls["first"], calls["end"], stops = workload.composer.prompts(calls, port)
        if "luck" in calls or not plan.by_chance:
            calls["chance"] = calls.get("luck", none.view(float))
        else:
            calls["chance"] = port.rng("chance").random(count)
        speed = latency.prefill_tokens_per_second
        calls["prefill"] = np.full(count, 1 / speed) if speed else none.view(float)
        calls["ready"] = calls["delay"]
        if latency.write_delay.mean:
            calls["ready"] = calls["ready"] + port.draw(latency.write_delay, "write_delay", count)
        if plan.late_lanes is not None:
            late = plan.late_lanes[calls.get("lane", none)]
            calls["ready"] = calls["ready"] + late * calls["output"] / latency.tokens_per_second
        if not (plan.grouping or plan.pings or len(self.ports) > 1 or speed):
            return Batch(calls, stops)
        calls["workload"] = np.full(count, index)
        if plan.grouping:
            calls["group"] = plan.grouping.groups(calls)
        kept = {name: calls[name] for name in [*_COLUMNS, "workload"] if name in calls}
        kept |= {name: calls[name] if name in calls else none - 1 for name in _LABELS}
        return Batch(kept | {"ping": none}, stops)

    def _through_caches(self, batch: Batch) -> None:
        calls, count = batch.calls, len(batch.calls["time"])
        recorded = self._watchers.records or self._plan.feeds_back
        each = np.empty((count, r.RECORD_WIDTH), np.int64) if recorded else _NO_RECORDS
        if len(self._caches) == 1:
            self._serve_lane(0, batch, each)
        for lane in range(len(self._caches)) if len(self._caches) > 1 else []:
            rows = np.flatnonzero(calls["lane"] == lane)
            own = each[rows] if recorded else each
            self._serve_lane(lane, Batch(take(calls, rows), batch.stops), own)
            if recorded:
                each[rows] = own
        if self._plan.feeds_back:
            self._report_waits(calls, each)
        if self._watchers.records:
            self._watchers.records(batch, each)
        if self._watchers.served:
            self._watchers.served(count)

    def _serve_lane(self, lane: int, batch: Batch, each: Ints) -> None:
        tally = r.Tally(self._totals, self._misses, self._plan.lanes[lane].tariff.sizes, each)
        self._caches[lane].serve(requests_of(self._plan, lane, batch), tally)

    def _report_waits(self, calls: Columns, each: Ints) -> None:
        waits = each[:, r.WRITE : r.OUTPUT].sum(axis=1) * calls["prefill"]
        rows = np.flatnonzero((calls["ticket"] > 0) & (calls["prefill"] > 0))
        columns = (column[rows].tolist() for column in (calls["workload"], calls["ticket"], waits))
        for workload, ticket, wait in zip(*columns, strict=True):
            self.ports[workload].prefill_waits[ticket] = wait
