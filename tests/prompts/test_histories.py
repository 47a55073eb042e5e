"""A history that grows, is trimmed and is compacted costs what its whole prompts would."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import baseline, misses, saved, usage
from support.literal.claude import Claude
from support.literal.grid import Grid
from support.literal.prompts import Block, Request
from support.scenarios import HISTORY, SYSTEM, chat

import cachecast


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
        sent = tuple(Block(*block) for block in prompt[: 1 + (turn + 1) * blocks])
        whole.append(Request(float(record["time"]), sent, first_token=1))
    for cache in range(caches):
        literal = Grid(lifetime=300) if model == "gpt-4o" else Claude()
        expected = [literal.serve(request) for request in whole[cache::caches]]
        assert usage(served[cache::caches]) == expected


def test_a_lookback_finds_a_stride_that_an_earlier_turn_left_in_the_same_cache():
    """Turn 1 leaves an entry at turn 0, which is four blocks before the breakpoint of turn 4."""
    history = {"blocks": 1, "breakpoints": {"last": 0, "stride": 2, "strides": 1}}
    source = chat(history, turns=5, think="5s") | {"routing": {"caches": 3, "by": "round_robin"}}
    served = usage(saved(cachecast.run, source))
    assert (served[1], served[4]) == ((0, 5500, 0, 800), (5500, 3200, 0, 0))


@pytest.mark.parametrize(
    ("changes", "cause", "read"),
    [
        ({}, ("cold", "system"), 78_300),
        ({"traffic.think": "10m"}, ("expired", "system"), 0),
        ({"traffic.think": "10m", "prompt.system.cache": "1h"}, ("expired", "history"), 45_000),
        ({"latency.tokens_per_second": 1}, ("expired", "system"), 0),
        ({"prompt.history.blocks": 25}, ("lookback", "history"), 45_000),
        ({"prompt.history.cache": False}, ("unmarked", "history"), 45_000),
        ({"prompt.history.cache": False, "auto_cache": True}, ("cold", "system"), 78_300),
        ({"prompt.system.changes": "100%"}, ("changed", "system"), 0),
        ({"prompt.system.every": "1s"}, ("changed", "system"), 0),
        (
            {"routing": {"caches": 10, "by": "round_robin"}, "traffic.think": 0},
            ("routed", "system"),
            0,
        ),
        ({"latency.write_delay": "40s"}, ("race", "history"), 78_300 - 11_900),
        ({"model": "gpt-5.6-sol", "prompt.system.cache": False}, ("cold", "system"), 78_300),
        ({"model": "gpt-5.6-sol", "auto_cache": False}, ("cold", "system"), 78_300),
        (
            {"model": "deepseek-flash", "rules.miss_rate": 0, "replications": 1},
            ("cold", "system"),
            78_300 + 9 * 300,
        ),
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
