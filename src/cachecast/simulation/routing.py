"""Which cache, and which machine behind it, each request and each ping reaches."""

import numpy as np

from cachecast.client.batch import Outgoing
from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Ints, Keys
from cachecast.core.quantities import MINUTE
from cachecast.core.streams import draws_needed_for
from cachecast.core.table import Counters
from cachecast.scenario.schema import Routing
from cachecast.simulation.chance import Chance
from cachecast.simulation.plan import Plan, Workload
from cachecast.traffic.client_settings import CacheKey
from cachecast.traffic.context import Context
from cachecast.traffic.requests import Requests


def address(outgoing: Outgoing, requests: Requests, workload: Workload, routing: Routing) -> None:
    """Sets what the client itself says of where its requests go, which their pings then repeat."""
    if routing.caches > 1 and not routing.scatters:
        outgoing.sticky_cache = workload.context.label(requests, routing.by) % routing.caches
    if workload.client.cache_key:
        outgoing.cache_key = _cache_keys(requests, workload.client.cache_key, workload.context)


def _cache_keys(requests: Requests, cache_key: CacheKey, context: Context) -> Keys:
    key = np.ones(requests.size, np.uint64)
    for label in cache_key.by:
        # Workloads share a population's members, but each has workers and the like of its own.
        name = label if label in context.populations else f"{context.name}/{label}"
        values = context.label(requests, label).view(np.uint64)
        key = keys.mix(key, values + np.uint64(keys.named(name)))
    return key


class Router:
    """Routes the requests of one replication, which must come in time order."""

    def __init__(self, plan: Plan, chance: Chance) -> None:
        self._plan = plan
        self._chance = chance
        self._turn = 0
        self._loads = Counters()
        self._limits = np.array([_requests_per_machine(w.client.cache_key) for w in plan.workloads])

    def route(self, requests: Outgoing) -> None:
        """Sets each request's `cache` and `machine`."""
        if self._plan.routing.caches > 1:
            requests.cache = requests.machine = self._failed_over(requests, self._caches(requests))
        if self._plan.has_cache_keys:
            requests.machine = self._machines(requests)

    def _caches(self, requests: Outgoing) -> Ints:
        routing = self._plan.routing
        if routing.by == "random":
            return (self._chance.uniform(requests, "cache") * routing.caches).astype(np.int64)
        if routing.by == "round_robin":
            self._turn += requests.size
            return np.arange(self._turn - requests.size, self._turn) % routing.caches
        return requests.sticky_cache

    def _failed_over(self, requests: Outgoing, caches: Ints) -> Ints:
        routing = self._plan.routing
        if not routing.failover:
            return caches
        # One draw says whether it fails over and, spread out again, to which other cache.
        needed = draws_needed_for(routing.failover)
        draw = self._chance.uniform(requests, "failover", needed) / routing.failover
        away = np.where(draw < 1, 1 + draw * (routing.caches - 1), 0).astype(np.int64)
        return (caches + away) % routing.caches

    def _machines(self, requests: Outgoing) -> Ints:
        """Within a minute of the clock, a key's requests fill one machine after another."""
        rows = np.flatnonzero(requests.cache_key)
        times = requests.time[rows]
        key = keys.mix(requests.cache_key[rows], requests.cache[rows].view(np.uint64))
        minute = (times + INSTANT) // MINUTE
        load = self._loads.add(
            keys.mix(key, minute.astype(np.uint64)),
            np.ones(len(rows), np.int64),
            times,
            expiries=(minute + 1) * MINUTE,
        )
        overflow = (load - 1) // self._limits[requests.workload[rows]]
        machines = requests.cache.copy()
        machines[rows] = keys.mix(key, overflow.view(np.uint64)).view(np.int64)
        return machines


def _requests_per_machine(cache_key: CacheKey | None) -> int:
    if cache_key is None:
        return 1
    return int(np.clip(round(cache_key.limit * MINUTE), 1, 1 << 62))
