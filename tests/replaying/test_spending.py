"""Where the money in a log went, against sums by hand at Claude Sonnet 4.6's list prices."""

import json

import pytest
from support import block, command, request, write_lines
from support.sessions import SONNET, replay, used

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

DAY = 86_400
# The log begins at 09:00 on 1 December, so this is the next date, though not a day later.
NEXT_MORNING = 16 * 3600
LINES = [
    used(0, 0, 8000, session_id="small"),
    used(10, 8000, 1990, session_id="small"),
    used(NEXT_MORNING, 0, 150_000, session_id="large"),
    used(NEXT_MORNING + 10, 150_000, 2000, session_id="large"),
    used(3 * DAY, 0, 0),
]


def dollars(read, written, requests):
    return pytest.approx((read * 0.3 + written * 3.75 + requests * (10 * 3 + 100 * 15)) / 1e6)


def found_in(folder, lines, changes=None, **options):
    return json.loads(replay(folder, lines, changes, **options).to_json())


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.mark.parametrize("options", [{}, {"blind": True}, {"ttl": "1h"}, {"model": "gpt-4o"}])
def test_the_parts_of_the_bill(tmp_path, options):
    spending = found_in(tmp_path, LINES, **options)["spending"]
    assert cells(spending["by_class"], "class", "tokens", "cost") == [
        ("read", 158_000, pytest.approx(0.0474)),
        ("write", 161_990, pytest.approx(0.6074625)),
        ("uncached", 50, pytest.approx(0.00015)),
        ("output", 500, pytest.approx(0.0075)),
    ]
    assert cells(spending["by_size"], "size", "requests", "mean_prompt", "cost", "read_cost") == [
        ("up to 10k", 3, 6007, dollars(8000, 9990, 3), pytest.approx(0.0024)),
        ("100k to 200k", 2, 151_010, dollars(150_000, 152_000, 2), pytest.approx(0.045)),
    ]
    assert cells(spending["by_conversation"], "conversation", "source", "line", "cost") == [
        ("2", "log.jsonl", 3, dollars(150_000, 152_000, 2)),
        ("1", "log.jsonl", 1, dollars(8000, 9990, 2)),
        ("(the rest)", None, None, dollars(0, 0, 1)),
    ]
    assert cells(spending["by_day"], "day", "date", "cost") == [
        (1, "2026-12-01", dollars(8000, 9990, 2)),
        (2, "2026-12-02", dollars(150_000, 152_000, 2)),
        (4, "2026-12-04", dollars(0, 0, 1)),
    ]


@pytest.mark.parametrize("by", ["size", "conversation", "day"])
def test_groups_are_those_of_the_spending(tmp_path, by):
    found = found_in(tmp_path, LINES, by=by)
    labels = {"size": [by], "conversation": [by, "source", "line"], "day": [by, "date"]}[by]
    groups = [row for row in found["results"] if row["variant"] == "baseline"]
    expected = sorted(cells(found["spending"][f"by_{by}"], *labels, "requests", "cost"))
    assert sorted(cells(groups, *labels, "requests", "billed_cost")) == expected
    assert sorted(cells(groups, *labels, "requests", "cost")) == expected


def assert_adds_up(found, column):
    for rows in found["spending"].values():
        assert sum(row["cost"] for row in rows) == pytest.approx(found["results"][0][column])


def test_long_lists_are_cut_and_still_add_up(tmp_path):
    lines = [used(n * DAY // 2, 0, 5000 + n, session_id=f"s{n // 2}") for n in range(2400)]
    lines[0]["usage"]["server_tool_use"] = {"web_search_requests": 3}
    lines.append(used(5, 0, 5000, model="a-model-without-a-price", cost=1))
    found = found_in(tmp_path, lines, by="conversation")
    assert len(found["spending"]["by_conversation"]) == 11
    assert len(found["spending"]["by_day"]) == 1000
    assert cells(found["spending"]["by_class"][-1:], "class", "cost") == [("search", 0.03)]
    assert_adds_up(found | {"results": found["totals"]}, "billed_cost")
    groups = [row for row in found["results"] if row["variant"] == "baseline"]
    assert sum(row["cost"] for row in groups) == pytest.approx(found["totals"][0]["cost"])


def test_sums_are_in_the_classes_and_days_and_else_in_the_rest(tmp_path):
    counts = {"input_tokens": 1_000_000, "cached_input_tokens": 0, "output_tokens": 0}
    turn = [
        {"type": "thread.started", "thread_id": "t"},
        {"type": "turn.completed", "usage": counts},
    ]
    untimed = [{"model": SONNET, "usage": line["usage"]} for line in LINES]
    logs = [write_lines(tmp_path / "a.jsonl", turn), write_lines(tmp_path / "b.jsonl", untimed)]
    found = json.loads(cachecast.replay(logs, model=SONNET).to_json())
    assert_adds_up(found, "billed_cost")
    assert cells(found["spending"]["by_size"][-1:], "size", "cost") == [("(the rest)", 3)]
    assert cells(found["spending"]["by_day"], "uncached_cost") == [(pytest.approx(3.00015),)]


@pytest.mark.parametrize(
    "changes",
    [{}, {"keep_alive": {"every": "4m", "max_pings": 2}}, {"rules": {"miss_rate": 0.3}}],
)
def test_a_trace_has_the_parts_of_its_simulated_cost(tmp_path, changes):
    head = block("head", 9000, cache=True)
    lines = [request(250 * n, head, block(f"q{n}", 100 + 2000 * (n % 2))) for n in range(40)]
    found = found_in(tmp_path, lines, changes, model=SONNET)
    assert_adds_up(found, "cost")
    assert cells(found["spending"]["by_size"], "size", "requests", "mean_prompt") == [
        ("up to 10k", 20, 9100),
        ("10k to 50k", 20, 11_100),
    ]
    (day,) = found["spending"]["by_day"]
    assert day["date"] is None
    assert day["read_cost"] == pytest.approx(found["results"][0]["read_cost"])


def screen(folder, lines, *options):
    return " ".join(command("replay", write_lines(folder / "a.jsonl", lines), *options).out.split())


def test_the_screen_names_what_stands_out(tmp_path):
    text = screen(tmp_path, LINES, "--by", "day")
    assert "$0.61 of the bill is writing prompts to the cache." in text
    assert "100k to 200k 2 151k $0.62" in text
    assert "The dearest conversation cost $0.62, and begins at a.jsonl:3." in text
    assert "the dearest was 2026-12-02, at $0.62." in text
    assert " 2026-12-04 1 " in text


def test_the_screen_leaves_out_what_says_nothing(tmp_path):
    text = screen(tmp_path, [used(n, 60_000, 0, session_id="a") for n in range(5)])
    assert "$0.09 of the bill is reading cached prompts again, which average 60k tokens." in text
    assert "by size" not in text and "dearest" not in text


def test_a_log_without_conversations_cannot_be_grouped_by_them(tmp_path):
    with pytest.raises(cachecast.InputError, match="show no conversations"):
        replay(tmp_path, [used(0, 0, 5000), used(9, 5000, 0)], by="conversation")


def test_requests_without_a_price_do_not_lower_the_cost_of_a_size(tmp_path):
    lines = [used(0, 0, 5000), used(60, 5000, 0), used(120, 0, 5000) | {"model": "our-own"}]
    by_size = replay(tmp_path, lines).findings.spending.by_size
    assert [(row["requests"], row["cost"] > 0) for row in by_size] == [(2, True), (1, False)]
