"""Published values of the closed forms, at 12 requests an hour and a 5-minute lifetime."""

import math

import pytest
from support import baseline, scenario, suite

BURSTY = {"traffic": {"kind": "bursty", "rate": "12/h", "cv": 2}}
SLOW = {"latency.first_token": "30s"}
STATES = [{"rate": "1.85/m", "lasts": "5m"}, {"rate": "0.05/m", "lasts": "55m"}]
TENANTS = {"populations.tenant.count": 4, "prompt.system.per": "tenant"}
ZIPF = [weight / (1 + 1 / 2 + 1 / 3 + 1 / 4) for weight in (1, 1 / 2, 1 / 3, 1 / 4)]


def predicted(changes):
    return baseline(scenario(latency={"first_token": 0}, duration="1d", replications=2), changes)


@pytest.mark.parametrize(
    ("changes", "hit_rate"),
    [
        ({}, 0.6321),
        (BURSTY, 0.7437),
        ({"rules.refresh": False}, 0.5),
        (BURSTY | {"rules.refresh": False}, 0.6829),
        (SLOW, 0.5953),
        (BURSTY | SLOW, 0.5594),
        ({"traffic": {"kind": "mmpp", "states": STATES}}, 0.7779),
        (TENANTS, 0.2212),
        ({"routing.caches": 4}, 0.2212),
        ({"routing": {"caches": 4, "by": "round_robin"}}, 0.0190),
        ({"prompt.system.every": "1m"}, 0.0937),
        ({"prompt.system.every": "1h"}, 0.6101),
        (TENANTS | {"populations.tenant.zipf": 1}, sum(p * (1 - math.exp(-p)) for p in ZIPF)),
        ({"model": "gpt-4o", "rules.step": 1}, 1 - math.exp(-1) + math.exp(-2)),
    ],
)
def test_closed_forms(changes, hit_rate):
    assert predicted(changes)["analytic_hit_rate"] == pytest.approx(hit_rate, abs=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"traffic.profile": "business_hours"},
        BURSTY | {"prompt.system.every": "1h"},
        {"latency.first_token": {"exponential": "10s"}},
        {"prompt.system.tokens": {"uniform": [500, 2000]}},
        {"traffic": {"kind": "workers", "count": 2, "think": "1m"}},
    ],
)
def test_no_exact_form_means_no_theory(changes):
    row = predicted(changes)
    assert row["analytic_hit_rate"] is None and row["analytic_cost"] is None


@pytest.mark.parametrize(
    "traffic",
    [
        {},
        {"workers": 32},
        {"workers": 8, "prime": True},
        {"setup": "6m"},
        {"runs": 3, "run_gap": "1d"},
    ],
)
def test_the_form_for_suites_is_exact(traffic):
    row = baseline(suite(**traffic))
    assert (row["analytic_hit_rate"], row["analytic_cost"]) == (row["hit_rate"], row["cost"])


def test_the_poisson_prediction_stands_beside_other_traffic():
    assert predicted(BURSTY)["poisson_hit_rate"] == pytest.approx(0.6321, abs=1e-4)
