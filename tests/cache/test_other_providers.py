"""The rules that only Gemini, DeepSeek or Qwen has."""

import pytest
from support import baseline, block, misses, replayed, request, saved, scenario, usage
from support.scenarios import chat

import cachecast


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


def test_a_rented_cache_does_not_share_the_implicit_ones_chance_misses():
    source = scenario(model="gemini-2.5-pro", traffic={"kind": "steady", "rate": "1/min"})
    changes = {"auto_cache": False, "duration": "30m", "rules.miss_rate": 0.4}
    assert "evicted" not in {cause for cause, _ in misses(baseline(source, changes))}


def test_deepseek_reads_a_history_two_calls_back_when_other_text_follows_it():
    """No prompt begins the next, so a history is stored when it is sent again, without a reply."""
    source = chat(turns=5) | {"model": "deepseek-flash", "replications": 1}
    source["prompt"].append({"name": "reminder", "tokens": 100, "per": "request"})
    reads = [read for read, *_ in usage(saved(cachecast.run, source))]
    assert reads == [0, 0, 5500, 6300, 7100]
