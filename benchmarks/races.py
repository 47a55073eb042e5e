"""The rows of the benchmark: what each side does, the target, and how their answers must agree."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import ours
import peers
import plain_agent
import plain_simpy
import workloads
from workloads import AFTER_PREFILL, DAY, YEAR, bursty, chat, given_chat, poisson, scenario


class Side(NamedTuple):
    set_up: Callable
    """Returns the work to be timed, which takes a seed and returns its totals."""
    seconds: float = 1
    """The time that it simulates, where the two sides differ in that."""


class Race(NamedTuple):
    work: str
    peer: str
    target: float | None
    """The least ratio that we aim for."""
    ours: Side
    theirs: Side
    exact: tuple[Side, Side] | None = None
    """The two on the same draws, where their totals must be equal."""
    is_same_work: bool = True
    """If so, the totals of the timed runs must agree within sampling error."""
    tolerance: float = 0
    """How far apart they may be beyond that, as a share."""


def cachecast(source):
    return Side(partial(ours.scenario, source), source["duration"])


def simpy(model, source):
    return Side(partial(peers.plain, model, source), source["duration"])


def with_simpy(work, target, model, source, given, peer="plain SimPy", peer_days=None):
    """Returns a race on `source`, which a far slower peer simulates for only `peer_days`.

    In the scenario `given`, nothing is left to chance but workers' pauses, which the two share.
    """
    theirs = source
    if peer_days:
        theirs = source | {"duration": peer_days * DAY}
    on_shared_draws = Side(partial(peers.plain, model, given, ours.SharedPauses))
    exact = cachecast(given), on_shared_draws
    return Race(work, peer, target, cachecast(source), simpy(model, theirs), exact)


def open_races():
    usual = scenario(poisson(gap=100), 30 * YEAR)
    given = scenario(workloads.given_times(20_000, gap=100), YEAR)
    per_request = partial(
        with_simpy, model=plain_simpy.process_per_request, peer="plain SimPy", peer_days=200
    )
    return [
        per_request("poisson", 165, source=usual, given=given),
        per_request(
            "poisson, ten times the requests",
            165,
            source=scenario(poisson(gap=10), 30 * YEAR),
            given=given,
            peer_days=20,
        )._replace(tolerance=1e-4),  # nearly all hit, so the peer's cold start shows in its cost
        with_simpy(
            "poisson",
            None,
            plain_simpy.one_process,
            usual,
            given,
            peer="plain SimPy in one process",
            peer_days=500,
        ),
        per_request(
            "bursty",
            50,
            source=scenario(bursty(gap=100), 30 * YEAR),
            given=scenario(workloads.given_times(20_000, gap=100, cv=2), YEAR),
        ),
    ]


def conversation_races():
    # After so long a pause, the wait for a connection or for prefill decides whether a call hits.
    nearly_a_lifetime = 296
    return [
        with_simpy(
            "coding agent",
            None,
            plain_agent.coding_agent,
            workloads.coding_agent(100 * DAY),
            workloads.given_coding_agent(),
            peer_days=7,
        ),
        with_simpy(
            "conversations of 25 turns",
            None,
            plain_simpy.chat,
            chat(30 * DAY),
            given_chat(think=60),
            peer_days=3,
        ),
        Race(
            "conversations of 25 turns",
            "yardstick: Poisson in plain SimPy",
            35,
            cachecast(chat(30 * DAY)),
            simpy(plain_simpy.process_per_request, scenario(poisson(gap=100), 200 * DAY)),
            is_same_work=False,
        ),
        Race(
            "conversations of 2,000 turns",
            "yardstick: our own of 20 turns",
            0.5,
            cachecast(chat(30 * DAY, turns=2000)),
            cachecast(chat(30 * DAY, turns=20)),
            is_same_work=False,
        ),
        with_simpy(
            "conversations with a cap on concurrency",
            1,
            plain_simpy.capped_chat,
            chat(1.5 * DAY, concurrency=5),
            given_chat(nearly_a_lifetime, concurrency=5),
        ),
        with_simpy(
            "conversations with prefill",
            1,
            plain_simpy.chat,
            chat(1.5 * DAY, latency=AFTER_PREFILL),
            given_chat(nearly_a_lifetime - 1, latency=AFTER_PREFILL),
        ),
    ]


def closed_loop_races():
    workers = workloads.workers
    long_think = 20 * workloads.MINUTE  # so that the entry expires now and then
    return [
        with_simpy(
            "workers", 1.3, plain_simpy.workers, workers(8 * DAY), workers(8 * DAY, long_think)
        ),
        with_simpy(
            "workers with prefill",
            1,
            plain_simpy.workers,
            workers(3 * DAY, latency=AFTER_PREFILL),
            workers(8 * DAY, long_think, AFTER_PREFILL),
        ),
        with_simpy("suite", None, plain_simpy.suite, workloads.suite(500_000), workloads.suite(99)),
    ]


def races_with_other_simulators():
    given = scenario(workloads.given_times(20_000, gap=100), YEAR)
    cacheeconomics = Side(partial(peers.cacheeconomics, given), seconds=20_000 * 100)
    tenants = workloads.tenants()
    return [
        Race(
            "poisson",
            "cacheeconomics",
            500,
            cachecast(scenario(poisson(gap=100), 30 * YEAR)),
            cacheeconomics,
            exact=(cachecast(given), cacheeconomics),
            tolerance=0.03,  # it has one list of arrivals for all runs, so no spread shows
        ),
        Race(
            "zipf, a million tenants",
            "libcachesim",
            1.5,
            cachecast(tenants),
            Side(peers.libcachesim, tenants["duration"]),
            tolerance=0.002,  # for Che's approximation
        ),
        Race(
            "mooncake", "kvcache-simulator", 30, Side(ours.mooncake), Side(peers.kvcache_simulator)
        ),
    ]


def races():
    return [
        *conversation_races(),
        *open_races(),
        *closed_loop_races(),
        *races_with_other_simulators(),
    ]
