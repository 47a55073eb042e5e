"""The work that both sides are given."""

import os
import tempfile
from pathlib import Path

import numpy as np

PREFIX, QUESTION, LIFETIME, GAP = 20_000, 200, 300.0, 100.0
TENANTS = 1_000_000
MOONCAKE = Path(os.environ.get("CACHECAST_DATA", ""), "mooncake/conversation_trace.jsonl")
SCRATCH = tempfile.TemporaryDirectory()

HEAD = {"name": "system", "tokens": PREFIX, "cache": True}
TAIL = {"name": "question", "tokens": QUESTION, "per": "request"}


def scenario(traffic, duration, *middle, **keys):
    return {
        "model": "claude-sonnet-4-6",
        "duration": duration,
        "traffic": traffic,
        "prompt": [HEAD, *middle, TAIL],
        "latency": {"first_token": 0},
    } | keys


def poisson_times(count=20_000):
    return np.random.default_rng(1).exponential(GAP, count).cumsum().round(3)


def times_file():
    path = Path(SCRATCH.name, "times.csv")
    np.savetxt(path, poisson_times(), "%.3f", header="time", comments="")
    return path


SCENARIOS = {
    "poisson": scenario({"kind": "poisson", "rate": "36/h"}, "30y"),
    "poisson, ten times the requests": scenario({"kind": "poisson", "rate": "360/h"}, "30y"),
    "bursty": scenario({"kind": "bursty", "rate": "36/h", "cv": 2}, "30y"),
    # At this rate about 100,000 tenants are live, as in the peer's cache.
    "zipf": scenario(
        {"kind": "poisson", "rate": "1200/s"},
        "4h",
        {"name": "tenant", "tokens": 3000, "per": "tenant", "cache": True},
        populations={"tenant": {"count": TENANTS, "zipf": 1}},
    ),
    **{
        f"conversations of {turns:,} turns": scenario(
            {
                "kind": "conversations",
                "rate": f"{3e6 / turns}/month",
                "turns": turns,
                "think": {"exponential": "1m"},
            },
            "30d",
            prompt=[HEAD, {"name": "history", "adds": 100, "cache": True}],
            output_tokens=200,
        )
        for turns in (25, 20, 2000)
    },
    "workers": scenario(
        {"kind": "workers", "count": 8, "think": {"exponential": "10s"}}, "15d", latency={}
    ),
    "suite": scenario({"kind": "ci_suite", "cases": "1M", "workers": 8}, "30d", latency={}),
}
