"""An example for a log has the advised structure and markers, and none of the log's text."""

import json
import re

import pytest
from support.examples import Cache, check, markers
from support.helpers import write_lines
from support.logs import MAIN, SECRET, session
from support.texts import RULES, claude, prose, stamp, text, tool

from cachecast.replaying.ledger import Ledger
from cachecast.replaying.logs import Logs
from cachecast.scenario.loading import log_setup
from cachecast.studies.optimize.config import NO_CHANGE, Pings
from cachecast.studies.optimize.examples.logs import log_examples
from cachecast.studies.optimize.logs.space import (
    AUTO_CACHE,
    HEAD_TTL,
    KEEP_ALIVE,
    MOVE,
    TTL,
    LogSpace,
)

PINGS = {KEEP_ALIVE: Pings(240.0, 2)}
BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def example_for(folder, lines, choices):
    setup = log_setup([])
    ledger = Ledger.read([write_lines(folder / "log.jsonl", lines)], setup)
    space = LogSpace(Logs.of(ledger, setup, "a test").reconstruction(), setup)
    config = space.with_(NO_CHANGE, choices)
    plan = space.plan_of(space.configured(config))
    [example] = log_examples(space, config, plan, {"main": 7})
    check(example.requests[0])
    return example, plan.models[0].model


def names(body):
    return re.findall(r"<([^:>]*)", json.dumps(body))


def test_a_log_of_usage_gets_an_outline_with_the_advised_lifetimes_and_a_ping(tmp_path):
    choices = {TTL: True, HEAD_TTL: "long"} | PINGS
    example, model = example_for(tmp_path, session("a", MAIN), choices)
    body = example.requests[0].body
    assert names(body) == ["shared head", "history", "last reply", "new message"]
    assert markers(body, model) == {"shared head": 3600, "new message": 300}
    cache = Cache(model)
    _, short, long, _ = cache.send(body, 0)
    assert long == pytest.approx(8000, rel=0.03)
    check(example.ping.request)
    assert cache.send(example.ping.request.body, 240)[:3] == [short + long, 0, 0]
    assert cache.send(body, 480)[0] == short + long
    assert example.ping.count == 7
    assert example.ping.prefixes == (
        "each conversation's prompt as last sent, up to its last breakpoint"
    )
    assert SECRET not in json.dumps(example.as_json())


def test_a_log_of_usage_shows_the_automatic_breakpoint_and_no_caching(tmp_path):
    example, _ = example_for(tmp_path, session("a", MAIN), {AUTO_CACHE: True, TTL: "long"})
    assert example.requests[0].body["cache_control"] == {"type": "ephemeral", "ttl": "1h"}
    example, _ = example_for(tmp_path, session("a", MAIN), {TTL: False} | PINGS)
    assert "cache_control" not in json.dumps(example.as_json())
    assert example.ping is None


def test_a_body_has_its_timestamp_moved_behind_the_breakpoint_and_none_of_its_text(tmp_path):
    tools = [tool("secret_a"), tool("secret_b")]
    bodies = [claude([text(stamp(n) + RULES, True)], prose(n, 6), tools=tools) for n in range(12)]
    example, model = example_for(tmp_path, bodies, {MOVE: ("system[0].text",)})
    body = example.requests[0].body
    assert names(body) == [
        "tools[0] to tools[1]",
        "part of system[0]",
        "moved from system[0]",
        "messages[0].content",
    ]
    assert markers(body, model) == {"part of system[0]": 300}
    written = json.dumps(example.as_json())
    assert not re.search("secret|2026|rope|crew|salt", written)


def agent_call(steps):
    turns = [prose("task", 20)]
    for step in range(steps):
        call = {"type": "tool_use", "id": f"t{step}", "name": "secret", "input": {"secret": step}}
        result = {"type": "tool_result", "tool_use_id": f"t{step}", "content": prose(step, 20)}
        turns += [[call], [result]]
    return claude([text(RULES, True)], *turns, tools=[tool("secret")])


def test_a_long_conversation_is_short_and_its_calls_keep_their_results(tmp_path):
    bodies = [agent_call(steps) for steps in range(1, 16)]
    example, model = example_for(tmp_path, bodies, {AUTO_CACHE: True} | PINGS)
    body = example.requests[0].body
    _, reply, answer = body["messages"]
    assert [block["type"] for block in reply["content"]] == ["text", "tool_use"]
    assert reply["content"][-1]["id"] == answer["content"][0]["tool_use_id"]
    assert "secret" not in json.dumps(example.as_json())
    cache = Cache(model)
    assert example.ping.prefixes.startswith("each conversation's prompt")
    written = cache.send(body, 0)[1]
    assert cache.send(example.ping.request.body, 240)[:2] == [written, 0]


def chat(number):
    system = {"role": "system", "content": [text(RULES) | BREAKPOINT]}
    messages = [system, {"role": "user", "content": prose(number, 6)}]
    return {"model": "gpt-6.1-sol", "messages": messages}


def test_a_body_stays_on_chat_completions_until_the_advice_needs_responses(tmp_path):
    bodies = [chat(number) for number in range(8)]
    example, model = example_for(tmp_path, bodies, {AUTO_CACHE: False})
    [request] = example.requests
    assert request.path == "/v1/chat/completions"
    assert Cache(model).send(request.body, 0)[3] > 50  # the question is not written
    assert markers(request.body, model) == {"messages[0].content[0]": 1800}
    example, model = example_for(tmp_path, bodies, {TTL: "long"})
    [request] = example.requests
    assert request.path == "/v1/responses"
    assert request.body["prompt_cache_options"] == {"mode": "implicit", "ttl": "12h"}
    assert markers(request.body, model) == {"messages[0].content[0]": 43200}


def test_the_example_is_a_pinged_request_even_if_most_are_not(tmp_path):
    unmarked = [claude(prose(number, 20), prose(-number, 6)) for number in range(1, 9)]
    marked = [claude([text(RULES, True)], prose(number, 6)) for number in range(3)]
    example, _ = example_for(tmp_path, unmarked + marked, PINGS)
    assert example.ping.prefixes.startswith("each different prefix up to the end of `system[0]`")
    assert names(example.ping.request.body) == ["system[0]"]
