"""Pings, workloads, groups, cache keys, batches and the other providers."""

import math

import pytest
from helpers import baseline, block, misses, replayed, request, rows, saved, scenario, suite, usage
from test_conversations import chat

import cachecast

LONG_RUN = {"duration": "300d", "replications": 2, "latency": {"first_token": 0}}


@pytest.mark.parametrize(("pings", "cost"), [(0, 0.5231), (2, 0.2505), (11, 0.1816)])
def test_the_ping_formula(pings, cost):
    row = baseline(scenario(keep_alive={"every": "4m", "max_pings": pings}, **LONG_RUN))
    assert row["analytic_cost"] / (86_400 * 0.06) == pytest.approx(cost, abs=1e-4)
    assert 1 - row["saving"] == pytest.approx(cost, abs=0.004)


def test_each_tenants_prefix_is_pinged():
    changes = {"populations.tenant": {"count": 5, "zipf": 1}, "prompt.system.per": "tenant"}
    row = baseline(scenario(keep_alive={"every": "4m", "max_pings": 3}, **LONG_RUN), changes)
    assert row["cost"] == pytest.approx(row["analytic_cost"], rel=0.01)


def test_pings_are_billed_also_when_nobody_returns():
    row = baseline(chat(think="10m") | {"keep_alive": {"every": "4m", "max_pings": 2}})
    assert (row["requests"], row["pings"], row["write_tokens"]) == (10, 20, 12_700)
    assert row["read_tokens"] == 78_300 + 2 * 91_000
    assert row["hit_rate"] == pytest.approx(78_300 / 91_000)
    assert row["cost_without_cache"] == baseline(chat())["cost_without_cache"]


@pytest.mark.parametrize("changes", [{"keep_alive.every": "5m"}, {"rules.refresh": False}])
def test_pings_that_cannot_work_are_refused(changes):
    with pytest.raises(cachecast.InputError, match="keep_alive"):
        cachecast.run(scenario(keep_alive={"every": "4m"}), changes)


def two_workloads(**second):
    half = {"traffic": {"kind": "poisson", "rate": "6/h"}}
    return scenario(workloads={"a": half, "b": half | second}, **LONG_RUN)


@pytest.mark.parametrize(
    ("second", "rate"),
    [
        ({}, 1),
        ({"prompt": [{"name": "other", "tokens": "20k", "cache": True}]}, 0.5),
        ({"model": "claude-sonnet-5"}, 0.5),
        ({"batch": True}, 0.5),
    ],
)
def test_workloads_share_what_they_have_in_common(second, rate):
    assert baseline(two_workloads(**second))["hit_rate"] == pytest.approx(
        1 - math.exp(-rate), abs=0.005
    )


def test_a_workloads_mistake_names_its_place():
    with pytest.raises(cachecast.InputError, match=r"workloads\.b\.model: unknown model"):
        cachecast.run(two_workloads(model="claude"))


def test_the_batch_discount_multiplies_the_cache_prices():
    assert baseline(suite() | {"batch": True})["cost"] == pytest.approx(0.43035 / 2)
    bedrock = suite() | {"batch": True, "model": "global.anthropic.claude-sonnet-4-6"}
    assert baseline(bedrock, {"prices.batch_multiplier": 0.5})["cost"] == pytest.approx(1.02)


def test_a_model_drawn_per_turn_catches_up_on_return():
    mix = {"mix": {"claude-sonnet-5": "70%", "claude-opus-5": "30%"}}
    source = chat(turns=300, think=0) | {"model": mix, "replications": 1}
    served, last = saved(cachecast.run, source), {}
    assert 60 < sum(record["model"] == "claude-opus-5" for record in served) < 120
    for turn, (record, tokens) in enumerate(zip(served, usage(served), strict=True)):
        before, size = last.get(record["model"], (0, 0))
        assert tokens[0] == (size if turn - before < 10 else 5000)
        last[record["model"]] = turn, sum(tokens)
    assert ("routed", "history") in misses(baseline(source))


def test_a_segment_that_changes_by_chance():
    row = baseline(suite(cases=20_000), {"prompt.shared.changes": "12%"})
    assert row["hit_rate"] == pytest.approx(0.88, abs=0.003)
    assert row["misses"][0]["cause"] == "changed"


def test_groups_add_up_and_show_who_loses():
    source = scenario(
        populations={"tenant": {"count": 30, "zipf": 2}}, routing={"caches": 3, "by": "tenant"}
    )
    changes = {"prompt.system.per": "tenant"}
    whole = baseline(source, changes)
    for by, count in [("tenant", 30), ("cache", 3), ("day", 30)]:
        report = cachecast.run(source, changes, by=by)
        assert report.results[by].to_list() == list(range(1, count + 1))
        assert report.results["cost"].sum() == pytest.approx(whole["cost"])
    assert "loses money in 29 of 30" in cachecast.run(source, changes, by="tenant").to_text()
    assert cachecast.run(chat(turns=3), by="turn").results["read_tokens"].to_list() == [
        0,
        5500,
        6300,
    ]


def test_a_cache_key_separates_and_overflows():
    source = suite(cases=120) | {"model": "gpt-4o", "rules": {"lifetime": "5m"}}

    def cold(key):
        return round(120 * (1 - baseline(source | {"cache_key": key})["request_hit_rate"]))

    assert [cold({"limit": "60/m"}), cold({}), cold({"by": "case"})] == [1, 4, 120]


@pytest.mark.parametrize(
    ("added", "expected"),
    [(3000, (10_000, 0, 0, 3000)), (2050, (10_000, 0, 0, 2050)), (500, (7950, 0, 0, 2550))],
)
def test_gemini_4_bills_a_short_tail_again(added, expected):
    trace = [request(0, block("a", 10_000)), request(5, block("a", 10_000), block("b", added))]
    assert usage(replayed(trace, "gemini-4-neon"))[1] == expected


def test_on_deepseek_the_third_request_is_the_first_to_hit():
    trace = [request(time, block("a", 1000), block(time, 100)) for time in range(3)]
    assert usage(replayed(trace, "deepseek-flash")) == [(0, 0, 0, 1100)] * 2 + [(1000, 0, 0, 100)]


def test_deepseeks_peak_hours_are_on_weekdays():
    prompt = [{"name": "q", "tokens": "100k", "per": "request"}]
    source = scenario(
        model="deepseek-flash", traffic={"kind": "steady", "every": "1h"}, prompt=prompt
    )
    row = baseline(source, {"duration": "7d"})
    assert row["cost"] == pytest.approx((168 + 5 * 7) * 0.015)


@pytest.mark.parametrize(("refresh", "objects", "hours"), [(False, 2, 2), (True, 1, 2 + 5 / 6)])
def test_an_explicit_gemini_cache_pays_rent(refresh, objects, hours):
    source = scenario(
        model="gemini-3.8-flash", traffic={"kind": "steady", "every": "10m"}, duration="2h"
    )
    row = baseline(
        source, {"auto_cache": False, "prompt.system.cache": "1h", "rules.refresh": refresh}
    )
    assert row["storage_cost"] == pytest.approx(0.02 * hours)
    assert row["cost"] == pytest.approx(0.02 * (objects * 1.5 + 12 * 0.15 + hours))


def test_qwens_explicit_entry_appears_after_the_reply():
    source = scenario(
        model="qwen3-max",
        traffic={"kind": "steady", "every": "2s"},
        duration="1m",
        output_tokens=600,
    )
    assert baseline(source)["write_tokens"] == 6 * 20_000
    assert baseline(source, {"prompt.system.cache": False})["write_tokens"] == 0


@pytest.mark.parametrize(
    "model", ["gemini-2.5-pro", "deepseek-flash", "mistral-large-4", "grok-4.7"]
)
def test_what_a_vendor_does_not_promise_is_shown_as_assumed(model):
    report = cachecast.run(suite() | {"model": model})
    assert any(note.startswith("Assumed: entries die") for note in report.notes)
    assert rows(report)["baseline"]["saving"] > 0.5


def test_failover_sends_its_share_of_requests_to_the_other_caches():
    routing = {"caches": 3, "by": "worker", "failover": "30%"}
    source = suite(cases=6000, workers=1) | {"routing": routing}
    by_cache = cachecast.run(source, by="cache").results.drop_nulls("cache")
    assert list(by_cache.sort("cache")["requests"]) == pytest.approx([4200, 900, 900], rel=0.05)


def test_half_failing_over_between_two_caches_is_routing_at_random():
    traffic = {"kind": "conversations", "rate": "5/h", "turns": 8, "think": {"exponential": "2m"}}
    source = scenario(traffic=traffic, prompt=[{"name": "history", "adds": 2000, "cache": True}])
    at_random, failing = (
        baseline(source, {"routing": {"caches": 2} | keys, "replications": 5})["hit_rate"]
        for keys in ({}, {"by": "conversation", "failover": 0.5})
    )
    assert failing == pytest.approx(at_random, abs=0.005)
