"""What carries over when a log's requests go to another model."""

import pytest
from support import rows
from support.sessions import SONNET, loop, replay, used

import cachecast

LONE = [used(3 * number, 4000 * bool(number), 4000 * (not number)) for number in range(20)]


def baseline_on(folder, lines, model, changes=None):
    return rows(replay(folder, lines, changes, model=model))["baseline"]


@pytest.mark.parametrize(
    ("model", "factor"),
    [("claude-sonnet-4-5", 1), ("claude-opus-4-8", 1.3), ("gpt-5.6-terra", 1 / 1.14)],
)
def test_counts_are_converted(tmp_path, model, factor):
    row = baseline_on(tmp_path, LONE, model)
    assert row["read_tokens"] == pytest.approx(19 * 4000 * factor, rel=0.005)
    assert row["output_tokens"] == pytest.approx(20 * 100 * factor, rel=0.005)
    assert (row["cost_best"] < row["cost"] < row["cost_worst"]) == (factor != 1)


def test_token_scale_takes_the_place_of_the_conversion(tmp_path):
    row = baseline_on(tmp_path, LONE, "claude-opus-4-8", {"token_scale": 1.1})
    assert row["read_tokens"] == 19 * 4400 and row["cost_best"] == row["cost_worst"]


def test_each_model_of_a_log_has_its_own_factor(tmp_path):
    lines = [used(0, 0, 4000), used(9000, 0, 5000) | {"model": "claude-sonnet-5"}]
    assert baseline_on(tmp_path, lines, "claude-opus-4-8")["write_tokens"] == 5200 + 5000


def with_chance_misses():
    """A conversation on GPT-5.4 in which every fourth call reads nothing."""
    return [
        {"time": 10 * n, "model": "gpt-5.4", "session_id": "a", "prompt_tokens": 12_800 + 128 * n}
        | {"cached_tokens": (12_800 + 128 * (n - 1)) * bool(n % 4)}
        for n in range(40)
    ]


@pytest.mark.parametrize(
    ("model", "changes", "hits"),
    [
        ("gpt-5.2", {}, 30),
        ("gemini-3.8-flash", {}, 30),  # it is listed as missing less than this log did
        (SONNET, {}, 35),  # of its 20%, the 8% beyond OpenAI's worst are taken for edits
        ("gpt-5.2", {"rules.lifetime": "5m"}, 39),
        ("gpt-5.4", {"rules.miss_rate": 0}, 39),
    ],
)
def test_chance_misses_stay_on_a_best_effort_cache(tmp_path, model, changes, hits):
    row = baseline_on(tmp_path, with_chance_misses(), model, changes)
    assert row["request_hit_rate"] == hits / 40


def test_the_worst_end_takes_them_for_edits(tmp_path):
    row = baseline_on(tmp_path, with_chance_misses(), SONNET, {"token_scale": 1})
    assert row["cost_worst"] > 2 * row["cost_best"]


def test_pings_miss_as_often_as_the_log_did(tmp_path):
    notes = replay(tmp_path, with_chance_misses()).notes
    (note,) = [note for note in notes if "by chance" in note]
    assert "or 20% (" in note and "your logs" in note  # 9 of 39, drawn toward the listed 2%


def test_a_promised_cache_has_the_listed_misses_in_a_batch(tmp_path):
    row = rows(replay(tmp_path, LONE, {"batch": True}))["baseline"]
    assert row["request_hit_rate"] == pytest.approx(0.64 * 19 / 20, abs=0.01)


def body(*turns):
    messages = [{"role": "system", "content": "Be brief. " * 1000}]
    for number, text in enumerate(turns):
        messages.append({"role": ("user", "assistant")[number % 2], "content": text * 200})
    return {"model": "gpt-4o", "messages": messages}


def test_lone_bodies_get_a_breakpoint_after_what_they_share(tmp_path):
    report = replay(tmp_path, [body(f"case {n} ") for n in range(10)], model=SONNET)
    row = rows(report)["baseline"]
    assert row["read_tokens"] == 9 * row["write_tokens"] > 9 * 2000
    assert any("sets breakpoints" in note for note in report.notes)


def test_a_conversation_gets_one_at_its_end(tmp_path):
    texts = [f"turn {n} " for n in range(9)]
    row = baseline_on(tmp_path, [body(*texts[:n]) for n in range(1, 10, 2)], SONNET)
    # All that is not cached is the few tokens that follow each prompt's last block.
    assert row["uncached_tokens"] <= 5 * 5 and row["request_hit_rate"] == 4 / 5


def test_bodies_that_were_left_unmarked_on_claude_stay_so(tmp_path):
    lines = [body(f"case {n} ") | {"model": "claude-sonnet-4-5"} for n in range(3)]
    assert baseline_on(tmp_path, lines, SONNET)["read_tokens"] == 0


def test_a_move_warns_of_a_smaller_window_and_of_changed_prices(tmp_path):
    notes = " ".join(replay(tmp_path, [used(0, 0, 300_000)], model="claude-haiku-4-5").notes)
    assert "1 prompt would exceed the 200,000 tokens" in notes
    notes = " ".join(replay(tmp_path, loop([9], bodies=False), model="gemini-3.8-flash").notes)
    assert "cost $0.75 when the log began, and cost $1.5 now" in notes


def test_diff_converts_logged_counts_too():
    first, second = loop([10], bodies=True)
    tokens = cachecast.diff(first, second, model="claude-opus-4-8").results["tokens"][0]
    assert tokens == pytest.approx(1.3 * 4710, abs=2)
