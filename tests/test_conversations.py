"""Conversations list only a few stops each. They must cost what their whole prompts would."""

from unittest import mock

import literal
import numpy as np
import pytest
from helpers import baseline, misses, rows, saved, scenario, suite, usage
from hypothesis import given, settings
from hypothesis import strategies as st

import cachecast
from cachecast.traffic import port

SYSTEM = {"name": "system", "tokens": 5000, "cache": True}
HISTORY = {"name": "history", "adds": 500, "cache": True}


def chat(history=None, **traffic):
    traffic = {"kind": "conversations", "count": 1, "turns": 10, "think": "30s"} | traffic
    return scenario(traffic=traffic, prompt=[SYSTEM, HISTORY | (history or {})], output_tokens=300)


def prompts(source):
    return [sum(tokens) for tokens in usage(saved(cachecast.run, source))]


@settings(max_examples=120)
@given(
    model=st.sampled_from(["claude-sonnet-4-6", "gpt-4o"]),
    marks=st.sampled_from([(1, 0, 0), (2, 0, 0), (3, 0, 0), (1, 4, 2), (0, 3, 3), (2, 7, 1)]),
    blocks=st.sampled_from([1, 2, 7, 25]),
    caches=st.sampled_from([1, 2, 5, 13]),
    lifetimes=st.sampled_from([(300, 300), (3600, 300), (3600, 3600)]),
    seed=st.integers(0, 99),
)
def test_against_the_literal_model_on_whole_prompts(model, marks, blocks, caches, lifetimes, seed):
    last, stride, strides = marks
    breakpoints = {"last": last} | ({"stride": stride, "strides": strides} if stride else {})
    history = {"adds": {"uniform": [1, 900]}, "blocks": blocks, "breakpoints": breakpoints}
    source = chat(
        history | {"cache": f"{lifetimes[1]}s"},
        turns=60,
        think={"samples": ["5s"] * 12 + ["200s", "900s"]},
    )
    source["prompt"][0] = SYSTEM | {"cache": f"{lifetimes[0]}s"}
    source |= {"model": model, "routing": {"caches": caches, "by": "round_robin"}, "seed": seed}
    served = saved(cachecast.run, source, {"replications": 1, "rules.lifetime": "5m"})

    sizes, whole = np.diff([5000] + [sum(tokens) for tokens in usage(served)]), []
    for turn, record in enumerate(served):
        marked = set(range(turn - last + 1, turn + 1))
        marked |= set(range(0, turn + 1, stride)[-strides:] if stride else [])
        prompt = [("system", 5000, lifetimes[0])]
        for index in range(turn + 1):
            prompt += [("empty", 0, None)] * (blocks - 1 if model != "gpt-4o" else 0)
            prompt.append((index, int(sizes[index]), lifetimes[1] if index in marked else None))
        whole.append((float(record["time"]), 1, prompt[: 1 + (turn + 1) * blocks]))
    for cache in range(caches):
        own = whole[cache::caches]
        expected = (
            literal.grid(own, 1024, 128, 300)
            if model == "gpt-4o"
            else literal.claude(own, 1024, 20)
        )
        assert usage(served[cache::caches]) == list(expected)


@pytest.mark.parametrize(
    ("changes", "cause", "read"),
    [
        ({}, ("cold", "history"), 78_300),
        ({"traffic.think": "10m"}, ("expired", "system"), 0),
        ({"traffic.think": "10m", "prompt.system.cache": "1h"}, ("expired", "history"), 45_000),
        ({"latency.tokens_per_second": 1}, ("expired", "system"), 0),
        ({"prompt.history.blocks": 25}, ("lookback", "history"), 45_000),
        ({"prompt.history.cache": False}, ("unmarked", "history"), 45_000),
        ({"prompt.history.cache": False, "auto_cache": True}, ("cold", "history"), 78_300),
        ({"prompt.system.changes": "100%"}, ("changed", "system"), 0),
        ({"prompt.system.every": "1s"}, ("changed", "system"), 0),
        (
            {"routing": {"caches": 10, "by": "round_robin"}, "traffic.think": 0},
            ("routed", "system"),
            0,
        ),
        ({"latency.write_delay": "40s"}, ("race", "history"), 78_300 - 11_900),
        ({"model": "gpt-5.6-sol", "prompt.system.cache": False}, ("cold", "history"), 78_300),
        ({"model": "gpt-5.6-sol", "auto_cache": False}, ("cold", "history"), 78_300),
        ({"model": "deepseek-flash", "replications": 1}, ("cold", "system"), 78_300 + 9 * 300),
    ],
)
def test_ten_turns(changes, cause, read):
    row = baseline(chat(), changes)
    assert row["read_tokens"] == read
    assert cause in list(misses(row))[:2]


@pytest.mark.parametrize(("drop", "per_turn"), [(1, 37.5), (26, 6.683)])
def test_the_trimming_formula(drop, per_turn):
    history = HISTORY | {"adds": 2000, "trim": {"keep": 30, "drop": drop}}
    source = chat(turns=30 + 26 * 5) | {"prompt": [history], "output_tokens": 0}
    costs = [float(record["cost"]) for record in saved(cachecast.run, source)[30:]]
    assert np.mean(costs) / (2000 * 3e-6) == pytest.approx(per_turn, abs=0.001)
    assert ("changed", "history") in misses(baseline(source))


def test_trimming_by_tokens():
    sizes = prompts(chat({"trim": {"at": 3000, "to": 1700}}, turns=7))
    assert [size - 5000 for size in sizes] == [500, 1300, 2100, 2900, 1600, 2400, 1600]


def test_compaction_bills_its_summary():
    served = saved(
        cachecast.run, chat({"compact": {"at": 2500, "to": 1000, "summary": 600}}, turns=5)
    )
    assert [int(record["output_tokens"]) for record in served] == [300, 300, 300, 600, 300, 300]
    assert usage(served)[3:] == [(7100, 300, 0, 0), (5000, 1500, 0, 0), (6500, 800, 0, 0)]


def test_compaction_can_wait_for_a_cold_cache():
    history = {"compact": {"at": "100k", "cold_at": 2000, "to": 500}}
    assert [len(prompts(chat(history, turns=3, think=think))) for think in ("1m", "6m")] == [3, 4]


def test_a_tool_loop_has_its_own_gaps_and_sizes():
    tools = {"steps": 2, "gap": "4s", "result": 1000, "output_tokens": 60}
    served = saved(cachecast.run, chat(turns=2, tools=tools))
    assert [float(record["time"]) for record in served] == [0, 6, 12, 48, 54, 60]
    assert [sum(tokens) for tokens in usage(served)] == [5500, 6560, 7620, 8420, 9480, 10_540]


def with_helpers(**traffic):
    head = {"name": "helper", "tokens": 2000, "cache": True}
    helper = {"count": 2, "prompt": [head, HISTORY], "tools": {"steps": 2, "gap": "150s"}}
    return chat(turns=1, subagents={"helper": helper}, **traffic)


def test_a_parent_waits_for_its_subagents_and_goes_cold():
    served = saved(cachecast.run, with_helpers())
    assert [float(record["time"]) for record in served] == [0, 6, 6, 162, 162, 318, 318, 324]
    assert usage(served)[-1] == (0, 5500 + 3 * 300, 0, 0)
    groups = cachecast.run(with_helpers(), by="workload").results
    assert dict(zip(groups["workload"], groups["requests"], strict=True)) == {
        "main": 2,
        "helper": 6,
    }


def test_a_queue_eats_the_lifetime():
    found = baseline(chat(count=60, turns=2, think=0, concurrency=1))
    assert misses(found)["expired", "history"] == 60 and found["elapsed"] == 720
    assert found["queue_wait"] == (sum(range(0, 360, 6)) + 60 * 354) / 120


def busy(**keys):
    random = {
        "rate": "30/h",
        "count": None,
        "turns": {"exponential": 4},
        "think": {"exponential": "4m"},
    }
    source = with_helpers() | {"duration": "6h", "replications": 2} | keys
    source["traffic"] |= random | {
        "tools": {"steps": {"exponential": 2}, "gap": {"exponential": "9s"}}
    }
    source["traffic"]["subagents"]["helper"]["chance"] = 0.3
    source["prompt"][1] = HISTORY | {"compact": {"at": 5000, "to": 1000}}
    return source


def test_a_cap_that_never_bites_changes_nothing():
    free, capped = baseline(busy()), baseline(busy(), {"traffic.concurrency": 1000})
    assert capped == free | {"queue_wait": 0}


@pytest.mark.parametrize(
    "keys",
    [
        {"keep_alive": {"every": "4m", "max_pings": 3}, "routing": {"caches": 3}},
        {"model": {"mix": {"gpt-4o": 0.5, "claude-sonnet-5": 0.5}}, "cache_key": {"limit": "2/m"}},
    ],
)
def test_the_batch_size_changes_nothing(keys):
    whole = baseline(busy(**keys))
    with mock.patch.object(port, "BATCH", 40):
        assert baseline(busy(**keys)) == whole


def test_the_move_to_the_long_lifetime():
    served = saved(cachecast.run, chat(turns=3, think="10m") | {"long_after": "5m"})
    assert usage(served) == [(0, 5500, 0, 0), (0, 0, 6300, 0), (6300, 0, 800, 0)]


def test_the_first_token_waits_for_what_is_not_read():
    slow = {"latency.prefill_tokens_per_second": 1000}
    row = baseline(chat(turns=2), slow)
    assert row["first_token"] == pytest.approx(1 + (5.5 + 0.8) / 2)
    assert row["elapsed"] == pytest.approx(6 + 5.5 + 30 + 6 + 0.8)
    assert baseline(suite(cases=3), slow)["elapsed"] == pytest.approx(3 + 3.4 + 2 * 0.4)


def test_suite_cases_of_several_calls():
    case = {"name": "case", "tokens": 400, "per": "case", "cache": True}
    found = rows(
        cachecast.run(
            suite(SYSTEM, case, cases=5, calls=2) | {"variants": {"one": {"traffic.calls": 1}}}
        )
    )
    assert (found["baseline"]["requests"], found["baseline"]["read_tokens"]) == (
        10,
        9 * 5000 + 2000,
    )
    assert found["one"]["read_tokens"] == 4 * 5000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"traffic": {"kind": "poisson", "rate": "1/h"}}, "a history needs conversations"),
        ({"prompt.history.breakpoints": {"last": 4}}, "at most 4 breakpoints"),
        ({"prompt.system.trim": {"keep": 3}}, "is for a history"),
        ({"prompt.history.trim": {"keep": 3, "at": 5}}, "use turns"),
        ({"traffic.count": "50M"}, "limit"),
        ({"traffic.count": None}, "need a rate"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(cachecast.InputError, match=message):
        cachecast.run(chat(), changes)
