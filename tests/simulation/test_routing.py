"""Which cache a request reaches: cache keys, failover and a mix of models."""

import pytest
from support import baseline, misses, saved, scenario, suite, usage
from support.scenarios import chat

import cachecast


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


def test_a_cache_key_separates_and_overflows():
    source = suite(cases=120) | {"model": "gpt-4o", "rules": {"lifetime": "5m"}}

    def cold(key):
        return round(120 * (1 - baseline(source | {"cache_key": key})["request_hit_rate"]))

    assert [cold({"limit": "60/m"}), cold({}), cold({"by": "case"})] == [1, 4, 120]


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
