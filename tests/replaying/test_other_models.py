"""A log of Claude's usage, sent to caches that work otherwise."""

import json

import pytest
from support import command, misses, rows, write_lines
from support.sessions import SONNET, loop, replay, used


def baseline_on(model, folder, lines):
    return rows(replay(folder, lines, {"token_scale": 1, "rules.miss_rate": 0}, model=model))[
        "baseline"
    ]


def test_deepseek_reads_two_calls_back_when_each_call_ends_in_new_text(tmp_path):
    lines = loop([30] * 4, bodies=False)
    for line in lines:
        line["usage"]["input_tokens"] = 400
    row = baseline_on("deepseek-flash", tmp_path, lines)
    assert row["read_tokens"] == 4000 + 4700 + 5400


@pytest.mark.parametrize("bodies", [False, True])
def test_a_logged_reply_has_ended_when_its_conversation_goes_on(tmp_path, bodies):
    """At the usual speed these replies would take 100 seconds, and Qwen stores only after them."""
    lines = loop([20] * 3, bodies)
    for line in lines:
        line["usage"]["output_tokens"] = 6000
    row = baseline_on("qwen3-max", tmp_path, lines)
    assert row["read_tokens"] == 4000 + 4700 + 5400


def test_nothing_is_lost_to_another_model_once_there_is_only_one(tmp_path):
    lines = loop([3600], bodies=False)
    lines[1]["model"] = "claude-haiku-4-5"
    causes = {cause for cause, _ in misses(baseline_on("claude-sonnet-5", tmp_path, lines))}
    assert "expired" in causes
    assert "routed" not in causes


@pytest.mark.parametrize(("gap", "is_certain"), [(240, True), (400, False), (700, True)])
def test_a_cost_is_certain_unless_a_draw_could_change_it(tmp_path, gap, is_certain):
    """GPT-4o's entries all last 5 minutes, and none lasts 10."""
    row = baseline_on("gpt-4o", tmp_path, loop([gap] * 3, bodies=False))
    assert (row["cost_low"] == row["cost_high"]) == is_certain


def with_an_unlisted_model(second):
    """One call to Sonnet, and two to an unlisted model. Each also has 10 in and 100 out."""
    lines = [used(0, 0, 5000, session_id="a"), used(5, 0, 20_000), used(25, *second)]
    return [lines[0], *(line | {"model": "house-7", "session_id": "b"} for line in lines[1:])]


def test_requests_without_a_price_move_too_but_stay_out_of_the_bill(tmp_path):
    report = replay(tmp_path, with_an_unlisted_model((20_000, 3000)), model="claude-haiku-4-5")
    row = rows(report)["baseline"]
    assert row["cost"] == pytest.approx((28_000 * 1.25 + 20_000 * 0.1 + 30 + 300 * 5) / 1e6)
    assert row["billed_cost"] == pytest.approx((5000 * 3.75 + 10 * 3 + 100 * 15) / 1e6)
    assert (row["requests"], row["unpriced_requests"], row["unbilled_requests"]) == (3, 0, 2)
    assert (row["billed_read_tokens"], row["billed_write_tokens"]) == (20_000, 28_000)
    assert "The two cannot be compared" in report.story.answer
    assert "which is" not in report.story.answer
    err = command("replay", tmp_path / "log.jsonl", "--model", "claude-haiku-4-5").err
    assert "as many tokens on any other model as on house-7" in " ".join(err.split())


def test_requests_without_a_price_write_nothing_on_a_model_without_writes(tmp_path):
    row = rows(replay(tmp_path, with_an_unlisted_model((20_000, 3000)), model="gpt-4o"))["baseline"]
    assert row["write_tokens"] == 0


def test_what_an_unlisted_model_cached_for_nothing_is_written_on_one_that_charges(tmp_path):
    lines = with_an_unlisted_model((20_480, 0))
    lines[1]["usage"] |= {"input_tokens": 20_480, "cache_creation_input_tokens": 0}
    lines[2]["usage"] |= {"input_tokens": 3000}
    row = rows(replay(tmp_path, lines, {"rules.miss_rate": 0}, model=SONNET))["baseline"]
    assert (row["write_tokens"], row["read_tokens"]) == (5000 + 23_480, 20_480)


@pytest.mark.parametrize("model", [None, "claude-haiku-4-5"])
def test_the_spending_counts_requests_without_a_price(tmp_path, model):
    report = replay(tmp_path, with_an_unlisted_model((20_000, 3000)), model=model)
    spending = json.loads(report.to_json())["spending"]
    for name in ("by_size", "by_conversation", "by_day"):
        assert sum(row["requests"] for row in spending[name]) == 3
        assert sum(row["cost"] for row in spending[name]) == pytest.approx(0.02028)
    assert [row["requests"] for row in spending["by_size"]] == [1, 2]


def test_the_peak_says_that_it_lacks_requests_without_a_price(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", with_an_unlisted_model((20_000, 3000)))
    out = " ".join(command("replay", log).out.split())
    assert "has 1 request," in out and "This leaves out 2 requests without a price." in out
    out = " ".join(command("replay", log, "--model", "claude-haiku-4-5").out.split())
    assert "has 3 requests," in out and "This leaves out" not in out
