"""Which of the separate caches each request reaches."""

from collections.abc import Callable

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Array, Columns, Ints, zeros
from cachecast.core.quantities import MINUTE
from cachecast.simulation.counters import Counters
from cachecast.simulation.plan import Plan
from cachecast.traffic.port import Port

Due = dict[int, Columns]
"""Requests by workload."""


class Router:
    """Sets `cache`, which is the user's own routing, and `place`, which adds the provider's."""

    def __init__(self, plan: Plan, ports: list[Port]) -> None:
        self._plan, self._ports = plan, ports
        self._turn = 0
        self._loads: Counters | None = None

    def route(self, due: Due) -> None:
        caches, by = self._plan.routing.caches, self._plan.routing.by
        if caches > 1 and by == "round_robin":
            _across_workloads(due, "cache", "time", self._in_turn)
        for index, calls in due.items():
            count = len(calls["time"])
            if caches == 1:
                calls["cache"] = zeros(count)
            elif by == "random":
                calls["cache"] = (self._ports[index].rng("cache").random(count) * caches).astype(
                    int
                )
            elif by != "round_robin":
                calls["cache"] = calls[by] % caches
            if caches > 1 and (failover := self._plan.routing.failover):
                # One draw says whether it fails over and, spread out again, to which other cache.
                draw = self._ports[index].rng("failover").random(count) / failover
                away = np.where(draw < 1, 1 + draw * (caches - 1), 0).astype(int)
                calls["cache"] = (calls["cache"] + away) % caches
            calls["place"] = calls["cache"]
        if keyed := {i: calls for i, calls in due.items() if self._plan.workloads[i].cache_key}:
            self._by_key(keyed)

    def _in_turn(self, _: Array, times: Array) -> Ints:
        self._turn += len(times)
        return np.arange(self._turn - len(times), self._turn) % self._plan.routing.caches

    def _by_key(self, due: Due) -> None:
        for index, calls in due.items():
            workload = self._plan.workloads[index]
            assert workload.cache_key
            key = keys.mix(calls["cache"].view(np.uint64), np.uint64(1))
            for label in workload.cache_key.by:
                shared = label in workload.context.populations
                name = np.uint64(
                    keys.named(label if shared else f"{workload.context.name}/{label}")
                )
                key = keys.mix(key, calls[label].view(np.uint64) + name)
            calls["place"] = key
        _across_workloads(due, "load", "place", self._load)
        for index, calls in due.items():
            key_settings = self._plan.workloads[index].cache_key
            assert key_settings
            machine = (calls.pop("load") - 1) // max(round(key_settings.limit * MINUTE), 1)
            calls["place"] = keys.mix(calls["place"], machine.view(np.uint64)).view(np.int64)

    def _load(self, key: Array, times: Array) -> Ints:
        """Each request's number among its key's in that minute of the clock."""
        minute = ((times + INSTANT) // MINUTE).astype(np.uint64)
        self._loads = self._loads or Counters()
        ones = np.ones(len(times), np.int64)
        return self._loads.add(
            keys.mix(key, minute), ones, times, (minute.astype(np.float64) + 1) * MINUTE
        )


def _across_workloads(
    due: Due, name: str, source: str, assign: Callable[[Array, Array], Ints]
) -> None:
    """Makes a column that depends on the order of all the workloads' requests together."""
    times = np.concatenate([calls["time"] for calls in due.values()])
    order = times.argsort(kind="stable")
    values = np.empty(len(order), np.int64)
    values[order] = assign(np.concatenate([c[source] for c in due.values()])[order], times[order])
    for calls in due.values():
        calls[name], values = np.split(values, [len(calls["time"])])
