"""Figures that other tools, or the providers, gave for public traces."""

import csv

import pytest
from support import block, replayed, request, rows, write_lines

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
