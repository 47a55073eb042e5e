"""Each API's body is the prompt that its provider documents that it caches."""

import pytest
from support.bodies import MARK
from support.texts import RULES, claude, prose, replayed, report_of, text, tool

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

TOOLS = [tool("one"), tool("two", description=prose("long"), **MARK)]
BASE = claude([text(RULES, True)], [text(prose("ask"), True)], tools=TOOLS)
IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
CITED = {
    "type": "document",
    "source": {"type": "text", "data": "a"},
    "citations": {"enabled": True},
}


def difference(first, second, **options):
    return cachecast.diff(first, second, **options).results.row(0, named=True)


def attributed(build, **more):
    header = text(f"x-anthropic-billing-header: cc_version={build};")
    return BASE | {"system": [header, *BASE["system"]]} | more


def with_turn(block):
    return claude(BASE["system"], BASE["messages"][0]["content"], "ok", [block], tools=TOOLS)


@pytest.mark.parametrize(
    ("second", "last_kept"),
    [
        (attributed(2), 2),
        (BASE | {"tools": [*TOOLS, tool("late", defer_loading=True)]}, 2),
        (BASE | {"output_config": {"effort": "high"}, "thinking": {"type": "disabled"}}, 2),
        (BASE | {"tool_choice": {"type": "auto"}, "speed": "standard"}, 2),
        (BASE | {"tool_choice": {"type": "any"}}, 1),
        (BASE | {"output_config": {"effort": "low"}}, 1),
        (with_turn(IMAGE), 1),
        (with_turn(CITED), 0),
        (BASE | {"tools": [{"type": "web_search_20250305", "name": "web_search"}, *TOOLS]}, 0),
    ],
)
def test_claude_keeps_the_tools_the_system_prompt_or_all(second, last_kept):
    ends = [mark["tokens"] for mark in difference(BASE, BASE)["breakpoints"]]
    assert difference(BASE, second)["read_tokens"] == ends[last_kept]


def test_the_attribution_block_counts_on_a_cloud():
    on_bedrock = [attributed(build, model="us.anthropic.claude-sonnet-4-6") for build in (1, 2)]
    assert difference(*on_bedrock)["path"] == "system[0].text"


def test_a_default_is_the_models_own():
    first = BASE | {"model": "claude-opus-5-5"}
    kinds = [
        difference(first, first | {"output_config": {"effort": effort}})["kind"]
        for effort in ("medium", "high")
    ]
    assert kinds == ["identical", "setting"]


def test_a_deferred_tool_weighs_once_it_is_found():
    def tokens(name):
        found = [{"type": "tool_reference", "tool_name": name}]
        request = with_turn({"type": "tool_result", "tool_use_id": "1", "content": found})
        request["tools"] = [*TOOLS, tool("late", description=prose("late"), defer_loading=True)]
        return difference(request, request)["tokens"]

    assert tokens("late") - tokens("none") == pytest.approx(250 * 13, rel=0.15)


@pytest.mark.parametrize(
    ("model", "kind"), [("claude-haiku-4-5", "thinking"), ("claude-sonnet-4-6", "appended")]
)
def test_a_plain_turn_drops_thinking_on_older_models(model, kind):
    thought = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "tool_use"}]
    loop = ["Go", thought, [{"type": "tool_result", "content": "done"}]]
    pair = (claude(RULES, *turns, model=model) for turns in (loop, [*loop, "Done.", "Next"]))
    assert difference(*pair)["kind"] == kind


CHAT = {"model": "gpt-5.4", "messages": [{"role": "user", "content": RULES}]}


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        ({"tool_choice": "required"}, True),
        ({"verbosity": "medium", "parallel_tool_calls": True, "reasoning_effort": "none"}, True),
        ({"verbosity": "low"}, False),
        ({"functions": [{"name": "old"}]}, False),
        ({"response_format": {"type": "json_schema", "json_schema": {"name": "a"}}}, False),
    ],
)
def test_openais_settings(change, is_kept):
    assert (difference(CHAT, CHAT | change)["read_tokens"] > 3000) == is_kept


@pytest.mark.parametrize("kind", ["function", "custom_tool", "shell", "apply_patch", "computer"])
def test_every_kind_of_tool_output_ends_a_message(tmp_path, kind):
    items, bodies = [{"role": "user", "content": RULES}], []
    for step in range(4):
        output = {"type": f"{kind}_call_output", "call_id": str(step), "output": prose(step)}
        items = [*items, {"type": f"{kind}_call", "call_id": str(step)}, output]
        bodies.append({"model": "gpt-6.1-sol", "input": items})
    # Prompts of 2, 3, 4 and 5 parts, of which all but the first read the one before.
    assert replayed(tmp_path, bodies)["token_hit_rate"] == pytest.approx(9 / 14, abs=0.01)


def test_deepseek_loses_from_reasoning_that_is_taken_out():
    def chat(**reasoning):
        reply = {"role": "assistant", "content": "ok"} | reasoning
        return {"model": "deepseek-flash", "messages": [*CHAT["messages"], reply]}

    assert difference(chat(reasoning_content="Hm."), chat())["kind"] == "thinking"


def test_geminis_bodies(tmp_path):
    def request(question):
        contents = [{"parts": [{"text": question}]}]
        body = {"system_instruction": {"parts": [{"text": RULES * 2}]}, "contents": contents}
        return {"model": "gemini-3.5-flash", "request": body}

    row = replayed(tmp_path, map(request, "abcd"), {"rules.miss_rate": 0})
    assert row["token_hit_rate"] == pytest.approx(3 / 4, abs=0.01)


def test_a_prompt_in_geminis_cache_object_is_read_from_its_usage(tmp_path):
    body = {"cachedContent": "cachedContents/a", "contents": [{"parts": [{"text": "Why?"}]}]}
    usage = {"promptTokenCount": 5010, "cachedContentTokenCount": 5000, "candidatesTokenCount": 1}
    line = {"model": "gemini-3.5-flash", "request": body, "response": {"usageMetadata": usage}}
    assert replayed(tmp_path, [line | {"time": time} for time in (0, 9)])["read_tokens"] == 10_000


def test_the_retention_that_bodies_ask_for(tmp_path):
    def reads(retention):
        bodies = [CHAT | {"prompt_cache_retention": retention, "time": t} for t in (0, 660)]
        return replayed(tmp_path, bodies, {"replications": 20})["read_tokens"]

    assert reads("in_memory") == 0 < reads("24h")


def billed(request, read, write):
    usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return {"request": request, "usage": usage | {"input_tokens": 3, "output_tokens": 1}}


def test_usage_outranks_a_rule_and_the_conflict_is_said(tmp_path):
    pair = [billed(BASE, 0, 10_000), billed(BASE | {"tool_choice": {"type": "none"}}, 10_000, 0)]
    report = report_of("replay", tmp_path, pair)
    row = report["results"][0]
    assert (row["read_tokens"], row["cost"]) == (10_000, row["billed_cost"])
    assert "a hit past a change at tool_choice" in " ".join(report["caveats"])
    told = cachecast.diff(*pair)
    assert told.results["lost_tokens"][0] == 0 and "The usage is followed" in told.story.answer


def test_a_miss_that_the_rules_do_not_give_is_said(tmp_path):
    report = report_of(
        "replay", tmp_path, [billed(BASE, 0, 10_000), billed(BASE, 0, 10_000) | {"id": 2}]
    )
    assert report["results"][0]["read_tokens"] == 0
    assert "a miss where the bodies" in " ".join(report["caveats"])


@pytest.mark.parametrize(("sentences", "is_near"), [(40, False), (78, True), (120, False)])
def test_an_estimate_near_the_minimum_is_said(tmp_path, sentences, is_near):
    bodies = [claude([text(prose("short", sentences), True)], f"Case {n}") for n in range(3)]
    assert ("too near" in " ".join(report_of("replay", tmp_path, bodies)["caveats"])) == is_near
    assert ("too near" in cachecast.diff(*bodies[:2]).story.answer) == is_near


def test_a_block_is_the_same_whatever_follows_it_in_its_message():
    first = claude([text(RULES, True)], "Hello")
    second = claude([text(RULES, True), text("And more.")], "Hello")
    (written,) = difference(first, first)["breakpoints"]
    assert difference(first, second)["read_tokens"] == written["tokens"]


def test_breakpoints_that_cached_nothing_are_not_billed_as_writes(tmp_path):
    usage = {"input_tokens": 9000, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
    lines = [{"request": BASE, "usage": usage, "time": n} for n in range(3)]
    report = report_of("replay", tmp_path, lines)
    assert report["results"][0]["cost"] == report["results"][0]["billed_cost"]
    assert "in spite of breakpoints" in " ".join(report["caveats"])
