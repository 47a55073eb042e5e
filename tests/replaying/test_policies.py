"""Pings and `long_after` on a log, whose conversations may have to be inferred."""

import pytest
from support import block, request, rows
from support.sessions import SONNET, loop, replay

pytestmark = pytest.mark.usefixtures("few_replications")


def test_pings_are_tried_under_the_lifetime_that_was_asked_for(tmp_path):
    usage = [{"prompt_tokens": 5120, "cached_tokens": read} for read in (0, 0)]
    lines = [
        {"time": time, "model": "gpt-4o", "session_id": "a", "usage": own}
        for time, own in zip([0, 10_000], usage, strict=True)
    ]
    found = rows(replay(tmp_path, lines, {"ttl": "2h"}))
    # A ping at 119 minutes carries the entry over the gap, and another follows the last request.
    assert found["keep-alive x1"]["pings"] == 2


PINGS = {"keep_alive": {"every": "4m", "max_pings": 3}}


@pytest.mark.parametrize("bodies", [False, True])
def test_each_conversation_is_pinged_once_however_it_is_logged(tmp_path, bodies):
    lines = loop([10, 400, 10, 700], bodies) + loop([10], bodies, "b", time=5)
    row = rows(replay(tmp_path, lines, PINGS))["baseline"]
    assert row["pings"] == (1 + 2 + 3) + 3
    read = (4000 + 4700 + 5400 + 6100) + 4000 + (4700 + 2 * 6100 + 3 * 6800) + 3 * 4700
    written = 6800 + 4700
    assert row["cost"] == pytest.approx((read * 0.3 + written * 3.75 + 7 * (30 + 1500)) / 1e6)


def test_a_prompt_is_continued_once_and_lone_requests_share_their_pings(tmp_path):
    system = block("system", 3000, "5m")
    prompts = [["a"], ["a"], ["a", "x"], ["a", "y"], ["a", "z"], ["b"], ["c"]]
    lines = [
        request(time, system, *(block(name, 100) for name in names))
        for time, names in enumerate(prompts)
    ]
    # Two conversations, and the system prompt of the three requests that are left.
    assert rows(replay(tmp_path, lines, PINGS, model=SONNET))["baseline"]["pings"] == 3 * 3


@pytest.mark.parametrize("bodies", [False, True])
def test_a_conversation_moves_to_the_long_lifetime_after_its_first_pause(tmp_path, bodies):
    lines = loop([60, 400, 400, 60], bodies)
    row = rows(replay(tmp_path, lines, {"long_after": "5m"}))["baseline"]
    assert (row["write_tokens"], row["long_write_tokens"]) == (4700, 6800)
    assert row["read_tokens"] == 4000 + 5400 + 6100


def test_pings_on_a_cache_without_breakpoints_are_held_against_none(tmp_path):
    lines, model = loop([3000, 3000], bodies=False), "gemini-3.1-pro-preview"
    wasted = {"keep_alive": {"every": "170s", "max_pings": 4}}
    pinged = rows(replay(tmp_path, lines, wasted, model=model))
    plain = rows(replay(tmp_path, lines, model=model))
    assert pinged["no pings"]["cost"] == pytest.approx(plain["baseline"]["cost"])
    assert pinged["no pings"]["cost"] < pinged["baseline"]["cost"]
