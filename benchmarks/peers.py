"""The peers' side. Each function sets up, and returns the work to be timed."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import simpy
import workloads
from workloads import GAP, LIFETIME, PREFIX, QUESTION


def plain_simpy(gaps=None):
    """The model that one writes first: a process per request, and a dict for the cache."""

    def work():
        env, expiries, read = simpy.Environment(), {}, 0
        rng, count = random.Random(1), len(gaps) if gaps else 300_000

        def request():
            nonlocal read
            read += PREFIX * (env.now < expiries.get("system", 0))
            expiries["system"] = env.now + LIFETIME
            yield env.timeout(1)

        def source():
            for index in range(count):
                yield env.timeout(gaps[index] if gaps else rng.expovariate(1 / GAP))
                env.process(request())

        env.process(source())
        env.run()
        return count, {"read_tokens": read}

    return work


def plain_simpy_on_poisson_times():
    return plain_simpy(np.diff(workloads.poisson_times(), prepend=0).tolist())


def cacheeconomics():
    from cacheeconomics import simulate
    from cacheeconomics.trace import Request, Segment

    start = datetime(2026, 7, 1, tzinfo=UTC)
    head = Segment("system", "system", PREFIX, 0, cache_marked=True, ttl="5m")
    requests = [
        Request(
            str(index),
            start + timedelta(seconds=time),
            "claude-sonnet-4-6",
            {},
            [head, Segment(f"q{index}", "user", QUESTION, 1)],
            target_id="anthropic/direct",
            first_token_at=start + timedelta(seconds=time),
        )
        for index, time in enumerate(workloads.poisson_times())
    ]

    def work():
        result = simulate.simulate(requests, "as-shipped")
        result.spend()
        assert not result.unpriceable
        return len(requests), {"read_tokens": result.reads * PREFIX}

    return work


def libcachesim():
    """Its keys are drawn beforehand, and read from its own binary format."""
    import libcachesim as lcs

    count = 10_000_000
    weights = np.cumsum(1 / np.arange(1, workloads.TENANTS + 1))
    trace = np.zeros(count, [("time", "<u4"), ("id", "<u8"), ("size", "<u4"), ("next", "<i8")])
    trace["id"] = 1 + np.searchsorted(weights, np.random.default_rng(1).random(count) * weights[-1])
    trace["size"] = 1
    path = Path(workloads.SCRATCH.name, "zipf.bin")
    trace.tofile(path)

    def work():
        reader = lcs.TraceReader(str(path), lcs.TraceType.ORACLE_GENERAL_TRACE)
        lcs.LRU(100_000, hashpower=18).process_trace(reader)
        return count, {}

    return work


def kvcache_simulator():
    from kvcache_sim.plan import build_execution_plan
    from kvcache_sim.policies import simulate_ceiling
    from kvcache_sim.trace import parse_trace_file

    def work():
        plan = build_execution_plan(parse_trace_file(workloads.MOONCAKE, block_size=512), 0)
        return plan.request_count, {"read_tokens": simulate_ceiling(plan).hitTokens}

    return work
