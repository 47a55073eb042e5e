"""Which cache, and which machine behind it, each request and each ping reaches."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from cachecast.client.batch import Outgoing
from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Floats, Ints, Keys, zeros
from cachecast.core.quantities import MINUTE
from cachecast.core.streams import draws_needed_for
from cachecast.core.table import Counters
from cachecast.simulation.chance import Chance
from cachecast.simulation.plan import Plan, Workload
from cachecast.traffic.client_settings import CacheKey
from cachecast.traffic.context import Context
from cachecast.traffic.requests import Requests


def address(outgoing: Outgoing, requests: Requests, workload: Workload) -> None:
    """Sets `sticky_cache` and `cache_key` in `outgoing`, where the settings call for them.

    They are what the client itself says of where a request goes, so its pings repeat them.
    """
    routing = workload.routing
    if routing.caches > 1 and not routing.scatters:
        outgoing.sticky_cache = workload.context.label(requests, routing.by) % routing.caches
    if workload.client.cache_key:
        outgoing.cache_key = _cache_keys(requests, workload.client.cache_key, workload.context)


def _cache_keys(requests: Requests, cache_key: CacheKey, context: Context) -> Keys:
    """Returns each request's cache key, a hash of its values of the labels in `cache_key.by`."""
    key = np.ones(requests.size, np.uint64)
    for label in cache_key.by:
        # Workloads share a population's members, but each has workers and the like of its own.
        name = label if label in context.populations else f"{context.name}/{label}"
        values = context.label(requests, label).view(np.uint64)
        key = keys.mix(key, values + np.uint64(keys.named(name)))
    return key


class _Way(NamedTuple):
    """The values of a `routing`, however they were written."""

    caches: int
    by: str
    failover: float


class _Draws(NamedTuple):
    cache: Floats
    failover: Floats


class Router:
    """Routes the requests of one replication, which must come in time order."""

    def __init__(self, plan: Plan, chance: Chance) -> None:
        self._plan = plan
        self._chance = chance
        # Workloads that route alike are behind one balancer, and so take their turns together.
        self._workloads_by_way: dict[_Way, list[int]] = {}
        for number, workload in enumerate(plan.workloads):
            way = _Way(workload.routing.caches, workload.routing.by, workload.routing.failover)
            self._workloads_by_way.setdefault(way, []).append(number)
        self._turns: Counter[_Way] = Counter()
        self._loads = Counters()
        self._limits = np.array([_requests_per_machine(w.client.cache_key) for w in plan.workloads])

    def route(self, requests: Outgoing) -> None:
        """Sets each request's `cache` and `machine`."""
        if self._plan.caches > 1:
            requests.cache = requests.machine = self._caches(requests)
        if self._plan.has_cache_keys:
            requests.machine = self._machines(requests)

    def _caches(self, requests: Outgoing) -> Ints:
        """Returns the cache that each request reaches, by its workload's way of routing."""
        draws = self._draws(requests)
        caches = np.zeros(requests.size, np.int64)
        for way, workloads in self._workloads_by_way.items():
            rows: Ints | slice = slice(None)
            if len(self._workloads_by_way) > 1:
                rows = np.flatnonzero(np.isin(requests.workload, workloads))
            chosen = self._chosen(way, requests.sticky_cache[rows], draws.cache[rows])
            caches[rows] = _failed_over(way, chosen, draws.failover[rows])
        return caches

    def _draws(self, requests: Outgoing) -> _Draws:
        """Returns the draws that any way needs, for all requests, so that no batch changes them."""
        ways = [way for way in self._workloads_by_way if way.caches > 1]
        cache = failover = zeros(requests.size, np.float64)
        if any(way.by == "random" for way in ways):
            cache = self._chance.uniform(requests, "cache")
        if any(way.failover for way in ways):
            needed = max(draws_needed_for(way.failover) for way in ways)
            failover = self._chance.uniform(requests, "failover", needed)
        return _Draws(cache, failover)

    def _chosen(self, way: _Way, sticky_caches: Ints, draws: Floats) -> Ints:
        """Returns the cache that each of one way's requests is sent to, before any failover."""
        if way.by == "random":
            return (draws * way.caches).astype(np.int64)
        if way.by == "round_robin":
            first_turn = self._turns[way]
            self._turns[way] += len(draws)
            return np.arange(first_turn, self._turns[way]) % way.caches
        return sticky_caches

    def _machines(self, requests: Outgoing) -> Ints:
        """Returns each request's machine, which is just its cache if it has no cache key.

        Within a minute of the clock, a key's requests fill one machine after another.
        """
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
        machines_filled = (load - 1) // self._limits[requests.workload[rows]]
        machines = requests.cache.copy()
        machines[rows] = keys.mix(key, machines_filled.view(np.uint64)).view(np.int64)
        return machines


def _failed_over(way: _Way, caches: Ints, draws: Floats) -> Ints:
    """Returns the caches after a random share of the requests has moved to another one."""
    if not way.failover:
        return caches
    # One draw says whether it fails over and, spread out again, to which other cache.
    draw = draws / way.failover
    caches_further = np.where(draw < 1, 1 + draw * (way.caches - 1), 0).astype(np.int64)
    return (caches + caches_further) % way.caches


def _requests_per_machine(cache_key: CacheKey | None) -> int:
    """Returns how many requests of one key a machine takes in a minute."""
    if cache_key is None:
        return 1  # never used, since such requests have no key
    return int(np.clip(round(cache_key.limit * MINUTE), 1, 1 << 62))
