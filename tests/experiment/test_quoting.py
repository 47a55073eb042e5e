"""Workloads that cannot affect each other are simulated apart, and cost the same as together."""

import pytest
from support import baseline, scenario
from support.scenarios import HISTORY

from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.quoting import Candidate, quoted
from cachecast.experiment.runner import Runner
from cachecast.scenario.islands import islands_of
from cachecast.scenario.loading import load

PINGS = {"every": "4m", "max_pings": 3}


def segment(name, **keys):
    return {"name": name, "tokens": 3000, "cache": True} | keys


PLATFORM = {
    "model": scenario()["model"],
    "duration": "1d",
    "replications": 3,
    "populations": {"tenant": {"count": 5}},
    "routing": {"caches": 2},
    "output_tokens": {"exponential": 100},
    "workloads": {
        "search": {
            "traffic": {"kind": "poisson", "rate": "20/h"},
            "prompt": [segment("search"), segment("rules", per="tenant")],
        },
        "chat": {
            "traffic": {"kind": "conversations", "rate": "5/h", "turns": 4, "think": "6m"},
            "prompt": [segment("chat"), segment("rules", per="tenant"), HISTORY],
        },
    },
}
CHANGES = {
    "nothing": ({}, 2),
    "pings": ({"keep_alive": PINGS}, 2),
    "chance misses": ({"rules.miss_rate": 0.2, "keep_alive": PINGS}, 2),
    "sticky": ({"routing": {"caches": 3, "by": "tenant", "failover": 0.1}}, 2),
    "scale": ({"scale": 2}, 2),
    "shared head": ({"workloads.chat.prompt": [segment("search"), HISTORY]}, 1),
    "one balancer": ({"routing.by": "round_robin"}, 1),
    "one edit": (
        {f"workloads.{name}.prompt.rules.changes": 0.05 for name in ("search", "chat")},
        1,
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_islands_cost_what_the_whole_does(change):
    changes, islands = CHANGES[change]
    whole = load(PLATFORM, changes)
    assert len(islands_of(whole)) == islands
    with Runner(jobs=1) as runner:
        (quote,) = quoted([Candidate(whole, plan_scenario(whole))], 3, runner, first=0)
    assert quote.mean_cost == pytest.approx(baseline(PLATFORM, changes)["cost"], rel=1e-12)


def test_an_island_that_candidates_share_is_simulated_once():
    lifetimes = [
        {},
        {"workloads.chat.prompt.chat.cache": "1h"},
        {"workloads.chat.long_after": "5m"},
    ]
    scenarios = [load(PLATFORM, changes) for changes in lifetimes]
    with Runner(jobs=1) as runner:
        quotes = quoted([Candidate(each, plan_scenario(each)) for each in scenarios], 2, runner)
    assert len(runner.quotes) == 1 + len(lifetimes)
    assert len({quote.mean_cost for quote in quotes}) == len(lifetimes)
