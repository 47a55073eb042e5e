"""A conversation is followed wherever its client puts a timestamp."""

import csv
import json
from itertools import product

import pytest
from support import write_lines
from support.stamped import chats

import cachecast

IDS = {"none": None, "own": "chat-{}".format, "of a user": lambda number: f"user-{number % 2}"}
STAMPS = [None, "system", "before", "after"]


def groups(numbers):
    return sorted([row for row, each in enumerate(numbers) if each == n] for n in set(numbers))


def found(log, changes=None):
    saved = log.with_name("requests.csv")
    sticky = {"routing": {"caches": 2, "by": "conversation"}}
    cachecast.replay(log, sticky | (changes or {}), save_requests=saved)
    with saved.open() as rows:
        return groups([row["conversation"] for row in csv.DictReader(rows) if row["conversation"]])


def cost(report):
    return report.results["cost"][0]


@pytest.mark.parametrize("apart", [7, 20])  # at 20, several requests have one timestamp
@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("stamp", STAMPS)
def test_overlapping_conversations_are_told_apart(tmp_path, stamp, ids, apart):
    log = tmp_path / "a.jsonl"
    known = chats(log, stamp, ids=IDS[ids], apart=apart)
    assert found(log) == groups(known)


@pytest.mark.parametrize("stamp", STAMPS)
def test_ids_tell_apart_those_that_open_alike(tmp_path, stamp):
    log = tmp_path / "a.jsonl"
    known = chats(log, stamp, ids=IDS["own"], same_opening=True)
    assert found(log) == groups(known)


def test_a_late_turn_continues_its_own_history_and_not_a_newer_opening(tmp_path):
    log = tmp_path / "a.jsonl"
    known = chats(log, apart=50, same_opening=True)
    assert found(log) == groups(known)


def test_an_id_made_up_for_each_request_hides_no_conversation(tmp_path):
    log = tmp_path / "a.jsonl"
    known = chats(log, "system")
    lines = lines_of(log)
    write_lines(log, [line | {"session_id": f"call-{n}"} for n, line in enumerate(lines)])
    assert found(log) == groups(known)


def lines_of(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


AGAIN = [(None, 0, False), *product(STAMPS, [2], [False, True])]


@pytest.mark.parametrize(("stamp", "turn", "is_edited"), AGAIN)
def test_a_turn_that_is_sent_again_stays_in_its_conversation(tmp_path, stamp, turn, is_edited):
    log = tmp_path / "a.jsonl"
    chats(log, stamp, count=2, apart=100, ids=IDS["own"])
    lines = lines_of(log)
    again = json.dumps(lines[turn] | {"time": lines[turn]["time"] + 5})
    if is_edited:
        again = again.replace(f"Question 0.{turn}", "Another question")
    write_lines(log, [*lines[: turn + 1], json.loads(again), *lines[turn + 1 :]])
    assert found(log) == groups([0] * 5 + [1] * 4)


def test_a_history_that_goes_on_under_another_id_is_another_conversation(tmp_path):
    log = tmp_path / "a.jsonl"
    chats(log, count=1)
    write_lines(log, [line | {"session_id": f"s{n // 2}"} for n, line in enumerate(lines_of(log))])
    assert found(log) == [[0, 1], [2, 3]]


@pytest.mark.parametrize("stamp", ["before", "after"])
def test_a_line_added_to_the_newest_turn_hides_no_conversation(tmp_path, stamp):
    log = tmp_path / "a.jsonl"
    known = chats(log, stamp)
    lines = lines_of(log)
    for line in lines:
        newest = line["request"]["messages"][-1]
        newest["content"] = "\n\n".join(block["text"] for block in newest["content"])
    assert found(write_lines(log, lines)) == groups(known)


@pytest.mark.parametrize("ids", ["none", "own"])
def test_side_calls_on_another_model_take_no_pings_from_a_chat(tmp_path, ids):
    log = tmp_path / "a.jsonl"
    chats(log, count=1, gaps=(400, 400, 400), ids=IDS[ids])
    lines = []
    for number, line in enumerate(lines_of(log)):
        side = json.loads(json.dumps(line).replace("cache_control", "unused"))
        side["request"]["model"] = "claude-haiku-4-5"
        side["request"]["messages"] += [
            {"role": "assistant", "content": f"Answer 0.{number}."},
            {"role": "user", "content": "Suggest a next question."},
        ]
        lines += [line, side | {"time": line["time"] + 9}]
    pings = {"keep_alive": {"every": "290s", "max_pings": 1}}
    assert cachecast.replay(write_lines(log, lines), pings).results["pings"][0] == 4


def test_a_report_by_conversation_keeps_the_threads_of_an_id_together(tmp_path):
    log = tmp_path / "a.jsonl"
    chats(log, ids=IDS["of a user"])
    rows = cachecast.replay(log, by="conversation").results.filter(variant="baseline")
    assert rows["requests"].to_list() == [12, 12]


def test_a_prefill_is_no_reply(tmp_path):
    log = tmp_path / "a.jsonl"
    known = chats(log)
    at_replies = {"breakpoints": ["system", "reply"]}
    read = cachecast.replay(log, at_replies).results["read_tokens"][0]
    lines = lines_of(log)
    for line in lines:
        line["request"]["messages"].append({"role": "assistant", "content": "{"})
    assert found(write_lines(log, lines)) == groups(known)
    assert cachecast.replay(log, at_replies).results["read_tokens"][0] == read


def test_examples_in_a_prompt_are_no_conversation(tmp_path):
    def asked(question):
        return {"role": "user", "content": "Sort this text by its mood. " * 300 + question}

    example = [asked("A fine day."), {"role": "assistant", "content": "Glad."}]
    bodies = [
        {"model": "claude-sonnet-4-6", "messages": [*example * (n % 2), asked(f"Text {n}.")]}
        for n in range(8)
    ]
    log = write_lines(tmp_path / "a.jsonl", bodies)
    assert found(log) == []


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "gemini-3.8-flash"])
def test_a_move_costs_what_the_rewritten_log_does(tmp_path, model):
    first, rewritten = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    for log, stamp in [(first, "system"), (rewritten, "after")]:
        chats(log, stamp, gaps=(20, 400, 20), ids=IDS["of a user"])
        log.write_text(log.read_text().replace("claude-sonnet-4-6", model))
    pings = {"keep_alive": {"every": "290s", "max_pings": 1}} if "claude" in model else {}
    promised = cachecast.replay(first, pings | {"move": ["system[0].text"]})
    assert cost(promised) == pytest.approx(cost(cachecast.replay(rewritten, pings)), rel=0.01)


def test_the_search_is_made_again_for_a_routing_that_pays_only_after_a_move(tmp_path):
    log = tmp_path / "a.jsonl"
    chats(log, "system", count=12, gaps=(40, 420, 60, 500), apart=900)
    by_hand = {
        "routing": {"caches": 4, "by": "conversation"},
        "move": ["system[0].text"],
        "head_ttl": "1h",
        "keep_alive": {"every": "290s", "max_pings": 1},
    }
    advice = cachecast.optimize(log, {"routing": {"caches": 4, "by": "random"}})
    assert cost(advice) <= 1.005 * cost(cachecast.replay(log, by_hand))
