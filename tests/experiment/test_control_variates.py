"""Weighting replications by their luck narrows the intervals, and leaves the truth inside them."""

import json
from functools import reduce
from operator import add

import numpy as np
import pytest
from support import baseline, scenario
from support.scenarios import HISTORY, SYSTEM

import cachecast
from cachecast.cache import usage
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.sample import simulate
from cachecast.scenario.loading import load

TURNS, ADDS, REPLY = 6, 2000, 300
CHATS = scenario(
    duration="1d",
    traffic={
        "kind": "conversations",
        "rate": "100/day",
        "turns": {"exponential": TURNS},
        "think": "30s",
    },
    prompt=[HISTORY | {"adds": {"uniform": [ADDS - 500, ADDS + 500]}}],
    output_tokens={"exponential": REPLY},
)


def cost_of_chats():
    """Each turn reads the prompt before it, and writes that one's reply and what it adds."""
    squared_turns = TURNS * (TURNS - 1) + TURNS**2
    read = ADDS * (squared_turns - TURNS) / 2 + REPLY * (squared_turns - 3 * TURNS + 2) / 2
    written = ADDS * TURNS + REPLY * (TURNS - 1)
    return 100 * (read * 0.3 + written * 3.75 + REPLY * TURNS * 15) / 1e6


def test_narrower_intervals_of_conversations_still_cover_the_closed_form(monkeypatch):
    monkeypatch.setattr("cachecast.experiment.budget.METERED", 0)  # the peaks play no part
    found = [baseline(CHATS, {"replications": 20}, seed=seed, jobs=1) for seed in range(100)]
    truth = cost_of_chats()
    assert np.mean([row["cost_low"] <= truth <= row["cost_high"] for row in found]) >= 0.9
    costs = np.array([row["cost"] for row in found])
    assert costs.mean() == pytest.approx(truth, rel=0.002)
    spread_of_one_bill = np.mean([row["cost_p95"] - row["cost_p05"] for row in found]) / 3.29
    assert costs.std() < spread_of_one_bill / np.sqrt(20) / 2


SKEWED = {"lognormal": {"median": 2, "p90": 5}}
TOOLS = {"steps": SKEWED, "result": {"exponential": 300}, "output_tokens": {"uniform": [0, 90]}}
HELPER = {"prompt": [HISTORY], "chance": 0.3, "count": {"uniform": [1, 3]}, "tools": TOOLS}
TALK = {"kind": "conversations", "turns": SKEWED}
SLOW_STATES = [{"rate": "12/h", "lasts": "20m"}, {"rate": "1/h", "lasts": "3h"}]
TRAFFIC = {
    "poisson": {"kind": "poisson", "rate": "2/h"},
    "profile": {"kind": "poisson", "rate": "9/h", "profile": "business_hours"},
    "bursty": {"kind": "bursty", "rate": "2/h", "cv": 3},
    "mmpp": {"kind": "mmpp", "states": SLOW_STATES},
    "steady": {"kind": "steady", "every": "47m"},
    "workers": {"kind": "workers", "count": 2, "think": {"exponential": "2h"}},
    "suite": {"kind": "ci_suite", "cases": {"uniform": [1, 9]}, "workers": 2},
    "agents": TALK | {"rate": "1/h", "tools": TOOLS, "subagents": {"helper": HELPER}},
    "counted": TALK | {"count": {"uniform": [1, 5]}},
    "counted arrivals": TALK | {"count": 4, "rate": "1/h"},
    "capped": TALK | {"rate": "1/h", "concurrency": 1},
}


@pytest.mark.parametrize("kind", TRAFFIC)
def test_every_control_has_a_mean_of_zero(kind):
    """Any other mean would bias every cost."""
    source = scenario(traffic=TRAFFIC[kind], duration="5h", output_tokens=SKEWED)
    if "turns" in TRAFFIC[kind]:
        source["prompt"] = [SYSTEM, HISTORY]
    surpluses = simulate(plan_scenario(load(source)), range(300)).blocks.surpluses
    assert surpluses
    for control, values in surpluses.items():
        assert abs(values.mean()) <= 4 * values.std() / np.sqrt(len(values)) + 1e-9, control


def test_the_way_that_work_is_split_changes_nothing():
    plan = plan_scenario(load(scenario(duration="5h")))
    whole = simulate(plan, range(150))
    pieces = [range(1), range(1, 20), range(20, 67), range(67, 129), range(129, 150)]
    joined = reduce(add, [simulate(plan, piece) for piece in pieces])
    assert whole.balance is not None
    assert np.array_equal(joined.series, whole.series)
    counted = np.s_[..., : usage.LAST_COUNTED]
    assert np.array_equal(joined.mean_misses[counted], whole.mean_misses[counted])


def test_weighted_groups_and_tokens_add_up_to_the_cost():
    report = cachecast.run(CHATS, {"replications": 30}, by="turn")
    (row,) = json.loads(report.to_json())["totals"]
    assert report.results["cost"].sum() == pytest.approx(row["cost"], rel=1e-9)
    priced = row["read_tokens"] * 0.3 + row["write_tokens"] * 3.75 + row["output_tokens"] * 15
    assert priced / 1e6 == pytest.approx(row["cost"], rel=1e-9)
