"""Figures that other tools, or the providers, gave for public traces."""

import csv

import pytest
from helpers import baseline, block, replayed, request, rows, scenario, write_lines

import cachecast


def test_mooncake_agrees_with_two_other_tools(data):
    def read(step, lifetime):
        rules = {"rules": {"min_tokens": 0, "step": step, "lifetime": lifetime}}
        changes = rules | {"latency.first_token": 0}
        report = cachecast.replay(
            data / "mooncake/conversation_trace.jsonl", changes, model="gpt-4o"
        )
        return rows(report)["baseline"]["read_tokens"]

    assert read(1, "1d") == 54_098_411  # kvcache-simulator 0.1.3
    assert read(512, "5m") == 42_417_152  # cacheeconomics 0.2.1


def test_azure_arrivals(data):
    traffic = {"kind": "trace", "path": data / "azure/AzureLLMInferenceTrace_code.csv"}
    row = baseline(scenario(traffic=traffic))
    assert (row["requests"], row["write_tokens"]) == (8819, 7 * 20_000)


def trials(data, model):
    """The calls of the keep-alive experiment, and the same as a trace with a day for each trial."""
    with (data / "keep-alive/calls.csv").open() as file:
        calls = [call for call in csv.DictReader(file) if call["model"].endswith(model)]
    calls.sort(key=lambda call: (int(call["trial"]), float(call["start_s"])))
    trace = [
        request(
            int(call["trial"]) * 86_400 + float(call["start_s"]),
            block(call["trial"], int(call["prompt_tokens"]), True),
            first_token=float(call["first_token_s"] or 0),
            output_tokens=int(call["output_tokens"]),
        )
        for call in calls
    ]
    return calls, trace


def test_every_claude_trial_hits_or_misses_as_it_did(data):
    calls, trace = trials(data, "claude-sonnet-4-5")
    served = replayed(trace, "claude-sonnet-4-5", {"rules.grace": "30s"})
    assert len(served) == 2276
    assert [row["read_tokens"] != "0" for row in served] == [
        c["cached_tokens"] != "0" for c in calls
    ]


def test_the_default_curve_predicts_the_cost_of_the_gpt_trials(data, tmp_path):
    calls, trace = trials(data, "gpt-5.1")
    prices = {"prompt_tokens": 1.25, "cached_tokens": 0.125 - 1.25, "output_tokens": 10}
    billed = sum(int(call[name]) * price for call in calls for name, price in prices.items()) / 1e6
    report = cachecast.replay(write_lines(tmp_path / "t.jsonl", trace), model="gpt-5.1")
    assert rows(report)["baseline"]["cost"] == pytest.approx(billed, rel=0.03)


@pytest.mark.parametrize(
    ("folder", "requests", "read", "blind_error"),
    [
        ("claude-code", 8212, 1_601_523_726, 0.02),
        ("claude-code-layouts", 878, 36_970_931, 0.1),
        ("codex", 2914, 288_883_712, 0.05),
    ],
)
def test_agent_logs(data, folder, requests, read, blind_error):
    row = rows(cachecast.replay(data / folder))["baseline"]
    assert (row["requests"], row["billed_read_tokens"], row["read_tokens"]) == (
        requests,
        read,
        read,
    )
    assert row["cost"] == pytest.approx(row["billed_cost"])
    blind = rows(cachecast.replay(data / folder, blind=True))["baseline"]
    assert blind["input_cost"] == pytest.approx(row["billed_input_cost"], rel=blind_error)


@pytest.mark.parametrize("logs", ["claude-code/skills", "claude-code-layouts/project5", "codex"])
def test_a_fitted_scenario_costs_what_its_log_did(data, logs):
    report = cachecast.fit(data / logs)
    log, fitted = report.findings.rows[0], baseline(report.scenario, {"replications": 100}, seed=7)
    each = log["billed_cost"] / log["billed_requests"]
    assert fitted["cost"] / fitted["requests"] == pytest.approx(each, rel=0.1)


def test_recorded_bodies_are_reconstructed(data):
    for path in (data / "bodies").glob("*.jsonl"):
        row = rows(cachecast.replay(path))["baseline"]
        assert row["cost"] == pytest.approx(
            row["billed_cost"], rel=0.1 if "mistral" in path.name else 1e-9
        )
