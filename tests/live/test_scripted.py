"""Replies that a user's function gives."""

import asyncio
import json
import sys

import pytest
from support.endpoint import BODIES, CHAT, GEMINI, MESSAGES, RESPONSES, USAGE, running

from cachecast.core.errors import InputError
from cachecast.live.scripted import load_script

CALL = {"name": "search", "arguments": {"query": "cats"}}
OWN_FORMS = {
    MESSAGES: {
        "content": [
            {"type": "thinking", "thinking": "hm", "signature": "s"},
            {"type": "text", "text": "mine"},
            {"type": "tool_use", "name": "search", "input": {"query": "cats"}},
        ],
        "usage": {"input_tokens": 1},
    },
    CHAT: {
        "choices": [
            {
                "message": {
                    "content": "mine",
                    "tool_calls": [
                        {"function": {"name": "search", "arguments": '{"query": "cats"}'}}
                    ],
                }
            }
        ],
        "usage": {"prompt_tokens": 1},
    },
    RESPONSES: {
        "output": [
            {"type": "reasoning"},
            {"type": "message", "content": [{"type": "output_text", "text": "mine"}]},
            {"type": "function_call", "name": "search", "arguments": '{"query": "cats"}'},
        ],
        "usage": {"input_tokens": 1},
    },
    GEMINI: {
        "candidates": [
            {
                "content": {
                    "parts": [
                        {"text": "mine"},
                        {"functionCall": {"name": "search", "args": {"query": "cats"}}},
                    ]
                }
            }
        ],
        "usageMetadata": {"promptTokenCount": 1},
    },
}


def from_messages(live, streamed):
    if streamed:
        with live.anthropic.messages.stream(**BODIES[MESSAGES]) as stream:
            message = stream.get_final_message()
    else:
        message = live.anthropic.messages.create(**BODIES[MESSAGES])
    text = "".join(block.text for block in message.content if block.type == "text")
    calls = [(block.name, block.input) for block in message.content if block.type == "tool_use"]
    return text, calls, message.usage.cache_read_input_tokens


def from_chat(live, streamed):
    completions = live.openai.chat.completions
    if streamed:
        with completions.stream(**BODIES[CHAT], stream_options={"include_usage": True}) as stream:
            completion = stream.get_final_completion()
    else:
        completion = completions.create(**BODIES[CHAT])
    message = completion.choices[0].message
    functions = [call.function for call in message.tool_calls or ()]
    calls = [(function.name, json.loads(function.arguments)) for function in functions]
    return message.content or "", calls, completion.usage.prompt_tokens_details.cached_tokens


def from_responses(live, streamed):
    if streamed:
        with live.openai.responses.stream(**BODIES[RESPONSES]) as stream:
            response = stream.get_final_response()
    else:
        response = live.openai.responses.create(**BODIES[RESPONSES])
    items = [item for item in response.output if item.type == "function_call"]
    calls = [(item.name, json.loads(item.arguments)) for item in items]
    return response.output_text, calls, response.usage.input_tokens_details.cached_tokens


def from_gemini(live, streamed):
    if streamed:
        chunks = list(live.google.models.generate_content_stream(model="gemini", contents="hi"))
    else:
        chunks = [live.google.models.generate_content(model="gemini", contents="hi")]
    parts = [part for chunk in chunks for part in chunk.parts]
    calls = [(p.function_call.name, p.function_call.args) for p in parts if p.function_call]
    text = "".join(part.text or "" for part in parts)
    return text, calls, chunks[-1].usage_metadata.cached_content_token_count


READERS = {MESSAGES: from_messages, CHAT: from_chat, RESPONSES: from_responses, GEMINI: from_gemini}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("path", READERS)
def test_every_kind_of_result_reaches_the_sdk(path, streamed):
    search = ("search", {"query": "cats"})
    cases = [
        ("two\nlines, \u00e9\u2028", "two\nlines, \u00e9\u2028", []),
        ({"text": "mine", "tool_calls": [CALL, CALL]}, "mine", [search, search]),
        ({"tool_calls": [CALL | {"arguments": '{"query": "cats"}'}]}, "", [search]),
        (OWN_FORMS[path], "mine", [search]),
        ({"text": "a", "score": 1}, '{"text":"a","score":1}', []),
        ({"content": "a", "choices": ["b"]}, '{"content":"a","choices":["b"]}', []),
        ([1, 2], "[1,2]", []),
    ]
    results = iter(result for result, _, _ in cases)
    with running(lambda request: next(results)) as live:
        for _, text, calls in cases:
            assert READERS[path](live, streamed) == (text, calls, USAGE.read)


def test_none_leaves_the_reply_to_be_made_up():
    with running(lambda request: None) as live:
        assert "Simulated reply" in live.ask(CHAT).text


def test_an_async_function_is_awaited():
    async def reply(request):
        await asyncio.sleep(0)
        return request["model"]

    with running(reply) as live:
        assert live.ask(GEMINI).json["candidates"][0]["content"]["parts"] == [{"text": "gemini"}]


def test_an_empty_list_is_json_if_a_schema_is_asked_for():
    with running(lambda request: {"choices": []}) as live:
        answer = live.ask(CHAT, response_format={"type": "json_object"})
    assert answer.json["choices"][0]["message"]["content"] == '{"choices":[]}'


def test_the_function_cannot_alter_what_is_recorded():
    with running(lambda request: request["messages"][0].clear()) as live:
        live.ask(MESSAGES)
    assert live.backend.calls[0].request == BODIES[MESSAGES]


def test_a_request_that_gets_no_reply_uses_up_none():
    results = iter(["first"])
    with running(lambda request: next(results)) as live:
        live.ask(MESSAGES, max_tokens=0)
        live.ask(MESSAGES, messages=[])
        assert live.ask(MESSAGES).json["content"][0]["text"] == "first"


@pytest.mark.parametrize("kind", [KeyError, SystemExit, StopIteration])
def test_an_exception_is_named_with_its_place_and_not_retried(kind):
    def reply(request):
        raise kind(request["input"])

    with running(reply) as live, pytest.raises(Exception, match="hello"):
        live.openai.responses.create(**BODIES[RESPONSES])
    place = f"test_scripted.py:{reply.__code__.co_firstlineno + 1}"
    assert live.backend.reasons == [f"the replies function raised {kind.__name__} at {place}"]


@pytest.mark.parametrize(
    "result",
    [
        3,
        {"text": object()},
        {"tool_calls": [{"arguments": {}}]},
        {"tool_calls": [CALL | {"arguments": "not JSON"}]},
        "\ud83d",
    ],
    ids=range(5),
)
def test_a_result_that_cannot_be_sent_is_an_error(result):
    with running(lambda request: result) as live:
        assert live.ask(MESSAGES).status == 400
    assert live.backend.reasons == ["the replies function returned a reply that cannot be sent"]


@pytest.fixture
def project(here, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder = here / "canned"
    folder.mkdir()
    (folder / "answers.py").write_text("WORD = 'yes'\ndef reply(request):\n    return WORD\n")
    (folder / "broken.py").write_text("1 / 0\n")
    yield
    for name in ("canned", "canned.answers"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("name", ["canned.answers:reply", "canned/answers.py:reply"])
def test_a_function_is_loaded_by_module_or_by_path(project, name):
    assert load_script(name)({}) == "yes"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("canned.answers", "MODULE:FUNCTION"),
        ("absent:reply", "No module named 'absent'"),
        ("absent.py:reply", "FileNotFoundError"),
        ("canned/broken.py:reply", "ZeroDivisionError"),
        ("canned.answers:replay", "did you mean 'reply'"),
        ("canned.answers:WORD", "is not a function"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_an_input_error(project, name, words):
    with pytest.raises(InputError, match=words):
        load_script(name)
