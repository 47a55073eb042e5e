"""What `optimize` promises of request bodies is what they cost once they are rewritten by hand."""

import json
import random

import pytest
from support import block, request
from support.bodies import MODEL
from support.helpers import write_lines
from support.texts import RULES, claude, prose, replayed, report_of, stamp, text, tool

import cachecast

TOOLS = [tool(name) for name in "abcd"]
EXPLICIT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def case(n):
    return prose(n, 6)


def document(n):
    return prose(f"document {n % 4}")


def turns(n):
    """Request n is a call of one of 4 conversations."""
    return [prose(f"{n % 4} {turn}", 60) for turn in range(n // 4 * 2 + 1)]


def listed(numbers):
    return json.dumps({"ids": list(numbers), "rules": RULES})


def gpt(*parts, **more):
    content = [{"type": "input_text", "text": words} | mark for words, mark in parts]
    return {"model": "gpt-6.1-sol", "input": [{"role": "user", "content": content}]} | more


# The bodies as they are, the same as the steps would make them, and some words of those.
REWRITES = {
    "unmarked": (
        lambda n: claude(RULES, case(n)),
        lambda n: claude([text(RULES, True)], case(n)),
        "Put a breakpoint on `system` (sent as a list of blocks).",
    ),
    "late": (
        lambda n: claude(RULES, [text(case(n), True)]),
        lambda n: claude([text(RULES, True)], case(n)),
        "and remove the others",
    ),
    "timestamp": (
        lambda n: claude([text(stamp(n) + RULES, True)], case(n)),
        lambda n: claude([text(RULES, True), text(stamp(n))], case(n)),
        "Move the timestamp from system[0].text",
    ),
    "one string": (
        lambda n: claude("", stamp(n) + RULES + case(n)),
        lambda n: claude("", [text(RULES, True), text(stamp(n) + case(n))]),
        "Move the timestamp from messages[0].content",
    ),
    "question first": (
        lambda n: claude(RULES, [text(case(n)), text(document(n))]),
        lambda n: claude([text(RULES, True)], [text(document(n), True), text(case(n))]),
        "Move what varies from messages[0].content[0].text",
    ),
    "document and question in one": (
        lambda n: claude("", RULES + document(n) + case(n)),
        lambda n: claude("", [text(RULES, True), text(document(n), True), text(case(n))]),
        "all that requests share of messages[0].content",
    ),
    "tool order": (
        lambda n: claude([text(RULES, True)], case(n), tools=TOOLS[n % 4 :] + TOOLS[: n % 4]),
        lambda n: claude([text(RULES, True)], case(n), tools=TOOLS),
        "Sort the tools by name",
    ),
    "a list in a JSON text": (
        lambda n: claude([text(listed(random.Random(n).sample(range(9), 9)), True)], case(n)),
        lambda n: claude([text(listed(range(9)), True)], case(n)),
        "Sort the lists in system[0].text",
    ),
    "clock in a conversation": (
        lambda n: claude(stamp(n) + RULES, *turns(n)),
        lambda n: claude(
            [text(RULES, True)], *turns(n)[:-1], [text(turns(n)[-1], True), text(stamp(n))]
        ),
        "at the end of the prompt",
    ),
    "tenant first": (
        lambda n: claude([text(prose(f"tenant {n % 4}", 40) + RULES, True)], case(n)),
        lambda n: claude([text(RULES, True), text(prose(f"tenant {n % 4}", 40), True)], case(n)),
        "and on what is moved from system[0].text",
    ),
    "two holes": (
        lambda n: claude([text(f"{stamp(n)}{RULES}Run {n:08}. {prose('more')}", True)], case(n)),
        lambda n: claude(
            [text(RULES + prose("more"), True), text(f"{stamp(n)}Run {n:08}.")], case(n)
        ),
        "Move the 2 parts that vary, the timestamp among them, from",
    ),
    "context on the newest turn": (
        lambda n: claude(RULES, *turns(n)[:-1], prose(n) + turns(n)[-1]),
        lambda n: claude(
            [text(RULES, True)],
            *turns(n)[:-2],
            *([[text(turns(n)[-2], True)]] if n > 3 else []),
            prose(n) + turns(n)[-1],
        ),
        "and on the last reply",
    ),
    "openai's own breakpoint": (
        lambda n: gpt((RULES, {}), (case(n), {})),
        lambda n: gpt((RULES, EXPLICIT), (case(n), {}), prompt_cache_options={"mode": "explicit"}),
        "Turn off the automatic breakpoint",
    ),
}


@pytest.mark.parametrize("name", REWRITES)
def test_the_promised_cost_is_that_of_the_rewritten_bodies(tmp_path, name):
    before, after, words = REWRITES[name]
    bodies = list(map(before, range(24)))
    report = report_of("optimize", tmp_path, bodies)
    promised = report["results"][0]["cost"]
    assert words in " ".join(step["change"] for step in report["steps"])
    assert replayed(tmp_path, bodies, report["settings"])["cost"] == promised
    assert promised == pytest.approx(replayed(tmp_path, map(after, range(24)))["cost"], rel=0.03)


def test_shuffled_tools_are_sorted_although_one_of_them_varies(tmp_path):
    def body(n):
        tools = [*TOOLS, tool("clock", description=stamp(n))]
        return claude([text(RULES, True)], case(n), tools=tools[n % 4 :] + tools[: n % 4])

    assert report_of("optimize", tmp_path, map(body, range(24)))["settings"]["sort"] == ["tools"]


@pytest.mark.parametrize("move", [[], ["input[*].content[*].text"]])
def test_sorting_what_is_in_order_changes_nothing(tmp_path, move):
    bodies = [gpt(((stamp(n) if move else "") + RULES + case(n), {})) for n in range(12)]
    settings = {"model": "gpt-5", "move": move}
    sort = {"sort": ["input[0].content[0].text"]}
    row = replayed(tmp_path, bodies, settings | sort)
    assert row["cost"] == replayed(tmp_path, bodies, settings)["cost"] and row["hit_rate"] > 0.8


def test_breakpoints_leave_a_native_trace_as_it_is(tmp_path):
    bodies = write_lines(tmp_path / "a.jsonl", [claude(RULES, case(n)) for n in range(4)])
    trace = write_lines(
        tmp_path / "b.jsonl", [request(n, block("a", 5000, "5m"), model=MODEL) for n in range(4)]
    )

    def cost(*logs, **changes):
        return cachecast.replay(list(logs), changes).findings.baseline["cost"]

    together = cost(bodies, trace, breakpoints=["system"])
    assert together == pytest.approx(cost(bodies, breakpoints=["system"]) + cost(trace))


def test_good_bodies_are_left_alone(tmp_path):
    bodies = [claude([text(RULES, True)], case(n)) for n in range(24)]
    assert report_of("optimize", tmp_path, bodies)["steps"] == []


def test_a_sliding_window_is_not_reordered(tmp_path):
    history = [prose(turn, 100) for turn in range(40)]
    bodies = [claude([text(RULES, True)], *history[n : n + 7]) for n in range(0, 30, 2)]
    assert "move" not in report_of("optimize", tmp_path, bodies)["settings"]


def test_priming_and_the_lifetime(tmp_path):
    bodies = [claude(RULES, case(n)) for n in range(24)]
    racing = report_of("optimize", tmp_path, bodies, {"traffic.workers": 8})
    assert racing["settings"] == {"breakpoints": ["system"], "traffic.prime": True}
    slow = report_of("optimize", tmp_path, bodies, {"log.gap": "20m"})
    assert slow["settings"] == {"breakpoints": ["system"], "ttl": "long"}


def test_the_change_is_shown_on_a_request(tmp_path):
    before, _, _ = REWRITES["timestamp"]
    example = report_of("optimize", tmp_path, map(before, range(24)))["example"]
    assert [(block["path"], block["senders"], block["change"]) for block in example["blocks"]] == [
        ("system[0].text", 24, "breakpoint stays"),
        ("system[0].text", 1, "moved here"),
        ("messages[0].content", 1, ""),
    ]
