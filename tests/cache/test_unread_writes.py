"""`unread_write_cost` on small cases. Sonnet 5 costs $2 a million; a write adds 0.25x or 1x."""

import math

import pytest
from support import baseline, block, request, rows, scenario, suite, write_lines

import cachecast

SHORT, LONG = 0.5e-6, 2e-6
HEAD, LONG_HEAD = block("head", 2000, "5m"), block("head", 2000, "1h")


def unread(folder, *requests, model="claude-sonnet-5"):
    trace = write_lines(folder / "trace.jsonl", requests)
    return rows(cachecast.replay(trace, model=model))["baseline"]["unread_write_cost"]


def own(name):
    return block(name, 3000, "5m")


@pytest.mark.parametrize(
    ("requests", "cost"),
    [
        ([request(0, HEAD)], 2000 * SHORT),
        ([request(0, HEAD), request(10, HEAD), request(20, HEAD)], 0),
        ([request(0, HEAD), request(400, HEAD), request(410, HEAD)], 2000 * SHORT),
        # Only the part before the first breakpoint is read.
        ([request(0, HEAD, own("a")), request(10, HEAD, own("b"))], 6000 * SHORT),
        ([request(0, LONG_HEAD, own("a")), request(10, HEAD, own("a"))], 0),
        ([request(0, LONG_HEAD, own("a"))], 2000 * LONG + 3000 * SHORT),
        ([request(0, LONG_HEAD, own("a")), request(900, LONG_HEAD, own("a"))], 6000 * SHORT),
        # Two write at once, and one copy serves the third.
        (
            [request(0, HEAD, first_token=2), request(1, HEAD, first_token=2), request(9, HEAD)],
            2000 * SHORT,
        ),
    ],
)
def test_small_timelines(tmp_path, requests, cost):
    assert unread(tmp_path, *requests) == pytest.approx(cost)


def test_a_write_is_priced_in_its_own_band_and_not_in_its_readers(tmp_path):
    """Haiku 5.5 costs five times as much above 100,000 tokens."""
    long_prompt = request(10, HEAD, block("rest", 150_000))
    assert unread(tmp_path, request(0, HEAD), long_prompt, model="claude-haiku-5-5") == 0


@pytest.mark.parametrize("breakpoints", ["last", "last_two"])
def test_only_the_last_turn_of_a_conversation_goes_unread(breakpoints):
    history = {"name": "history", "adds": 1500, "cache": True, "breakpoints": breakpoints}
    traffic = {"kind": "conversations", "count": 1, "turns": 6, "think": "10s"}
    source = scenario(model="claude-sonnet-5", traffic=traffic, prompt=[history])
    assert baseline(source)["unread_write_cost"] == pytest.approx(1500 * SHORT)


def test_the_implicit_breakpoint_writes_what_never_comes_back():
    source = suite() | {"model": "gpt-5.6-terra"}
    assert baseline(source)["unread_write_cost"] == pytest.approx(200 * 400 * SHORT)
    assert baseline(source, {"auto_cache": False})["unread_write_cost"] == 0
    assert "Writes that were never read" in " ".join(cachecast.run(source).to_text().split())


def test_an_object_that_nobody_reads_again_wastes_its_rent():
    """It is rented for an hour at $4.50 a million, and its creator also pays to read it."""
    source = suite({"name": "manual", "tokens": "100k", "cache": "1h"}, cases=1)
    source |= {"model": "gemini-3.1-pro-preview", "auto_cache": False}
    assert baseline(source)["unread_write_cost"] == pytest.approx(0.45 + 0.02)


def test_with_poisson_arrivals_a_write_is_unread_if_the_next_request_misses_too():
    expected = 12 * 24 * 30 * math.exp(-1) ** 2 * 20_000 * SHORT
    source = scenario(model="claude-sonnet-5", latency={"first_token": 0})
    estimate = cachecast.estimate("claude-sonnet-5", "20k", rate="12/h")
    assert baseline(source)["unread_write_cost"] == pytest.approx(expected, rel=0.02)
    assert rows(estimate)["5m"]["unread_write_cost"] == pytest.approx(expected)
