"""A conversation is followed wherever its client puts a timestamp."""

import csv
import json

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
    lines = map(json.loads, log.read_text().splitlines())
    write_lines(log, [line | {"session_id": f"call-{n}"} for n, line in enumerate(lines)])
    assert found(log) == groups(known)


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
