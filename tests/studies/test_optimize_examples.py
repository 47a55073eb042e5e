"""An example is a request that its provider accepts, and that caches what the simulation does."""

import json
import re
from itertools import permutations
from pathlib import Path

import pytest
from support.examples import Cache, check, filled, markers
from support.helpers import saved, scenario

import cachecast
from cachecast.experiment.plans import plan_scenario
from cachecast.report.compact_json import compact_json
from cachecast.report.stories.examples import brief_evidence, full_evidence
from cachecast.report.story import Code
from cachecast.scenario.loading import load
from cachecast.scenario.parts import parts_of
from cachecast.studies.optimize.examples.scenarios import scenario_examples
from cachecast.wire.body import read_body

SCENARIOS = sorted((Path(__file__).parents[2] / "scenarios").glob("*.yaml"))
# A model of each family, and of each host that has a format of its own.
MODELS = {
    "claude-sonnet-5": "/v1/messages",
    "vertex/claude-sonnet-5": "models/claude-sonnet-5:rawPredict",
    "azure/claude-sonnet-5": "/anthropic/v1/messages",
    "bedrock/claude-sonnet-5": "/converse",
    "nova-pro": "/converse",
    "gpt-6.1-sol": "/v1/responses",
    "gpt-5.4": "/v1/responses",
    "gpt-4o": "/v1/responses",
    "gemini-3.8-flash": "/v1beta/models/gemini-3.8-flash:generateContent",
    "vertex/gemini-4-neon": "/publishers/google/models/gemini-4-neon:generateContent",
    "deepseek-v4-pro": "/chat/completions",
    "mistral-large-4": "/chat/completions",
    "grok-4.7": "/chat/completions",
    "qwen3-max": "/chat/completions",
    "kimi-k2.6": "/chat/completions",
    "kimi-k3": "/chat/completions",
    "glm-5.3": "/chat/completions",
    "minimax-m3": "/chat/completions",
    "minimax-m2.7": "/anthropic/v1/messages",
    "groq/gpt-oss-120b": "/chat/completions",
}
ONE_OF_EACH_API = [
    "claude-sonnet-5",
    "bedrock/claude-sonnet-5",
    "gpt-6.1-sol",
    "gemini-3.8-flash",
    "qwen3-max",
]
PINGS = {"keep_alive": {"every": "50s", "max_pings": 3}}
RULES = {"name": "rules", "role": "system", "tokens": 3000, "cache": True}
TENANT = {"name": "tenant_rules", "role": "system", "tokens": 5000, "per": "tenant", "cache": True}
QUESTION = {"name": "question", "tokens": 200, "per": "request"}
HISTORY = {"name": "history", "adds": 200, "cache": True}
CHATS = {"kind": "conversations", "rate": "2/h", "turns": 5, "think": "3m"}
TENANTS = {"populations": {"tenant": {"count": 300}}}


def examples_of(source, changes=None, pings=None, costs=None):
    """Each example, with the model that it is for."""
    plan = plan_scenario(load(source, changes))
    models = {planned.model.name: planned.model for planned in plan.models}
    return [
        (each, models[each.model]) for each in scenario_examples(plan, pings or {}, costs or {})
    ]


def only(**keys):
    [found] = examples_of(scenario(**keys))
    return found


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_every_scenario_is_accepted_on_every_family_with_the_markers_that_it_states(path):
    written = load(path, {"variants": None})
    for name, route in MODELS.items():
        changed = written.model_copy(update={"model": name})
        plan = plan_scenario(changed)
        model = plan.models[0].model
        examples = scenario_examples(plan, {}, {})
        for part, example in zip(parts_of(changed), examples, strict=True):
            [request] = example.requests
            check(request)
            is_marked = any(segment.cache for segment in part.prompt)
            assert request.path.endswith(route) or (name == "minimax-m2.7" and not is_marked)
            stated = {each.name: model.rules.lifetimes[0] for each in part.prompt if each.cache}
            assert markers(request.body, model) == (stated if model.rules.has_breakpoints else {})
            shown = re.findall(r"<([^:>]*): ", json.dumps(request.body))
            assert list(dict.fromkeys(shown)) == [segment.name for segment in part.prompt]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("tail", [QUESTION, HISTORY], ids=["lone", "conversation"])
def test_a_ping_reads_the_prefix_and_keeps_it_alive(name, tail):
    keys = {"traffic": CHATS} if tail is HISTORY else {}
    prompt = [RULES, TENANT, tail]
    example, model = only(model=name, prompt=prompt, **keys, **TENANTS, **PINGS)
    request, ping = example.requests[0].body, example.ping.request.body
    check(example.ping.request)
    assert ("question" in json.dumps(ping), "history" in json.dumps(ping)) == (False, bool(keys))
    # Nothing is left to chance, and a prefix is read whole from its second use.
    plain = {"lifetime": 60.0, "miss_rate": 0.0, "whole_units": False, "tail_tokens": 0}
    model = model.with_rules(model.rules.changed(**plain))
    pinged, left_alone = Cache(model), Cache(model)
    pinged.send(request, 0)
    left_alone.send(request, 0)
    for time in (50, 100, 150):
        read, written, written_long, uncached = pinged.send(ping, time)
        assert read == pytest.approx(8400 if keys else 8000, rel=0.04)
        assert written + written_long == 0
        assert uncached < (20 if model.rules.has_breakpoints else 300)
    assert pinged.send(request, 200)[0] >= read - 128
    assert left_alone.send(request, 200)[0] == 0


@pytest.mark.parametrize(
    ("name", "prompt", "keys"),
    [
        ("claude-sonnet-5", [RULES, TENANT | {"cache": False}, QUESTION], {}),
        ("claude-sonnet-5", [RULES, QUESTION | {"cache": True}], {}),
        ("claude-sonnet-5", [RULES | {"cache": False}, TENANT], {"auto_cache": True}),
        ("claude-sonnet-5", [RULES, HISTORY | {"cache": False}], {"traffic": CHATS}),
        ("gpt-6.1-sol", [RULES, TENANT | {"cache": False, "role": "user"}], {}),
        ("gpt-4o", [RULES, QUESTION, TENANT], {}),
        ("gpt-4o", [RULES, TENANT, QUESTION], {}),
    ],
)
def test_a_ping_sends_as_much_as_the_simulated_ones(name, prompt, keys):
    source = scenario(model=name, prompt=prompt, duration="3h", **keys, **TENANTS, **PINGS)
    records = saved(cachecast.run, source, {"replications": 1})
    classes = [key for key in records[0] if key.endswith("_tokens") and key != "output_tokens"]
    [simulated] = {sum(int(r[key]) for key in classes) for r in records if r["ping"] == "true"}
    [(example, model)] = examples_of(source)
    assert sum(Cache(model).send(example.ping.request.body, 0)) == pytest.approx(
        simulated, rel=0.03
    )


@pytest.mark.parametrize(
    ("name", "long"),
    [("claude-sonnet-5", 3600), ("bedrock/claude-sonnet-5", 3600), ("gpt-6.1-sol", 43200)],
)
def test_each_lifetime_is_billed_and_lasts_as_advised(name, long):
    prompt = [RULES | {"cache": "long"}, TENANT, QUESTION]
    example, model = only(model=name, prompt=prompt, auto_cache=False, **TENANTS)
    cache, body = Cache(model), example.requests[0].body
    assert cache.send(body, 0) == pytest.approx([0, 5000, 3000, 200], rel=0.1)
    assert cache.send(body, long - 1) == pytest.approx([3000, 5000, 0, 200], rel=0.1)


@pytest.mark.parametrize("name", ["claude-sonnet-5", "bedrock/claude-sonnet-5", "gpt-6.1-sol"])
def test_the_automatic_breakpoint_has_its_lifetime_and_a_ping_states_it(name):
    prompt = [RULES | {"cache": False}, HISTORY | {"cache": False}]
    example, model = only(model=name, prompt=prompt, traffic=CHATS, auto_cache="long", **PINGS)
    cache = Cache(model)
    _, short, long, _ = cache.send(example.requests[0].body, 0)
    assert (short, long) == (0, pytest.approx(3400, rel=0.05))
    assert cache.send(example.ping.request.body, 3000)[:3] == [long, 0, 0]
    assert markers(example.ping.request.body, model) == {"history": model.rules.long_lifetime}


@pytest.mark.parametrize(
    ("breakpoints", "count"), [("last", 1), ("last_two", 2), ({"last": 1, "stride": 8}, 3)]
)
def test_a_history_has_as_many_breakpoints_as_advised(breakpoints, count):
    example, _ = only(prompt=[RULES, HISTORY | {"breakpoints": breakpoints}], traffic=CHATS)
    check(example.requests[0])
    messages = example.requests[0].body["messages"]
    marked = [each["role"] for each in messages if "cache_control" in each["content"][-1]]
    assert marked == ["user"] * count
    assert "cache_control" in messages[-1]["content"][-1]


def in_any_order():
    roles = ["tools", "system", "user", "assistant", "tool_use", "tool_result"]
    for first, second in permutations(roles, 2):
        marked = {"name": "second", "role": second, "tokens": 5000, "cache": True}
        yield [{"name": "first", "role": first, "tokens": 100}, marked, QUESTION]


@pytest.mark.parametrize("name", ONE_OF_EACH_API)
def test_roles_in_any_order_make_a_valid_body_with_the_segments_in_that_order(name):
    for prompt in in_any_order():
        example, model = only(model=name, prompt=prompt, **PINGS)
        for request in (example.requests[0], example.ping.request):
            check(request)
            blocks = read_body(request.body, model).blocks
            text = " ".join(block.text for block in blocks)
            assert text.index("<first") < text.index("<second")
            assert sum(bool(block.marker) for block in blocks) == model.rules.has_breakpoints
            written = json.dumps(request.body)
            calls = re.findall(r'"call\d+"', written)
            assert all(calls.count(call) == 2 for call in calls)
            assert written.count("functionCall") == written.count("functionResponse")


def test_aws_takes_every_converse_body():
    session = pytest.importorskip("botocore.session").get_session()
    validate = pytest.importorskip("botocore.validate").ParamValidator().validate
    shape = session.get_service_model("bedrock-runtime").operation_model("Converse").input_shape
    for prompt in in_any_order():
        example, _ = only(model="bedrock/claude-sonnet-5", prompt=prompt, **PINGS)
        for request in (example.requests[0], example.ping.request):
            report = validate(request.body | {"modelId": "claude"}, shape)
            assert not report.has_errors(), report.generate_report()


def test_a_system_segment_after_a_message_is_sent_as_the_users_and_a_note_says_so():
    example, _ = only(prompt=[QUESTION, RULES])
    assert "system" not in example.requests[0].body
    assert example.notes[0].startswith("`rules` is sent as user text")


def test_an_explicit_cache_on_gemini_is_made_named_and_extended():
    from google.genai import types

    prompt = [RULES | {"tokens": 9000, "cache": "30m"}, TENANT | {"cache": False}, QUESTION]
    keys = {"auto_cache": False, "rules": {"refresh": True}, **TENANTS}
    example, model = only(model="gemini-3.8-flash", prompt=prompt, **keys)
    creation, request, update = example.requests
    assert (creation.path, creation.body["model"]) == (
        "/v1beta/cachedContents",
        "models/gemini-3.8-flash",
    )
    fields = {key: value for key, value in filled(creation.body, model).items() if key != "model"}
    assert types.CreateCachedContentConfig.model_validate(fields).ttl == "1800s"
    assert re.findall(r"<(\w+):", json.dumps(creation.body)) == ["rules"]
    check(request)
    assert request.body.keys() == {"cachedContent", "contents"}
    assert re.findall(r"<(\w+):", json.dumps(request.body)) == ["tenant_rules", "question"]
    assert (update.method, update.body) == ("PATCH", {"ttl": "1800s"})


def test_a_prefix_under_the_minimum_is_neither_pinged_nor_rented():
    short = [RULES | {"tokens": 900}, QUESTION]
    assert only(prompt=short, **PINGS)[0].ping is None
    [request] = only(model="gemini-3.8-flash", prompt=short, auto_cache=False)[0].requests
    assert "cachedContent" not in request.body


def test_a_ping_repeats_the_key_and_the_retention():
    keys = {"cache_key": {"by": "tenant"}, **TENANTS, **PINGS}
    example, _ = only(model="gpt-5.4", prompt=[RULES, QUESTION], **keys)
    for body in (example.requests[0].body, example.ping.request.body):
        assert body["prompt_cache_key"] == "<one key for each tenant>"
        assert body["prompt_cache_retention"] == "24h"
    assert example.ping.routing.endswith("apart for each key.")
    example, _ = only(model="glm-5.3", prompt=[RULES, QUESTION], **keys)
    assert example.requests[0].body.keys() == {"model", "messages"}


@pytest.mark.parametrize(
    "keys",
    [
        {
            "model": "ours",
            "rules": {"kind": "blocks", "min_tokens": 1024, "lifetime": "5m"},
            "prices": {"input": 1, "output": 1, "read_multiplier": 0.1, "write_multiplier": 1},
        },
        {"rules": {"max_breakpoints": 9}},
    ],
)
def test_there_is_no_example_for_a_cache_that_the_user_has_described(keys):
    assert examples_of(scenario(**keys)) == []


def test_the_terminal_has_the_dearest_request_and_all_that_is_pinged():
    workloads = {
        "chat": {"traffic": CHATS, "prompt": [RULES, HISTORY]},
        "rag": {"prompt": [RULES | {"cache": "1h"}, TENANT | {"cache": "1h"}, QUESTION]},
    }
    workloads["rag"]["keep_alive"] = {"every": "59m", "max_pings": 3}
    routing = {"caches": 3, "by": "tenant"}
    source = scenario(workloads=workloads, routing=routing, duration="7d", **TENANTS, **PINGS)
    found = examples_of(source, pings={"rag": 1500, "chat": 40}, costs={"rag": 9, "chat": 1})
    examples = [example for example, _ in found]
    shown = brief_evidence(examples)
    request, ping = (part for part in shown if isinstance(part, Code))
    assert request.caption == "A request (rag, claude-sonnet-4-6), POST /v1/messages"
    assert "<tenant_rules: 5,000 tokens, one for each tenant>" in request.text
    assert json.loads(ping.text)["max_tokens"] == 0
    assert shown[1] == (
        "In rag, ping each tenant's prefix, up to the end of `tenant_rules`: 8,000 tokens. "
        "There are up to 300 such prefixes. "
        "Ping every 59m of silence, counted from the start of the last request, at "
        "most 3 times. Route it by tenant, to the cache that its request went to. That is about "
        "1,500 pings a week."
    )
    assert shown[2].startswith("In chat, ping each conversation's whole prompt as last sent.")
    codes = [part for part in full_evidence(examples) if isinstance(part, Code)]
    written = [json.loads(json.dumps(each.as_json())) for each in examples]
    bodies = [r["body"] for each in written for r in (*each["requests"], each["ping"]["request"])]
    assert [json.loads(code.text) for code in codes] == bodies


@pytest.mark.parametrize("name", ONE_OF_EACH_API)
def test_a_body_is_shown_as_valid_json_within_80_columns(name):
    tools = {"name": "tools", "role": "tools", "tokens": 2000, "cache": True}
    example, _ = only(model=name, prompt=[tools, TENANT, HISTORY], traffic=CHATS, **TENANTS)
    body = example.requests[0].body
    text = compact_json(body, 80)
    assert json.loads(text) == body
    # Only a line that is one string may be too wide.
    assert all(line.count('"') == 4 for line in text.splitlines() if len(line) > 80)
