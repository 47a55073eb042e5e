"""Replications, their random streams and their intervals."""

import math

import numpy as np
import pytest
from support import baseline, rows, scenario
from support.scenarios import SHARED

import cachecast


def test_variants_meet_the_same_traffic():
    question = {"name": "q", "tokens": {"exponential": 300}, "per": "request"}
    variants = {"long": {"prompt.shared.cache": "1h"}, "same": {}}
    found = rows(cachecast.run(scenario(prompt=[SHARED, question], variants=variants)))
    assert found["long"]["uncached_tokens"] == found["baseline"]["uncached_tokens"]
    same = found["same"]
    assert same["cost_difference"] == 0
    # Paired runs have no spread, which leaves only the allowance for three unseen misses.
    unseen = 3 * same["cost_without_cache"] / same["requests"] / same["replications"]
    assert same["cost_difference_high"] == pytest.approx(unseen)


def test_auto_replications_reach_their_precision():
    row = baseline(scenario(duration="2d"))
    assert 40 < row["replications"] < 2000
    assert row["cost_high"] - row["cost"] <= 0.005 * row["cost"]
    assert row["cost_p05"] < row["cost_low"] < row["cost_high"] < row["cost_p95"]


def test_the_spread_of_a_periods_bill():
    row = baseline(scenario(replications=2000, duration="10d"), {"prompt.system.cache": False})
    spread = 1.645 * math.sqrt(2880) * 0.06
    assert row["cost_p95"] - row["cost_p05"] == pytest.approx(2 * spread, rel=0.06)


@pytest.mark.parametrize("replications", [1, 5, "auto"])
def test_intervals_cover_the_truth_95_times_in_100(replications, monkeypatch):
    """Hits come in long runs here, so a binomial interval would cover about half the time."""
    monkeypatch.setattr("cachecast.experiment.budget.METERED", 0)  # the peaks play no part
    states = [{"rate": "120/h", "lasts": "20m"}, {"rate": "4/h", "lasts": "1h"}]
    source = scenario(traffic={"kind": "mmpp", "states": states}, duration="120d")
    count = 100 if replications == "auto" else 400
    found = [
        baseline(source | {"replications": replications}, seed=seed, jobs=1)
        for seed in range(count)
    ]
    for name in ("hit_rate", "cost"):
        covered = np.mean(
            [r[f"{name}_low"] <= r[f"analytic_{name}"] <= r[f"{name}_high"] for r in found]
        )
        assert abs(covered - 0.95) <= 3 * np.sqrt(0.95 * 0.05 / count)
