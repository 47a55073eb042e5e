"""The peers' side. Each function sets up, and returns the work to be timed, which takes a seed."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import workloads
from workloads import LIFETIME, PREFIX, QUESTION, TENANT_TOKENS


def plain(model, scenario, rng=random.Random):
    """`model` is one of those in plain SimPy."""
    return lambda seed: model(scenario, rng(seed))


def cacheeconomics(scenario):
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
        for index, time in enumerate(workloads.times_in(scenario["traffic"]))
    ]

    def work(seed):
        result = simulate.simulate(requests, "as-shipped")
        cost = result.spend().raw()
        assert not result.unpriceable
        return {"requests": len(requests), "read_tokens": result.reads * PREFIX, "cost": cost}

    return work


def libcachesim():
    """Its keys are drawn beforehand, and read from its own binary format.

    It has a capacity in place of lifetimes. With room for as many tenants as are live on average,
    its LRU misses about as often as a cache with lifetimes does, which is Che's approximation.
    """
    import libcachesim as lcs

    count = workloads.TENANT_REQUESTS
    shares = 1 / np.arange(1, workloads.TENANTS + 1)
    shares /= shares.sum()
    live = round((1 - np.exp(-shares * workloads.TENANT_RATE * LIFETIME)).sum())
    path = Path(workloads.SCRATCH.name, "zipf.bin")
    _write_keys(path, shares, count)

    def work(seed):
        reader = lcs.TraceReader(str(path), lcs.TraceType.ORACLE_GENERAL_TRACE)
        miss_ratio, _ = lcs.LRU(live, hashpower=18).process_trace(reader)
        written = PREFIX + TENANT_TOKENS * miss_ratio * count
        read = (PREFIX + TENANT_TOKENS) * count - written
        cost = workloads.cost(read, written, QUESTION * count, output=0)
        return {"requests": count, "read_tokens": read, "cost": cost}

    return work


def _write_keys(path, shares, count):
    """Writes them a part at a time, so that this does not count as the peer's memory."""
    rng, shares_so_far, parts = np.random.default_rng(1), shares.cumsum(), 100
    record = [("time", "<u4"), ("id", "<u8"), ("size", "<u4"), ("next", "<i8")]
    with path.open("wb") as file:
        for _ in range(parts):
            trace = np.zeros(count // parts, record)
            trace["id"] = 1 + shares_so_far.searchsorted(rng.random(len(trace)))
            trace["size"] = 1
            trace.tofile(file)


def kvcache_simulator():
    from kvcache_sim.plan import build_execution_plan
    from kvcache_sim.policies import simulate_ceiling
    from kvcache_sim.trace import parse_trace_file

    def work(seed):
        plan = build_execution_plan(parse_trace_file(workloads.MOONCAKE, block_size=512), 0)
        return {"requests": plan.request_count, "read_tokens": simulate_ceiling(plan).hitTokens}

    return work
