"""A miss in request bodies names its place and its kind, and the root cause takes all the blame."""

import json
import random
import uuid

import pytest
from support.texts import RULES, claude, prose, replayed, report_of, stamp, text, tool

import cachecast

TOOLS = [tool(name) for name in "abcd"]


def suite(make, cases=20):
    return [{"tools": TOOLS} | make(n) for n in range(cases)]


def with_system(system):
    return lambda n: claude([text(system(n), True)], f"Case {n}")


CLEAN = with_system(lambda n: RULES)
FAULTS = {
    "timestamp": with_system(lambda n: stamp(n) + RULES),
    "id": with_system(lambda n: f"Run {uuid.UUID(int=random.Random(n).getrandbits(128))}. {RULES}"),
    "text": with_system(lambda n: prose(n, 2) + RULES),
    "whitespace": with_system(lambda n: RULES.replace(" ", " " * (n + 1), 1)),
    "tool order": lambda n: CLEAN(n) | {"tools": [TOOLS[i % 4] for i in (n, n + 1, n + 2, n + 3)]},
}


@pytest.mark.parametrize("kind", FAULTS)
def test_the_root_cause_is_blamed_for_what_mending_it_saves(tmp_path, kind):
    clean, broken = (replayed(tmp_path, suite(make)) for make in (CLEAN, FAULTS[kind]))
    miss = broken["misses"][0]
    place = "tools[0]" if kind == "tool order" else "system[0].text"
    assert (miss["cause"], miss["kind"], miss["path"]) == ("changed", kind, place)
    assert miss["cost"] == pytest.approx(broken["cost"] - clean["cost"], rel=0.03)
    assert miss["first_sent_by"] == "bodies.jsonl:1"


def test_a_timestamp_is_to_blame_on_a_grid_too(tmp_path):
    def bodies(clock):
        system = (prose("opening", 30) + clock(n) + RULES for n in range(20))
        return [{"model": "gpt-4o", "instructions": each, "input": "Hello"} for each in system]

    clean, broken = (replayed(tmp_path, bodies(clock)) for clock in (lambda n: stamp(0), stamp))
    assert broken["misses"][0]["kind"] == "timestamp"
    assert broken["misses"][0]["cost"] == pytest.approx(broken["cost"] - clean["cost"], rel=0.06)


def test_the_first_sender_is_the_first_with_the_fault(tmp_path):
    bodies = [*suite(CLEAN, 5), *suite(FAULTS["timestamp"], 5)]
    assert replayed(tmp_path, bodies)["misses"][0]["first_sent_by"] == "bodies.jsonl:6"


@pytest.mark.parametrize(
    ("make", "cause", "advice"),
    [
        (lambda n: claude(RULES, f"Case {n}"), "unmarked", "breakpoint on `system` (sent as"),
        (lambda n: claude(RULES, [text(prose(n, 9), True)]), "changed", "breakpoint on `system`"),
        (lambda n: claude("", RULES + prose(n, 9)), "unmarked", "Split messages[0].content"),
        (lambda n: claude(stamp(n) + RULES, "Hello"), "changed", "prompt. Then put a breakpoint"),
        (lambda n: CLEAN(n) | {"time": 600 * n}, "expired", "longer lifetime"),
        (lambda n: CLEAN(n) | {"time": 0}, "race", "Send one request first"),
    ],
)
def test_the_advice_fits_the_miss(tmp_path, make, cause, advice):
    miss = replayed(tmp_path, suite(make))["misses"][0]
    assert miss["cause"] == cause and advice in miss["advice"]


def test_prompt_text_is_shown_only_if_asked_for(tmp_path):
    def request(n):
        schema = {"properties": {"secret_field": {"description": f"{stamp(n)}secret"}}}
        return CLEAN(n) | {"tools": [tool("a", input_schema=schema)]}

    report_of("replay", tmp_path, suite(request))
    for command in (cachecast.replay, cachecast.optimize):
        for excerpts in (False, True):
            report = command(tmp_path / "bodies.jsonl", excerpts=excerpts)
            shown = [report.to_json(), report.to_text(), report.to_markdown()]
            assert ["secret" in each for each in shown] == [excerpts] * 3


def test_an_excerpt_holds_no_key():
    key = "sk-ant-api03-" + "a1B2" * 12
    first, second = (claude(f"Use {key}{n} here. {RULES}", "Hi") for n in (1, 2))
    assert "a1B2" not in json.dumps(cachecast.diff(first, second).to_json())


def chats(make):
    """Four conversations of four calls, in turn."""
    return [
        make([prose(f"{chat} {turn}", 60) for turn in range(2 * call + 1)], call)
        for call in range(4)
        for chat in range(4)
    ]


def in_chat(turns, **more):
    return claude([text(RULES, True)], *turns, cache_control={"type": "ephemeral"}, **more)


def test_a_setting_that_goes_back_and_forth_is_blamed_in_every_conversation(tmp_path):
    def alternating(turns, call):
        return in_chat(turns, tools=TOOLS, tool_choice={"type": ("any", "auto")[call % 2]})

    steady = replayed(tmp_path, chats(lambda turns, _: in_chat(turns, tools=TOOLS)))
    broken = replayed(tmp_path, chats(alternating))
    (blamed,) = [miss["cost"] for miss in broken["misses"] if miss["path"] == "tool_choice"]
    assert blamed == pytest.approx(broken["cost"] - steady["cost"], rel=0.05)


@pytest.mark.parametrize(
    ("bodies", "kind"),
    [
        (chats(lambda turns, _: in_chat(turns[-3:])), "structure"),
        ([CLEAN(n) | {"tools": [tool("a"), tool(f"b{n}")]} for n in range(9)], "tool set"),
    ],
)
def test_other_kinds(tmp_path, bodies, kind):
    misses = replayed(tmp_path, bodies)["misses"]
    assert next(miss["kind"] for miss in misses if miss["cause"] == "changed") == kind
