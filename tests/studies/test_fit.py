"""The scenario that `fit` writes for a log."""

import polars as pl
import pytest
from support import baseline, command, write_lines
from support.sessions import loop, tiered, used

import cachecast
from cachecast.scenario.yaml_text import parse_yaml


@pytest.mark.parametrize("cv", [1, 3])
def test_fit_recovers_the_scenario_behind_a_log(here, cv):
    prompt = [
        {"name": "s", "tokens": 8000, "cache": True},
        {"name": "q", "tokens": {"exponential": 500}, "per": "request"},
    ]
    source = {
        "model": "claude-sonnet-5",
        "traffic": {"kind": "bursty", "rate": "10/h", "cv": cv},
        "prompt": prompt,
    }
    cachecast.run(source, {"replications": 1}, save_requests="r.csv")
    saved = pl.read_csv("r.csv")
    saved.select(
        "time",
        "model",
        "output_tokens",
        input_tokens="uncached_tokens",
        cache_read_input_tokens="read_tokens",
        cache_creation_input_tokens="write_tokens",
    ).write_csv("log.csv")
    assert command("fit", "log.csv", "--write", "fit.yaml").status == 0
    traffic = cachecast.load("fit.yaml").traffic
    assert traffic.rate * 3600 == pytest.approx(10, rel=0.1)
    assert (
        getattr(traffic, "cv", 1) == pytest.approx(cv, rel=0.1)
        and "KS" in (here / "fit.yaml").read_text()
    )
    fitted = cachecast.run("fit.yaml").results
    cost_of_each = fitted["cost"][0] / fitted["requests"][0]
    assert cost_of_each == pytest.approx(saved["cost"].mean(), rel=0.03)


def fitted(folder, lines):
    cachecast.fit(write_lines(folder / "log.jsonl", lines), write=folder / "fit.yaml", jobs=1)
    return parse_yaml((folder / "fit.yaml").read_text())[0]


def test_fit_keeps_the_batch_tier_and_the_sizes(tmp_path):
    scenario = fitted(tmp_path, tiered(*["batch"] * 3))
    assert scenario["batch"] is True
    assert [part["tokens"] for part in scenario["prompt"] if part["name"] == "prefix"] == [5000]


def test_fit_writes_the_mean_prices_of_mixed_tiers(tmp_path):
    scenario = fitted(tmp_path, tiered("batch", "batch", "standard"))
    assert scenario["prices"] == {"input": (1.5 + 1.5 + 3) / 3, "output": (7.5 + 7.5 + 15) / 3}


def test_fit_finds_the_conversation_in_request_bodies(tmp_path):
    gaps = [10, 10, 400, 10, 10, 700, 10, 10, 10]
    scenario = fitted(tmp_path, loop(gaps, bodies=True))
    traffic = scenario["traffic"]
    assert (traffic["kind"], traffic["count"], traffic["turns"]) == ("conversations", 1, 3)


@pytest.mark.parametrize("logs", ["claude-code/skills", "claude-code-layouts/project5", "codex"])
def test_a_fitted_scenario_costs_what_its_log_did(data, logs):
    report = cachecast.fit(data / logs)
    log, fitted = report.findings.rows[0], baseline(report.scenario, {"replications": 100}, seed=7)
    each = log["billed_cost"] / log["billed_requests"]
    assert fitted["cost"] / fitted["requests"] == pytest.approx(each, rel=0.1)


def test_a_history_that_the_log_kept_whole_is_not_trimmed(tmp_path):
    lines = [
        used(1000 * n + 30 * call, 10_000 * call, 10_000, session_id=f"s{n}")
        for n in range(30)
        for call in range(4)
    ]
    row = cachecast.fit(write_lines(tmp_path / "log.jsonl", lines), jobs=1).results.row(
        0, named=True
    )
    assert row["token_hit_rate"] == pytest.approx(0.6, abs=0.01)


def test_off_peak_hours_go_into_the_prices_and_not_into_the_prompts(tmp_path):
    lines = [
        {"time": f"2026-12-01T{hour}:{call:02}:00Z", "model": "deepseek-v4-pro", "session_id": hour}
        | {"prompt_tokens": 5000 + 1000 * call, "cached_tokens": (4000 + 1000 * call) * (call > 0)}
        for hour in range(11, 17)
        for call in range(8)
    ]
    log = write_lines(tmp_path / "log.jsonl", lines)
    row = cachecast.fit(log, jobs=1).results.row(0, named=True)
    tokens = row["read_tokens"] + row["uncached_tokens"]
    assert tokens / row["requests"] == pytest.approx(8500, rel=0.02)
    assert row["cost"] / row["requests"] == pytest.approx(row["billed_cost"] / 48, rel=0.03)
