"""In request bodies, a breakpoint may pay only together with a longer lifetime or with pings."""

import json

import pytest
from support import write_lines

import cachecast

MARKED = {"cache_control": {"type": "ephemeral"}}
ONE_PING = {"ttl": "1h", "keep_alive": {"every": "59m", "max_pings": 1}}


def conversations(path, gap, turns, marks_end, is_stamped=False):
    system = [{"type": "text", "text": "The rules of the house. " * 1500} | MARKED]
    lines = []
    for number in range(6):
        history = []
        for turn in range(turns):
            question = {"type": "text", "text": f"Question {number}.{turn} is this. " * 150}
            last = {"role": "user", "content": [question | (MARKED if marks_end else {})]}
            body = {"model": "claude-sonnet-4-6", "system": system, "messages": [*history, last]}
            if is_stamped:
                stamp = {"type": "text", "text": f"It is 2026-12-01 1{number}:1{turn}:00."}
                body["system"] = [stamp, *system]
            lines.append({"time": 1_796_083_200 + gap * number + 20 * turn, "request": body})
            history += [
                {"role": "user", "content": [question]},
                {"role": "assistant", "content": "Yes."},
            ]
    return write_lines(path, lines)


def cost(report):
    return report.results["cost"][0]


@pytest.mark.parametrize(
    ("gap", "turns", "marks_end", "by_hand"),
    [
        (4000, 2, False, ONE_PING),
        (2000, 3, True, {"head_ttl": "1h"}),
        (2000, 3, False, {"head_ttl": "1h", "auto_cache": True}),
    ],
)
def test_the_advice_is_no_dearer_than_one_by_hand_and_replays_to_its_cost(
    tmp_path, gap, turns, marks_end, by_hand
):
    log = conversations(tmp_path / "a.jsonl", gap, turns, marks_end)
    advice = cachecast.optimize(log)
    assert cost(advice) <= cost(cachecast.replay(log, by_hand)) * (1 + 1e-9)
    settings = json.loads(advice.to_json())["settings"]
    assert cost(cachecast.replay(log, settings)) == pytest.approx(cost(advice))


def test_a_conversation_is_not_idle_just_because_a_timestamp_was_moved_to_its_end(tmp_path):
    log = conversations(tmp_path / "a.jsonl", 4000, turns=3, marks_end=True, is_stamped=True)
    changes = {"move": ["system[0].text"], "keep_alive": {"every": "290s", "max_pings": 1}}
    assert cachecast.replay(log, changes).results["pings"][0] == 6


def test_the_step_says_to_shorten_a_breakpoint_that_stays(tmp_path):
    log = conversations(tmp_path / "a.jsonl", 2000, turns=3, marks_end=True)
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    for line in lines:
        del line["request"]["system"][0]["cache_control"]
        line["request"]["messages"][-1]["content"][0]["cache_control"]["ttl"] = "1h"
    write_lines(log, lines)
    (step,) = json.loads(cachecast.optimize(log).to_json())["steps"]
    assert step["change"].endswith("the 1h lifetime, and the later ones 5m.")


def test_conversations_that_a_timestamp_hides_are_found_by_a_move_or_by_their_ids(tmp_path):
    log = conversations(tmp_path / "a.jsonl", 4000, turns=3, marks_end=True, is_stamped=True)
    moved = cachecast.replay(log, {"move": ["system[0].text"]}, by="conversation")
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    write_lines(log, [line | {"conversation_id": f"c{n // 3}"} for n, line in enumerate(lines)])
    for report in (moved, cachecast.replay(log, by="conversation")):
        own = report.results.filter(variant="baseline")
        assert own["requests"].to_list() == [3] * 6
        assert sorted(own["line"]) == [1, 4, 7, 10, 13, 16]
