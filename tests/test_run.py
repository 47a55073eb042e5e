"""Scenarios whose results can be worked out on paper."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import ROOT, baseline, block, misses, replayed, request, rows, saved, scenario, suite

import cachecast

SHARED = {"name": "shared", "tokens": 3000, "cache": True}
CASE = {"name": "case", "tokens": 400, "per": "case"}
NOW = {"name": "now", "tokens": 20, "per": "request"}
COLD = {("cold", "shared"): 1}
BY_WORKER = {"routing": {"caches": 8, "by": "worker"}}


@pytest.mark.parametrize(
    ("source", "changes", "effective", "causes"),
    [
        (suite(), {}, 3750 + 199 * 300 + 80_000, COLD),
        (suite(workers=8), {}, 8 * 3750 + 192 * 300 + 80_000, COLD | {("race", "shared"): 7}),
        (suite(workers=8, prime=True), {}, 143_450, COLD),
        (suite(workers=8, prime=True), BY_WORKER, 167_600, COLD | {("routed", "shared"): 7}),
        (suite(setup="6m"), {}, 200 * 4150, COLD | {("expired", "shared"): 199}),
        (suite(setup="6m"), {"prompt.shared.cache": "1h"}, 6000 + 199 * 300 + 80_000, COLD),
        (suite(NOW, SHARED, CASE), {}, 200 * 4175, {("changed", "now"): 200}),
        (suite(CASE, SHARED), {}, 200 * 4250, {("changed", "case"): 200}),
        (suite(), {"prompt.shared.cache": False}, 680_000, {("unmarked", "shared"): 200}),
        (suite(), {"prompt.shared.tokens": 400}, 160_000, {("too_short", "shared"): 200}),
        (suite(), {"rules.miss_rate": 1}, 830_000, COLD | {("evicted", "shared"): 199}),
        (
            suite(SHARED | {"cache": False}, CASE | {"cache": True}),
            {},
            850_000,
            {("changed", "case"): 200},
        ),
        (
            suite(NOW | {"per": None, "every": "1m"}, SHARED),
            {},
            3020 * (4 * 1.25 + 196 * 0.1),
            {("cold", "now"): 1, ("changed", "now"): 3},
        ),
        (
            suite(),
            {"model": "gpt-4o", "rules.lifetime": "5m"},
            680_000 - 199 * 2944 / 2,
            COLD | {("too_short", "shared"): 199},
        ),
        (
            suite(SHARED, CASE | {"cache": True}, runs=2, run_gap="1d"),
            {},
            2 * (3750 + 199 * 300 + 200 * 500),
            {("cold", "shared"): 1, ("cold", "case"): 199}
            | {("expired", "shared"): 1, ("expired", "case"): 199},
        ),
    ],
)
def test_suite(source, changes, effective, causes):
    row = baseline(source, changes)
    assert row["effective_input_tokens"] == pytest.approx(effective)
    assert misses(row) == causes


def test_a_miss_costs_what_was_paid_above_a_read():
    expired = baseline(suite(setup="6m"))["misses"][0]
    assert (expired["tokens"], expired["cost"]) == (199 * 3000, pytest.approx(199 * 3000 * 3.45e-6))


def test_causes_in_a_trace():
    head, more = block("head", 2000, True), [block(n, 10) for n in range(25)]
    served = replayed(
        [
            request(0, head),
            request(1, block("stamp", 9), head),
            request(2, block("head", 2000), *more, block("end", 10, True)),
            request(900, head),
            request(901, head),
        ]
    )
    assert [row["cause"] for row in served] == ["cold", "changed", "lookback", "expired", ""]


def test_the_bill_has_both_terms_and_a_suite_takes_its_time():
    row = baseline(suite(workers=8, setup="2s"), {"output_tokens": 120, "assumed_hit_rate": "50%"})
    assert row["elapsed"] == 25 * (2 + 1 + 2)
    assert row["output_cost"] == pytest.approx(200 * 120 * 15e-6)
    assert row["cost"] == row["closed_form_cost"] == pytest.approx(0.5028 + 0.36)
    assert row["assumed_cost"] == pytest.approx(200 * (3000 * 0.675 + 400) * 3e-6 + 0.36)
    assert row["replications"] == 1 and row["cost_low"] == row["cost"] == row["cost_high"]


def test_overlapping_runs_share_the_cache():
    row = baseline(suite(cases=10, runs=3, run_gap="4s"))
    assert (row["requests"], row["write_tokens"], row["elapsed"]) == (30, 3000, 18)


@pytest.mark.parametrize(("pace", "hits"), [({"rate": "12/h"}, 0), ({"every": "299.999s"}, 8640)])
def test_an_entry_is_dead_at_its_expiry(pace, hits):
    assert baseline(scenario(traffic={"kind": "steady"} | pace))["read_tokens"] == hits * 20_000


def test_workers_wait_for_their_replies():
    traffic = {"kind": "workers", "count": 4, "think": "49s"}
    row = baseline(scenario(traffic=traffic, duration="1h", output_tokens=600))
    assert (row["requests"], row["write_tokens"]) == (240, 80_000)


def test_long_prompts_are_priced_request_by_request():
    tail = {"name": "tail", "tokens": {"samples": [100_000, 100_001]}, "per": "request"}
    source = suite({"name": "head", "tokens": 100_000}, tail) | {"model": "claude-sonnet-4-5"}
    costs = {row["uncached_tokens"]: float(row["cost"]) for row in saved(cachecast.run, source)}
    assert costs == {"200000": pytest.approx(0.6), "200001": pytest.approx(1.200006)}


def test_a_profile_keeps_the_mean_rate_and_its_hours():
    traffic = {"kind": "poisson", "rate": "20000/month", "profile": "Business hours"}
    source = scenario(traffic=traffic, start="2027-01-06T12:00+02:00")
    assert baseline(source)["requests"] == pytest.approx(20_000, rel=0.005)
    hours = np.array([float(row["time"]) for row in saved(cachecast.run, source)]) / 3600 + 60
    assert (hours % 168 < 120).all() and ((hours % 24 >= 9) & (hours % 24 < 17)).all()


@pytest.mark.parametrize(
    "traffic",
    [
        {"kind": "bursty", "rate": "2/h", "cv": 5},
        {"kind": "mmpp", "states": [{"rate": "8/h", "lasts": "6h"}, {"rate": 0, "lasts": "18h"}]},
    ],
)
def test_short_runs_keep_the_mean_rate(traffic):
    row = baseline(scenario(traffic=traffic, duration="10h", replications=4000))
    assert row["requests"] == pytest.approx(20, rel=0.06)


def test_a_segment_draws_its_length_once_per_content():
    text = {"name": "text", "tokens": {"uniform": [2000, 90_000]}, "per": "tenant"}
    source = scenario(
        prompt=[text], populations={"tenant": {"count": 7, "zipf": 1}}, replications=1
    )
    assert len({row["uncached_tokens"] for row in saved(cachecast.run, source)}) == 7


def test_variants_meet_the_same_traffic():
    question = {"name": "q", "tokens": {"exponential": 300}, "per": "request"}
    variants = {"long": {"prompt.shared.cache": "1h"}, "same": {}}
    found = rows(cachecast.run(scenario(prompt=[SHARED, question], variants=variants)))
    assert found["long"]["uncached_tokens"] == found["baseline"]["uncached_tokens"]
    assert found["same"]["cost_difference_low"] == found["same"]["cost_difference_high"] == 0


def test_auto_replications_reach_their_precision():
    row = baseline(scenario(duration="2d"))
    assert 40 < row["replications"] < 2000
    assert row["cost_high"] - row["cost"] <= 0.005 * row["cost"]
    assert row["cost_p05"] < row["cost_low"] < row["cost_high"] < row["cost_p95"]


def test_the_spread_of_a_periods_bill():
    row = baseline(scenario(replications=2000, duration="10d"), {"prompt.system.cache": False})
    spread = 1.645 * math.sqrt(2880) * 0.06
    assert row["cost_p95"] - row["cost_p05"] == pytest.approx(2 * spread, rel=0.06)


def test_no_arrival_is_a_result_with_a_note():
    report = cachecast.run(scenario(duration="1ms", replications=3))
    assert report.results["cost"][0] == 0 and "No request arrived" in report.notes[0]


def test_saved_requests_add_up_to_the_bill(tmp_path):
    source = suite(workers=8) | {"variants": {"b": {"traffic.cases": 5}}}
    report = cachecast.run(source, save_requests=tmp_path / "r.parquet")
    costs = pl.read_parquet(tmp_path / "r.parquet", columns=["variant", "cost"])
    sums = costs.group_by("variant", maintain_order=True).sum()
    assert sums["cost"].to_list() == pytest.approx(report.results["cost"].to_list())
    assert [path.name for path in tmp_path.iterdir()] == ["r.parquet"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("scenarios/*.yaml")), ids=lambda path: path.stem)
def test_shipped_scenarios_run_and_fit_the_screen(path):
    report = cachecast.run(path, {"replications": 2})
    assert report.results["cost"].min() > 0
    assert max(map(len, report.to_text().splitlines())) <= 80


def test_the_quiet_endpoint_really_loses_money():
    assert baseline(ROOT / "scenarios/endpoint-quiet.yaml")["cost"] == 375
