"""The work that both sides are given. Times are in seconds, so that the peers can read it too."""

import os
import tempfile
from pathlib import Path

import numpy as np

MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 365 * 86_400
PREFIX, QUESTION, LIFETIME = 20_000, 200, 300.0
TENANTS, TENANT_TOKENS, TENANT_REQUESTS, TENANT_RATE = 1_000_000, 3000, 12_000_000, 1200
MOONCAKE = Path(os.environ.get("CACHECAST_DATA", ""), "mooncake/conversation_trace.jsonl")
SCRATCH = tempfile.TemporaryDirectory()

HEAD = {"name": "system", "tokens": PREFIX, "cache": True}
TAIL = {"name": "question", "tokens": QUESTION, "per": "request"}
AT_ONCE = {"first_token": 0, "tokens_per_second": 60}
AFTER_A_SECOND = AT_ONCE | {"first_token": 1}
AFTER_PREFILL = AFTER_A_SECOND | {"prefill_tokens_per_second": 5000}


def cost(read, written, uncached, output):
    """Returns the dollars for these tokens on Claude Sonnet 4.6, for peers that have no prices."""
    return (0.30 * read + 3.75 * written + 3 * uncached + 15 * output) / 1e6


def scenario(traffic, duration, **keys):
    return {
        "model": "claude-sonnet-4-6",
        "duration": duration,
        "traffic": traffic,
        "prompt": [HEAD, TAIL],
        "output_tokens": 0,
        "latency": AT_ONCE,
    } | keys


def poisson(gap):
    return {"kind": "poisson", "rate": f"{1 / gap}/s"}


def bursty(gap):
    return poisson(gap) | {"kind": "bursty", "cv": 2}


def given_times(count, gap, cv=1):
    """Returns arrivals from a file, which both sides can read."""
    gaps = np.random.default_rng(1).gamma(cv**-2, gap * cv**2, count)
    path = Path(SCRATCH.name, f"times-{count}-{gap}-{cv}.csv")
    np.savetxt(path, gaps.cumsum() - gaps[0], "%.6f", header="time", comments="")
    return {"kind": "trace", "path": str(path)}


def times_in(arrivals):
    return np.loadtxt(arrivals["path"], skiprows=1).tolist()


def tenants():
    own = {"name": "tenant", "tokens": TENANT_TOKENS, "per": "tenant", "cache": True}
    return scenario(
        poisson(1 / TENANT_RATE),
        TENANT_REQUESTS / TENANT_RATE,
        prompt=[HEAD, own, TAIL],
        populations={"tenant": {"count": TENANTS, "zipf": 1}},
    )


def workers(duration, think=10, latency=AFTER_A_SECOND):
    traffic = {"kind": "workers", "count": 8, "think": {"exponential": think}}
    return scenario(traffic, duration, latency=latency)


def suite(cases):
    traffic = {"kind": "ci_suite", "cases": cases, "workers": 8}
    return scenario(traffic, 30 * DAY, latency=AFTER_A_SECOND)


def chat(duration, turns=25, latency=AT_ONCE, **traffic):
    """Returns conversations that make 100,000 requests a day, about four of them at a time."""
    usual = {
        "kind": "conversations",
        "arrivals": poisson(turns * DAY / 100_000),
        "turns": turns,
        "think": {"exponential": MINUTE},
    }
    history = {"name": "history", "adds": 100, "cache": True}
    return scenario(
        usual | traffic, duration, prompt=[HEAD, history], output_tokens=200, latency=latency
    )


def given_chat(think, **keys):
    """Returns conversations that leave nothing to chance."""
    return chat(YEAR, arrivals=given_times(300, gap=21.6), think=think, **keys)


def coding_agent(duration):
    """Returns the baseline of scenarios/coding-agent.yaml."""
    tools = {
        "steps": {"exponential": 8},
        "gap": {"lognormal": {"median": 2, "p90": 20}},
        "result": {"lognormal": {"median": 400, "p90": 3000}},
    }
    explore = {
        "chance": 0.15,
        "count": 2,
        "turns": 1,
        "think": 0,
        "tools": tools | {"steps": {"exponential": 20}},
        "prompt": [
            {"name": "explorer", "role": "system", "tokens": 9000, "cache": True},
            {"name": "findings", "adds": 500, "cache": True},
        ],
    }
    traffic = {
        "kind": "conversations",
        "arrivals": poisson(DAY / 150),
        "turns": {"exponential": 8},
        "think": {"lognormal": {"median": 140, "p90": 22 * MINUTE}},
        "tools": tools,
        "subagents": {"explore": explore},
    }
    compact = {"at": 160_000, "to": 20_000, "summary": 4000}
    prompt = [
        {"name": "system", "role": "system", "tokens": 18_000, "cache": True},
        {"name": "history", "adds": 200, "cache": True, "compact": compact},
    ]
    return scenario(
        traffic, duration, prompt=prompt, output_tokens={"exponential": 400}, latency=AFTER_A_SECOND
    )


def given_coding_agent():
    """Returns an agent that leaves nothing to chance, and still compacts and lets entries lapse."""
    source = coding_agent(YEAR) | {"output_tokens": 400}
    tools = {"steps": 8, "gap": 7, "result": 3000}
    traffic = source["traffic"]
    traffic |= {
        "arrivals": given_times(40, gap=3 * HOUR),
        "turns": 12,
        "think": 140,
        "tools": tools,
    }
    traffic["subagents"]["explore"] |= {"chance": 1, "tools": tools | {"steps": 20}}
    return source
