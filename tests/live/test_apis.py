"""Each API as its provider's own SDK sees it."""

import asyncio
import json
import re
from typing import Literal

import anthropic
import jsonschema
import openai
import pydantic_ai
import pytest
from google.genai import errors as google_errors
from google.genai import types as google_types
from pydantic import BaseModel, Field
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider
from support.endpoint import (
    BODIES,
    CHAT,
    COUNTED,
    GEMINI,
    HELLO,
    MESSAGES,
    PROMPT_TOKENS,
    RESPONSES,
    USAGE,
    running,
)

from cachecast.live.apis.stored import StoredResponses
from cachecast.live.backend import DeclinedError

MADE_UP = re.compile(r"Simulated reply \d{15}\.")
CLAUDE = BODIES[MESSAGES]
SHORT = {"type": "ephemeral"}
LONG = {"type": "ephemeral", "ttl": "1h"}


class Step(BaseModel):
    action: Literal["read", "write"]
    note: str | None


class Plan(BaseModel):
    title: str
    effort: int = Field(ge=3, le=9)
    steps: list[Step] = Field(min_length=2)


SCHEMA = Plan.model_json_schema()


@pytest.fixture
def live():
    with running() as endpoint:
        yield endpoint


def text(marker=None, words="words"):
    return {"type": "text", "text": words, "cache_control": marker}


def user(*blocks):
    return [{"role": "user", "content": list(blocks)}]


def claude_tools(*names):
    return [{"name": name, "input_schema": SCHEMA} for name in names]


def chat_tools(*names):
    return [{"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in names]


def response_tools(*names):
    return [{"type": "function", "name": name, "parameters": SCHEMA} for name in names]


def streamed_message(live, **request):
    with live.anthropic.messages.stream(**CLAUDE, **request) as stream:
        return stream.get_final_message()


def streamed_completion(live, **request):
    with live.openai.chat.completions.stream(**BODIES[CHAT], **request) as stream:
        return stream.get_final_completion()


class TestMessages:
    def test_usage_leaves_the_cached_tokens_out_of_the_input(self, live):
        for message in (live.anthropic.messages.create(**CLAUDE), streamed_message(live)):
            usage = message.usage
            assert MADE_UP.fullmatch(message.content[0].text)
            assert message.stop_reason == "end_turn"
            assert (usage.input_tokens, usage.cache_read_input_tokens) == (4, 1000)
            assert usage.cache_creation_input_tokens == 230
            assert usage.cache_creation.ephemeral_5m_input_tokens == 200
            assert usage.cache_creation.ephemeral_1h_input_tokens == 30
            assert usage.output_tokens == len(message.content[0].text)

    def test_message_delta_repeats_the_usage(self, live):
        events = list(live.anthropic.beta.messages.create(**CLAUDE, stream=True))
        usage = events[-2].usage
        assert (usage.input_tokens, usage.cache_read_input_tokens) == (4, 1000)

    def test_structured_output_parses(self, live):
        message = live.anthropic.messages.parse(**CLAUDE, output_format=Plan)
        assert isinstance(message.parsed_output, Plan)
        older = live.ask(MESSAGES, output_format={"type": "json_schema", "schema": SCHEMA})
        Plan.model_validate_json(older.json["content"][0]["text"])

    def test_a_named_tool_is_called(self, live):
        request = {"tools": claude_tools("a", "b"), "tool_choice": {"type": "tool", "name": "a"}}
        whole = live.anthropic.messages.create(**CLAUDE, **request)
        for message in (whole, streamed_message(live, **request)):
            assert (message.stop_reason, message.content[0].name) == ("tool_use", "a")
            jsonschema.validate(message.content[0].input, SCHEMA)

    def test_tokens_are_counted_and_not_served(self, live):
        count = live.anthropic.messages.count_tokens(model="claude", messages=HELLO)
        assert (count.input_tokens, live.backend.calls) == (COUNTED, [])

    def test_warming_the_cache_gives_no_content(self, live):
        message = live.anthropic.messages.create(**CLAUDE | {"max_tokens": 0})
        assert (message.content, message.stop_reason) == ([], "max_tokens")
        assert message.usage.output_tokens == 0

    def test_a_fifth_breakpoint_is_the_sdks_bad_request(self, live):
        with pytest.raises(anthropic.BadRequestError) as caught:
            live.anthropic.messages.create(**CLAUDE, system=[text(SHORT)] * 5)
        assert caught.value.body["error"] == {
            "type": "invalid_request_error",
            "message": "A maximum of 4 blocks with cache_control may be provided. Found 5.",
        }
        assert live.backend.reasons == ["more than 4 breakpoints"]


class TestChat:
    def test_usage_has_the_cached_tokens_in_the_prompt(self, live):
        whole = live.openai.chat.completions.create(**BODIES[CHAT])
        streamed = streamed_completion(live, stream_options={"include_usage": True})
        for completion in (whole, streamed):
            usage, content = completion.usage, completion.choices[0].message.content
            assert MADE_UP.fullmatch(content)
            assert (usage.prompt_tokens, usage.completion_tokens) == (PROMPT_TOKENS, len(content))
            assert usage.prompt_tokens_details.cached_tokens == 1000
            assert usage.prompt_tokens_details.cache_write_tokens == 230

    def test_a_stream_has_no_usage_unless_asked(self, live):
        answer = live.ask(CHAT, stream=True)
        assert "usage" not in answer.text
        assert answer.text.endswith("data: [DONE]\n\n")

    def test_other_providers_get_their_own_fields(self, live):
        usage = live.ask(CHAT, model="deepseek-chat").json["usage"]
        assert (usage["prompt_cache_hit_tokens"], usage["prompt_cache_miss_tokens"]) == (1000, 234)
        usage = live.ask(CHAT, model="qwen-plus").json["usage"]
        assert usage["prompt_tokens_details"]["cache_creation_input_tokens"] == 230

    def test_choices_differ(self, live):
        choices = streamed_completion(live, n=3).choices
        assert len({choice.message.content for choice in choices}) == 3

    def test_structured_output_parses(self, live):
        whole = live.openai.chat.completions.parse(**BODIES[CHAT], response_format=Plan)
        for completion in (whole, streamed_completion(live, response_format=Plan)):
            assert isinstance(completion.choices[0].message.parsed, Plan)
        loose = live.ask(CHAT, response_format={"type": "json_object"})
        assert isinstance(json.loads(loose.json["choices"][0]["message"]["content"]), dict)

    @pytest.mark.parametrize(
        ("choice", "name"),
        [
            ("required", "b"),
            ({"type": "function", "function": {"name": "a"}}, "a"),
            (
                {
                    "type": "allowed_tools",
                    "allowed_tools": {"mode": "required", "tools": chat_tools("a")},
                },
                "a",
            ),
        ],
    )
    def test_a_forced_tool_is_called(self, live, choice, name):
        tools = [openai.pydantic_function_tool(Plan, name=name) for name in "ab"]
        request = {"tools": tools, "tool_choice": choice}
        whole = live.openai.chat.completions.parse(**BODIES[CHAT], **request)
        for completion in (whole, streamed_completion(live, **request)):
            (call,) = completion.choices[0].message.tool_calls
            assert (completion.choices[0].finish_reason, call.function.name) == ("tool_calls", name)
            assert isinstance(call.function.parsed_arguments, Plan)

    def test_the_older_function_call_is_answered_in_kind(self, live):
        request = {"functions": [{"name": "a", "parameters": SCHEMA}]}
        request["function_call"] = {"name": "a"}
        whole = live.openai.chat.completions.create(**BODIES[CHAT], **request)
        for completion in (whole, streamed_completion(live, **request)):
            assert completion.choices[0].finish_reason == "function_call"
            Plan.model_validate_json(completion.choices[0].message.function_call.arguments)

    def test_a_custom_tool_gets_free_text(self, live):
        tools = [{"type": "custom", "custom": {"name": "sql"}}]
        completion = live.openai.chat.completions.create(
            **BODIES[CHAT], tools=tools, tool_choice="required"
        )
        assert completion.choices[0].message.tool_calls[0].custom.input.startswith("Simulated")

    def test_azure_names_the_model_in_the_path(self, live):
        live.send("/openai/deployments/mine/chat/completions?api-version=1", {"messages": HELLO})
        assert live.backend.calls[0].model == "mine"


class TestResponses:
    def test_usage_splits_the_writes_by_lifetime(self, live):
        with live.openai.responses.stream(**BODIES[RESPONSES]) as stream:
            deltas = [event.delta for event in stream if event.type.endswith("text.delta")]
            streamed = stream.get_final_response()
        assert "".join(deltas) == streamed.output_text
        for response in (live.openai.responses.create(**BODIES[RESPONSES]), streamed):
            details = response.usage.input_tokens_details
            assert MADE_UP.fullmatch(response.output_text)
            assert (response.usage.input_tokens, details.cached_tokens) == (PROMPT_TOKENS, 1000)
            assert details.cache_write_tokens_details.ttl_30m_tokens == 200
            assert details.cache_write_tokens_details.ttl_12h_tokens == 30

    def test_structured_output_parses(self, live):
        response = live.openai.responses.parse(**BODIES[RESPONSES], text_format=Plan)
        assert isinstance(response.output_parsed, Plan)

    @pytest.mark.parametrize(
        "choice",
        [
            {"type": "function", "name": "a"},
            {"type": "allowed_tools", "mode": "required", "tools": response_tools("a")},
        ],
    )
    def test_a_forced_tool_is_streamed(self, live, choice):
        request = {"tools": response_tools("a", "b"), "tool_choice": choice, "stream": True}
        events = list(live.openai.responses.create(**BODIES[RESPONSES], **request))
        (call,) = events[-1].response.output
        deltas = [event.delta for event in events if event.type.endswith("arguments.delta")]
        assert (call.name, call.arguments) == ("a", "".join(deltas))
        assert [event.sequence_number for event in events] == list(range(len(events)))
        Plan.model_validate_json(call.arguments)

    def test_earlier_turns_are_put_in(self, live):
        create = live.openai.responses.create
        first = create(model="gpt", input="one", instructions="not carried over")
        second = create(model="gpt", input="two", previous_response_id=first.id)
        create(model="gpt", input=HELLO, previous_response_id=second.id)
        assert second.previous_response_id == first.id
        assert live.backend.calls[-1].request == {
            "model": "gpt",
            "input": [
                {"role": "user", "content": "one"},
                first.output[0].to_dict(),
                {"role": "user", "content": "two"},
                second.output[0].to_dict(),
                *HELLO,
            ],
        }

    def test_a_reference_becomes_its_item(self, live):
        (item,) = live.ask(RESPONSES).json["output"]
        references = [{"type": "item_reference", "id": item["id"]}, {"id": item["id"]}]
        count = live.openai.responses.input_tokens.count(model="gpt", input=references)
        assert count.input_tokens == COUNTED
        assert live.backend.counted[0].request["input"] == [item, item]

    def test_what_was_not_stored_is_not_found(self, live):
        first = live.openai.responses.create(**BODIES[RESPONSES], store=False)
        with pytest.raises(openai.BadRequestError) as caught:
            live.openai.responses.create(**BODIES[RESPONSES], previous_response_id=first.id)
        assert caught.value.code == "previous_response_not_found"
        with pytest.raises(openai.NotFoundError, match="Item with id"):
            live.openai.responses.create(model="gpt", input=[{"id": first.output[0].id}])

    def test_warming_the_cache_gives_no_output(self, live):
        options = {"prewarm": True, "ttl": "12h"}
        response = live.openai.responses.create(**BODIES[RESPONSES], prompt_cache_options=options)
        assert (response.output, response.usage.output_tokens) == ([], 0)

    def test_the_store_shares_items_and_forgets_the_least_used(self):
        stored = StoredResponses(most_bytes=100_000)
        shared = {"content": "x" * 40_000}
        for index in range(10):
            stored.add(f"same{index}", [shared], [{"id": f"msg{index}"}])
        assert stored.conversation("same0") == [shared, {"id": "msg0"}]
        for letter in "yz":
            stored.add(letter, [{"content": letter * 40_000}], [])
        assert stored.conversation("y")
        with pytest.raises(DeclinedError):
            stored.conversation("same0")
        with pytest.raises(DeclinedError):
            stored.item("msg0")


class TestGemini:
    @staticmethod
    def generate(live, **config):
        return live.google.models.generate_content(model="gemini", contents="hi", config=config)

    def test_usage_has_the_cached_tokens_in_the_prompt(self, live):
        chunks = list(live.google.models.generate_content_stream(model="gemini", contents="hi"))
        for parts in ([self.generate(live)], chunks):
            usage = parts[-1].usage_metadata
            assert MADE_UP.fullmatch("".join(part.text for part in parts))
            assert parts[-1].candidates[0].finish_reason == "STOP"
            assert usage.prompt_token_count == PROMPT_TOKENS
            assert usage.cached_content_token_count == 1000

    def test_a_stream_without_sse_is_an_array(self, live):
        path = "/v1beta/models/gemini:streamGenerateContent"
        chunks = live.send(path, BODIES[GEMINI]).json
        responses = [google_types.GenerateContentResponse.model_validate(c) for c in chunks]
        assert MADE_UP.fullmatch("".join(response.text for response in responses))

    def test_structured_output_parses(self, live):
        as_json = {"response_mime_type": "application/json"}
        assert isinstance(self.generate(live, **as_json, response_schema=Plan).parsed, Plan)
        standard = self.generate(live, **as_json, response_json_schema=SCHEMA)
        jsonschema.validate(json.loads(standard.text), SCHEMA)
        assert isinstance(json.loads(self.generate(live, **as_json).text), dict)

    def test_an_enum_comes_without_quotes(self, live):
        schema = {"type": "STRING", "enum": ["yes", "no"]}
        answer = self.generate(live, response_mime_type="text/x.enum", response_schema=schema)
        assert answer.text == "yes"

    def test_googles_dialect_of_schemas_is_read(self, live):
        items = {"type": "INTEGER", "enum": ["101"], "nullable": True}
        schema = {"type": "ARRAY", "min_items": "2", "items": items}
        answer = live.ask(GEMINI, generation_config={"response_schema": schema})
        assert answer.json["candidates"][0]["content"]["parts"] == [{"text": "[101,101]"}]

    def test_a_forced_function_is_called(self, live):
        functions = [{"name": name, "parameters_json_schema": SCHEMA} for name in "ab"]
        calling = {"mode": "ANY", "allowed_function_names": ["a"]}
        (call,) = self.generate(
            live,
            tools=[{"function_declarations": functions}],
            tool_config={"function_calling_config": calling},
        ).function_calls
        assert call.name == "a"
        jsonschema.validate(call.args, SCHEMA)

    def test_candidates_differ(self, live):
        candidates = self.generate(live, candidate_count=2).candidates
        assert len({candidate.content.parts[0].text for candidate in candidates}) == 2

    def test_tokens_are_counted_in_either_form(self, live):
        count = live.google.models.count_tokens(model="gemini", contents="hi")
        live.send("/v1/models/gemini:countTokens", {"generateContentRequest": BODIES[GEMINI]})
        assert count.total_tokens == COUNTED
        assert live.backend.counted[1].request == BODIES[GEMINI]


def test_the_async_clients_stream(live):
    async def texts():
        claude = anthropic.AsyncAnthropic(base_url=live.url, **live.strict)
        gpt = openai.AsyncOpenAI(base_url=f"{live.url}/v1", **live.strict)
        async with claude, claude.messages.stream(**CLAUDE) as messages:
            yield await messages.get_final_text()
        async with gpt:
            async with gpt.chat.completions.stream(**BODIES[CHAT]) as chat:
                yield (await chat.get_final_completion()).choices[0].message.content
            async with gpt.responses.stream(**BODIES[RESPONSES]) as responses:
                yield (await responses.get_final_response()).output_text
        async with live.google.aio as google:
            chunks = await google.models.generate_content_stream(model="gemini", contents="hi")
            yield "".join([chunk.text async for chunk in chunks])

    async def matches():
        return [bool(MADE_UP.fullmatch(reply)) async for reply in texts()]

    assert asyncio.run(matches()) == [True] * 4


@pytest.mark.parametrize(
    ("model", "name", "provider", "version"),
    [
        (AnthropicModel, "claude-sonnet-4-5", AnthropicProvider, ""),
        (AnthropicModel, "claude-opus-5-5", AnthropicProvider, ""),
        (OpenAIChatModel, "gpt-5", OpenAIProvider, "/v1"),
        (OpenAIResponsesModel, "gpt-5", OpenAIProvider, "/v1"),
        (GoogleModel, "gemini-2.5-flash", GoogleProvider, ""),
    ],
)
@pytest.mark.filterwarnings("ignore:.*deprecated by its provider")
def test_an_agent_with_tools_finishes_in_one_call(live, model, name, provider, version):
    def search(query: str) -> str:
        return query

    connected = model(name, provider=provider(api_key="none", base_url=live.url + version))
    agent = pydantic_ai.Agent(connected, output_type=Plan, tools=[search])
    result = asyncio.run(agent.run("plan it"))
    assert isinstance(result.output, Plan)
    assert (len(live.backend.calls), result.usage.cache_read_tokens) == (1, USAGE.read)


@pytest.mark.parametrize(
    ("names", "choice", "called", "expected"),
    [
        (["final_result", "search"], "any", [], "final_result"),
        (["submit", "search"], "any", [], "submit"),
        (["Verdict", "search"], "any", ["search"], "Verdict"),
        (["search"], "any", ["search"], "search"),
        (["search", "submit"], "auto", [], None),
        (["final_result"], "auto", [], "final_result"),
        (["final_result"], "auto", ["final_result"], None),
        (["final_result"], "none", [], None),
    ],
)
def test_the_tool_is_chosen_to_end_the_loop(live, names, choice, called, expected):
    uses = [{"type": "tool_use", "id": "1", "name": name, "input": {}} for name in called]
    messages = [*HELLO, {"role": "assistant", "content": [text(), *uses]}, *HELLO]
    tools = claude_tools(*names)
    answer = live.ask(MESSAGES, messages=messages, tools=tools, tool_choice={"type": choice})
    assert answer.json["content"][0].get("name") == expected


@pytest.mark.parametrize("path", BODIES)
def test_replies_differ_between_repeats_but_not_between_runs(path):
    def digits():
        with running() as live:
            answers = [live.ask(path), live.ask(path), live.ask(path, user="other")]
        return [set(re.findall(r"(\d{15})\d*", answer.text)) for answer in answers]

    first = digits()
    assert first == digits()
    assert len(set.union(*first)) == 3


THINKING = {"type": "thinking", "thinking": "hm", "signature": "s"}
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": [text(SHORT)]}
TWELVE_HOURS = {**text(), "prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}


@pytest.mark.parametrize(
    ("path", "changes", "words"),
    [
        (MESSAGES, {"system": [text(SHORT)] * 4, "cache_control": SHORT}, "Found 5."),
        (MESSAGES, {"system": [text(SHORT)] * 4, "messages": user(RESULT)}, "Found 5."),
        (MESSAGES, {"system": [text(SHORT), text(LONG)]}, "system.1.cache_control.ttl: a ttl='1h'"),
        (MESSAGES, {"system": [text(SHORT)], "cache_control": LONG}, "must not come after"),
        (MESSAGES, {"messages": user(text(LONG)), "cache_control": SHORT}, "matching TTLs"),
        (MESSAGES, {"system": [text({"type": "lasting"})]}, "Input tag 'lasting'"),
        (MESSAGES, {"system": [text({})]}, "type: Field required"),
        (MESSAGES, {"cache_control": SHORT | {"ttl": "2h"}}, "Input should be '5m' or '1h'"),
        (MESSAGES, {"messages": user(text(SHORT, ""))}, "messages.0.content.0.text: cache_control"),
        (MESSAGES, {"messages": user(THINKING | {"cache_control": SHORT})}, "Extra inputs"),
        (MESSAGES, {"tools": [{"defer_loading": True, "cache_control": SHORT}]}, "defer_loading"),
        (MESSAGES, {"max_tokens": 0, "stream": True}, "stream cannot be true"),
        (MESSAGES, {"max_tokens": 0, "thinking": {"type": "enabled"}}, "thinking"),
        (MESSAGES, {"max_tokens": 0, "output_config": {"format": {"schema": {}}}}, "format"),
        (MESSAGES, {"max_tokens": 0, "tool_choice": {"type": "any"}}, "tool_choice"),
        (MESSAGES, {"max_tokens": ...}, "max_tokens: Field required"),
        (MESSAGES, {"max_tokens": "many"}, "valid integer"),
        (MESSAGES, {"model": ...}, "model: Field required"),
        (MESSAGES, {"messages": []}, "at least one message"),
        (MESSAGES, {"messages": [{"role": "user"}]}, "messages.0.content: Field required"),
        (CHAT, {"model": ...}, "you must provide a model parameter"),
        (CHAT, {"messages": ...}, "Missing required parameter: 'messages'."),
        (CHAT, {"messages": []}, "empty array"),
        (CHAT, {"messages": ["hello"]}, "Invalid type for 'messages'"),
        (CHAT, {"n": 10**9}, "'n'"),
        (CHAT, {"prompt_cache_options": {"ttl": "12h"}}, "Invalid value: '12h'"),
        (CHAT, {"messages": user(TWELVE_HOURS)}, "Invalid value: '12h'"),
        (CHAT, {"prompt_cache_options": {"prewarm": True}}, "Unknown parameter"),
        (RESPONSES, {"input": ...}, "Missing required parameter: 'input'."),
        (RESPONSES, {"prompt_cache_options": {"mode": "off"}}, "'implicit' and 'explicit'"),
        (GEMINI, {"contents": []}, "contents is not specified"),
        (GEMINI, {"cachedContent": "cachedContents/1", "tools": [{}]}, "can not be used"),
        (GEMINI, {"generationConfig": {"candidateCount": 9}}, "candidate_count"),
    ],
)
def test_what_the_provider_refuses_is_refused(live, path, changes, words):
    answer = live.ask(path, **changes)
    assert (answer.status, answer.headers["x-should-retry"]) == (400, "false")
    assert words in answer.message
    assert (len(live.backend.errors), live.backend.calls) == (1, [])


@pytest.mark.parametrize(
    ("path", "changes"),
    [
        (MESSAGES, {"system": [text(LONG), text(SHORT), text(SHORT), text(SHORT), text()]}),
        (MESSAGES, {"system": [text(LONG)] * 3, "cache_control": SHORT}),
        (MESSAGES, {"messages": user(*[text(SHORT)] * 4, THINKING), "cache_control": SHORT}),
        (MESSAGES, {"messages": user(RESULT)}),
        (MESSAGES, {"tools": [{"name": "a", "input_schema": {"cache_control": "a property"}}]}),
        (MESSAGES, {"max_tokens": 0, "thinking": {"type": "adaptive"}, "stream": False}),
        (MESSAGES, {"tools": [{"name": "web_search"}], "tool_choice": {"type": "any"}}),
        (CHAT, {"prompt_cache_options": {"ttl": "30m"}, "n": None, "tools": None}),
        (RESPONSES, {"input": user(*[TWELVE_HOURS] * 6), "previous_response_id": None}),
        (RESPONSES, {"input": ..., "prompt": {"id": "pmpt_1"}}),
        (GEMINI, {"contents": {"parts": {"text": "hello"}}}),
    ],
)
def test_what_the_provider_accepts_is_served(live, path, changes):
    assert (live.ask(path, **changes).status, len(live.backend.calls)) == (200, 1)


def test_the_backends_error_takes_each_sdks_form(live):
    live.backend.failure = DeclinedError(404, "no such model", "a model", code="model_not_found")
    with pytest.raises(anthropic.NotFoundError) as missing:
        live.anthropic.messages.create(**CLAUDE, stream=True)
    assert missing.value.body["error"]["type"] == "not_found_error"
    with pytest.raises(openai.NotFoundError, match="no such model") as caught:
        live.openai.responses.create(**BODIES[RESPONSES])
    assert caught.value.code == "model_not_found"
    with pytest.raises(google_errors.ClientError, match="NOT_FOUND"):
        live.google.models.generate_content(model="gemini", contents="hi")
    assert live.backend.reasons == ["a model"] * 3


def test_a_schema_that_nothing_fits_is_named(live):
    answer = live.ask(RESPONSES, text={"format": {"type": "json_schema", "schema": {"enum": []}}})
    assert (answer.status, "Script the reply" in answer.message) == (400, True)
