"""Queues, first tokens and the size of the engine's batches, in conversations."""

from unittest import mock

import pytest
from support import baseline, misses, suite
from support.scenarios import HISTORY, chat, with_helpers

from cachecast.traffic import port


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


def test_the_first_token_waits_for_what_is_not_read():
    slow = {"latency.prefill_tokens_per_second": 1000}
    row = baseline(chat(turns=2), slow)
    assert row["first_token"] == pytest.approx(1 + (5.5 + 0.8) / 2)
    assert row["elapsed"] == pytest.approx(6 + 5.5 + 30 + 6 + 0.8)
    assert baseline(suite(cases=3), slow)["elapsed"] == pytest.approx(3 + 3.4 + 2 * 0.4)
