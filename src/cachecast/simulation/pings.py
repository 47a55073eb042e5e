"""Keep-alive: while a conversation or a fixed prefix sits idle, its cached prefix is sent again."""

import math

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Array, Columns, Ints, in_time_order, places, take, zeros
from cachecast.core.compiled import kernel
from cachecast.core.distributions import Streams
from cachecast.simulation.batch import Batch, merged
from cachecast.simulation.plan import Plan


class Pinger:
    """It cannot see the future: a ping is sent whether or not anyone comes back."""

    def __init__(self, plan: Plan, streams: Streams) -> None:
        self._plan, self._streams = plan, streams
        policies = [workload.keep_alive for workload in plan.workloads]
        self._every = np.array([policy.every if policy else 1.0 for policy in policies])
        self._most = np.array([policy.max_pings if policy else 0 for policy in policies])
        # Steady traffic goes on after the period, and would end the silence.
        self._ends = np.array([math.inf if w.runs_out else w.context.until for w in plan.workloads])
        self._on_grid = np.array([lane.policy.grid for lane in plan.lanes])
        self._minimum = np.array([lane.policy.min_tokens for lane in plan.lanes])
        self._scattered = plan.routing.scatters
        self._idle: Batch | None = None

    def pings(self, batch: Batch | None, before: float) -> Batch | None:
        """Those due before then, given the requests since the last call."""
        known = [part for part in (self._idle, batch and self._candidates(batch)) if part]
        if not known:
            return None
        calls, stops = merged(known)
        order = calls["owner"].argsort(kind="stable")
        same = calls["owner"][order[1:]] == calls["owner"][order[:-1]]
        back = np.full(len(order), math.inf)
        back[order[:-1][same]] = calls["time"][order[1:][same]]

        workload = calls["workload"]
        every, most = self._every[workload], self._most[workload] * (calls["end"] > calls["first"])
        silence = np.minimum(np.minimum(back, self._ends[workload]), before) - calls["time"]
        total = np.clip(np.ceil((silence - INSTANT) / every) - 1, 0, most).astype(np.int64)
        due = total - calls["pinged"]
        rows = np.repeat(np.arange(len(due)), due)
        pings = take(calls, rows)
        pings["time"] = pings["time"] + (pings["pinged"] + 1 + places(due)) * every[rows]

        waiting = np.flatnonzero(np.isinf(back) & (total < most))
        idle = take(calls | {"pinged": total}, waiting)
        self._idle = Batch(idle, stops).compacted() if len(waiting) else None
        return Batch(self._sent(in_time_order(pings)), stops) if len(rows) else None

    def _candidates(self, batch: Batch) -> Batch:
        calls, count = batch.calls, len(batch.calls["time"])
        end, key = np.empty(count, np.int64), np.zeros(count, np.uint64)
        lane = calls.get("lane", zeros(count))
        _last_cached(
            batch.stops,
            calls["first"],
            calls["end"],
            self._on_grid[lane],
            self._minimum[lane],
            end,
            key,
        )
        place = lane if self._scattered else lane + calls["cache"] * len(self._plan.lanes)
        talk = keys.mix(calls["workload"].view(np.uint64), calls["conversation"].view(np.uint64))
        owner = np.where(calls["conversation"] < 0, keys.mix(key, place.view(np.uint64)), talk)
        return Batch(calls | {"end": end, "owner": owner, "pinged": zeros(count)}, batch.stops)

    def _sent(self, pings: Columns) -> Columns:
        count = len(pings["time"])
        pings |= {"output": zeros(count), "ping": np.ones(count, np.int64), "ticket": zeros(count)}
        if self._plan.by_chance:
            pings["chance"] = self._streams["pings/chance"].random(count)
        if self._scattered:
            drawn = self._streams["pings/cache"].random(count) * self._plan.routing.caches
            pings["cache"] = pings["place"] = drawn.astype(np.int64)
        return pings


@kernel
def _last_cached(
    stops: Array, first: Ints, end: Ints, on_grid: Array, minimum: Ints, ends: Ints, found: Array
) -> None:
    """Where each request's longest prefix that is cached and can recur ends, and its key."""
    for i in range(len(first)):
        ends[i] = first[i]
        for index in range(first[i], end[i]):
            stop = stops[index]
            if stop["key"] and stop["tokens"] >= minimum[i] and (on_grid[i] or stop["mark"]):
                ends[i], found[i] = index + 1, stop["key"]
