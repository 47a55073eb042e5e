"""The parts of a request body that count in its prompt, and what they weigh."""

import base64
import json

import pytest
from support.bodies import MARK, MODEL, body, chained

import cachecast


def difference(first, second):
    return json.loads(cachecast.diff(first, second).to_json())["results"][0]


def test_diff_sees_the_previous_response():
    found = difference(chained(1)["request"], chained(1, previous_response_id="other")["request"])
    assert found["path"] == "previous_response_id"


BYTES = "A" * 800_000
IMAGE = {"type": "image", "source": {"type": "base64", "data": BYTES}}
PAGES = base64.b64encode(b"/Type /Pages " + b"/Type /Page " * 3 + bytes(900_000)).decode()
WORDS = base64.b64encode(b"word " * 9000).decode()
# An image of unknown size is taken as 1,092 pixels square, which is 39 patches each way.
SQUARE = 39 * 39


@pytest.mark.parametrize(
    ("block", "tokens"),
    [
        (IMAGE, SQUARE),
        ({"type": "tool_result", "content": [IMAGE, IMAGE]}, 2 * SQUARE),
        ({"toolResult": {"content": [{"image": {"source": {"bytes": BYTES}}}]}}, SQUARE),
        ({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{BYTES}"}}, SQUARE),
        ({"type": "document", "source": {"type": "base64", "data": PAGES}}, 3 * 2300),
        ({"type": "input_file", "file_data": f"data:application/pdf;base64,{BYTES}"}, 6 * 2300),
        ({"type": "document", "source": {"type": "text", "data": "word " * 900}}, 900),
        ({"document": {"format": "txt", "source": {"bytes": WORDS}}}, 9000),
    ],
)
def test_base64_is_not_text(block, tokens):
    first, second = (body([block | MARK], f"09:0{n} " + "x " * 3000) for n in (1, 2))
    plain = difference(
        *(body([{"text": "a"} | MARK], r["system"][0]["text"]) for r in (first, second))
    )
    added = difference(first, second)["lost_tokens"] - plain["lost_tokens"]
    assert added == pytest.approx(
        tokens, abs=60, rel=0.1 * ("word" in str(block) or tokens == 9000)
    )


@pytest.mark.parametrize(
    ("outer", "key"), [("toolConfig", "toolChoice"), ("additionalModelRequestFields", "thinking")]
)
def test_diff_sees_converse_settings(outer, key):
    content = [{"text": "x " * 4000}, {"cachePoint": {"type": "default"}}]
    request = {"modelId": MODEL, "messages": [{"role": "user", "content": content}]}
    found = difference(*(request | {outer: {key: {value: {}}}} for value in "ab"))
    assert (found["kind"], found["path"]) == ("setting", f"{outer}.{key}")
    assert found["lost_tokens"] == pytest.approx(4000, rel=0.02)  # each x is a token


@pytest.mark.parametrize("null", ["messages", "cache_control"])
def test_a_field_that_is_null_is_not_there(null):
    """Gateways log every field of every API."""
    first = {"model": "gpt-5.6-sol", "input": [{"role": "user", "content": "word " * 2000}]}
    second = first | {"input": [*first["input"], {"role": "user", "content": "more"}]}
    plain = cachecast.diff(first, second).results
    assert plain["read_tokens"][0] > 0
    assert cachecast.diff(first | {null: None}, second | {null: None}).results.equals(plain)
