"""What must hold for every scenario."""

import re
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import pytest
from helpers import USAGE, baseline, block, replayed, request, rows, scenario, usage
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import OPEN, scenarios

import cachecast
from cachecast.experiment import pools, runner
from cachecast.traffic import port


def requests_of(source):
    with tempfile.TemporaryDirectory() as folder:
        cachecast.run(source | {"replications": 1}, save_requests=Path(folder, "r.csv"))
        return pl.read_csv(
            Path(folder, "r.csv"), columns=["time", "cost"], schema_overrides={"cost": pl.Float64}
        )


@settings(max_examples=80)
@given(scenarios(OPEN))
def test_simulation_agrees_with_theory(source):
    source |= {"duration": "122d"}
    expected = baseline(source | {"replications": 1})["analytic_cost"]
    assume(expected is not None)
    # Thirty stretches of four days, after two days in which the cold start is forgotten.
    stretch = ((pl.col("time") / 86400 - 2) // 4).alias("stretch")
    warm = (
        requests_of(source)
        .group_by(stretch)
        .agg(pl.len(), pl.sum("cost"))
        .filter(pl.col("stretch") >= 0)
    )
    counts, costs = warm["len"].to_numpy(), warm["cost"].to_numpy()
    each = expected / 122 / _daily_requests(source["traffic"])
    errors = (costs - each * counts) / counts.mean()
    bound = 5 * errors.std(ddof=1) / np.sqrt(30) + 30 * each / counts.sum()
    assert abs(errors.mean()) <= bound


def _daily_requests(traffic):
    def number(text):
        return float(re.findall(r"\d+", text)[-1])

    if "states" not in traffic:
        return 86400 / number(traffic.get("rate") or traffic["every"])
    stays = [number(state["lasts"]) for state in traffic["states"]]
    return np.average([86400 / number(state["rate"]) for state in traffic["states"]], weights=stays)


@pytest.mark.parametrize("replications", [1, 5, "auto"])
def test_intervals_cover_the_truth_95_times_in_100(replications):
    """Hits come in long runs here, so a binomial interval would cover about half the time."""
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


@given(scenarios())
def test_tokens_are_conserved(source):
    source["prompt"][-1]["tokens"] = 300
    row = baseline(source)
    repeated = sum(segment["tokens"] for segment in source["prompt"][:-1]) * row["requests"]
    assert sum(row[name] for name in USAGE) == repeated + 300 * row["requests"]
    assert row["read_tokens"] + sum(miss["tokens"] for miss in row["misses"]) == repeated
    assert all(0 < miss["requests"] <= row["requests"] for miss in row["misses"])
    assert row["closed_form_cost"] == pytest.approx(row["cost"])


@given(scenarios())
def test_with_free_writes_caching_never_costs_more(source):
    row = baseline(source | {"prices": {"write_multiplier": 1, "long_write_multiplier": 1}})
    assert row["cost"] <= row["cost_without_cache"]


GAPS = st.lists(st.sampled_from([0, 1, 2, 100, 200, 299, 300, 301]), min_size=1, max_size=25)
MODELS = st.sampled_from(["claude-sonnet-5", "gpt-5.6-sol", "gpt-4o"])


def hits(times, model, lifetime="300s"):
    trace = [request(int(time), block("s", 2048, True), first_token=2) for time in times]
    return np.array(usage(replayed(trace, model, {"rules.lifetime": lifetime})))[:, 0]


@settings(max_examples=60)
@given(GAPS, MODELS, st.integers(300, 700))
def test_a_longer_lifetime_never_loses_a_hit(gaps, model, longer):
    assert (hits(np.cumsum(gaps), model, f"{longer}s") >= hits(np.cumsum(gaps), model)).all()


@settings(max_examples=60)
@given(GAPS, MODELS, st.data())
def test_an_added_request_never_loses_a_hit(gaps, model, data):
    times, added = np.cumsum([0, *gaps]), data.draw(st.integers(0, len(gaps)))
    assert (np.delete(hits(times, model), added) >= hits(np.delete(times, added), model)).all()


def _slowed(node, factor):
    if isinstance(node, dict):
        return {key: _slowed(value, factor) for key, value in node.items()}
    if isinstance(node, list):
        return [_slowed(value, factor) for value in node]
    if isinstance(node, str):
        return re.sub(r"(\d+)s$", lambda match: f"{int(match[1]) * factor}s", node)
    return node


@settings(max_examples=60)
@given(scenarios(), st.sampled_from([2, 8]))
def test_scaling_all_times_changes_nothing(source, factor):
    curve = {"survival": [["100s", 1], ["500s", 0]]}
    fixed = {"lifetime": "300s", "long_lifetime": "3600s"}
    source["rules"] = source["rules"] | (curve if source["model"] == "gpt-4o" else fixed)
    before, after = baseline(source), baseline(_slowed(source, factor))
    assert (after["cost"], after["misses"]) == (before["cost"], before["misses"])


@settings(max_examples=60)
@given(scenarios(), st.sampled_from([3, 7, 100]))
def test_the_batch_size_changes_nothing(source, size):
    source["duration"] = "6h"
    whole = baseline(source)
    with mock.patch.object(port, "BATCH", size):
        assert baseline(source) == whole


@pytest.mark.parametrize("forks", sorted({pools.FORKS, False}))
def test_jobs_change_nothing(forks, monkeypatch):
    monkeypatch.setattr(pools, "FORKS", forks)
    monkeypatch.setattr(pools, "cores", lambda: 2)
    monkeypatch.setattr(runner, "_WORTH_WORKERS", 0)
    source = scenario(duration="3d", variants={"grid": {"model": "gpt-4o"}})
    assert rows(cachecast.run(source, jobs=2)) == rows(cachecast.run(source, jobs=1))
