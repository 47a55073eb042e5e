import base64
import gzip
import json
import struct
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cachecast.providers.catalogue import model_names, resolve
from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules
from cachecast.wire.body import read_body
from cachecast.wire.tokens import text_features
from cachecast.wire.tokens.counter import counter_for
from cachecast.wire.tokens.overheads import learnt_overheads
from cachecast.wire.tokens.text import UNITS_PER_TOKEN, learnt_weights

SONNET, OPUS, GPT, GEMINI = "claude-sonnet-4-6", "claude-opus-5", "gpt-4o", "gemini-2.5-flash"
TOOL = {"name": "tide", "description": "Gives the tide.", "input_schema": {"type": "object"}}
CODE = 'def greet(name):\n    print("Hello,", name)\n\n' * 200
OPAQUE = base64.b64encode(bytes(range(256)) * 40).decode()


def counter(name):
    return counter_for(resolve(name))


def body(name, content="Hello", role="user", **more):
    request = {"messages": [{"role": role, "content": content}], **more}
    if name.startswith("gemini"):
        request = {"contents": [{"role": role, "parts": content}], **more}
    return read_body(request, resolve(name))


def tokens(name, content="Hello", **more):
    return counter(name).of_body(body(name, content, **more))


def png(width, height):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    return base64.b64encode(header + b"\x08\x02" + bytes(3000)).decode()


def claude_image(data):
    return {"type": "image", "source": {"type": "base64", "data": data}}


def openai_image(data, **more):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}", **more}}


@given(st.text(), st.lists(st.integers(0, 60)))
def test_a_running_count_is_that_of_the_bytes_before_it(text, offsets):
    encoded = text.encode()
    ends = np.array(sorted([*offsets, len(encoded)]))
    weights = [*learnt_weights()["claude"], 0]
    expected = [
        sum(weights[feature] for feature in text_features.features(encoded[:end])) for end in ends
    ]
    counts = counter(OPUS).running(encoded, ends)
    assert counts.tolist() == [units / UNITS_PER_TOKEN for units in expected]
    assert counts[-1] == counter(OPUS).of_text(text)


def test_each_feature_has_a_weight_and_none_is_negative():
    for weights in learnt_weights().values():
        assert len(weights) == text_features.NOTHING
        assert min(weights) >= 0


TEXTS = {
    "prose": "The harbour master keeps a record of every boat that arrives before sunrise. ",
    "code": "for (const item of items) {\n  total += item.price * item.count;\n}\n",
    "json": '{"id":48213,"name":"Ada","tags":["red","blue"],"paid":true},',
    "hex": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b\n",
    "german": "Der Hafenmeister führt ein Verzeichnis aller Boote, die früh am Morgen ankommen. ",
    "russian": "Начальник порта ведёт учёт всех лодок, которые приходят до рассвета. ",
    "chinese": "港口管理员记录每天日出之前到达的所有船只。",
}
# Of each text 20 times, by o200k_base, ctok 1.3.0 for both of Claude's, and Gemma 3's tokenizer.
TRUE_COUNTS = {
    "prose": [281, 281, 481, 281],
    "code": [360, 459, 459, 460],
    "json": [401, 440, 620, 441],
    "hex": [540, 540, 599, 740],
    "german": [361, 581, 781, 361],
    "russian": [421, 601, 601, 362],
    "chinese": [300, 421, 420, 260],
}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_is_near_the_real_tokenizers(kind):
    """One sentence repeats its errors, so the bound is wider than for varied text."""
    estimates = [counter(name).of_text(TEXTS[kind] * 20) for name in (GPT, SONNET, OPUS, GEMINI)]
    assert estimates == pytest.approx(TRUE_COUNTS[kind], rel=0.25)


def test_recorded_prompts_are_within_a_tenth(data):
    """These were learnt from. benchmarks/tokens.py measures those that are left out."""
    errors = defaultdict(list)
    for file in data.glob("token-counts/*.jsonl.gz"):
        for row in map(json.loads, gzip.decompress(file.read_bytes()).splitlines()):
            if row["input_tokens"] and not row["model"].endswith(("-exp", "preview-2025-03-11")):
                model = resolve(row["model"])
                estimate = counter_for(model).of_body(read_body(row["request"], model))
                errors[model.api].append(abs(estimate / row["input_tokens"] - 1))
    assert errors.keys() == {"anthropic", "openai", "gemini"}
    assert max(np.median(each) for each in errors.values()) < 0.1


def test_every_listed_model_has_a_counter():
    for name in model_names():
        found = counter(name)
        assert found.published.template in learnt_overheads()
        assert found.spread.best < found.spread.likely == 1 < found.spread.worst


def test_equal_counters_are_one_key():
    assert len({counter("gpt-5.4"), counter("gpt-5.5"), counter(SONNET)}) == 2


def test_an_unknown_model_has_the_usual_counter_and_a_wider_spread():
    prices = Prices(input=1, output=1, read_multiplier=0.1, write_multiplier=1)
    own = resolve("mine", Rules.parse({"lifetime": "5m"}), prices)
    assert counter_for(own) == counter_for(None) == counter_for(None, "openai")
    usual = counter_for(own, "anthropic")
    assert usual.of_text(CODE) == counter(OPUS).of_text(CODE)
    assert usual.spread.best < counter(OPUS).spread.best


def test_a_family_without_weights_follows_the_catalogues_factor():
    model = resolve("deepseek-v4-pro")
    expected = counter(GPT).of_text(CODE) * model.tokenizer.factor.likely
    assert counter_for(model).of_text(CODE) == pytest.approx(expected)
    assert counter_for(model).spread.worst > counter(GPT).spread.worst


@pytest.mark.parametrize("name", [SONNET, GPT, "gpt-5", "gemini-2.0-flash"])
def test_a_block_is_its_scaled_text_and_its_extra(name):
    content = [
        {"type": "text", "text": CODE},
        {"type": "tool_use", "id": "a", "name": "tide", "input": {"port": "Leith", "days": [1]}},
        {"type": "tool_result", "tool_use_id": "a", "content": [claude_image(png(90, 90))]},
    ]
    more = {
        "tools": [TOOL, {"type": "bash_20250124"}, {"type": "web_search_20250305"}],
        "response_format": {"type": "json_schema", "json_schema": TOOL},
        "thinking": {"type": "enabled"},
    }
    each = counter(name)
    for block in body(name, content, **more).blocks:
        assert min(each.scale(block), each.extra(block)) >= 0
        parts = each.scale(block) * each.of_text(block.text) + each.extra(block)
        assert each.of_block(block) == pytest.approx(parts)


@pytest.mark.parametrize(
    ("name", "auto", "forced"),
    [
        (SONNET, 497, 589),
        (OPUS, 286, 406),
        ("claude-opus-4-7", 675, 804),
        ("claude-opus-4", 313, 315),
    ],
)
def test_claudes_preamble_is_the_published_one(name, auto, forced):
    def settings(**more):
        blocks = body(name, tools=[TOOL], **more).blocks
        return sum(counter(name).of_block(block) for block in blocks if block.is_setting)

    assert settings() == settings(tool_choice={"type": "none"}) == pytest.approx(auto, abs=5)
    assert settings(tool_choice={"type": "any"}) == pytest.approx(forced, abs=5)


def test_only_settings_that_are_written_into_the_prompt_weigh():
    schema = {"type": "json_schema", "json_schema": TOOL}
    assert tokens(GPT, prompt_cache_key="a long key " * 9, verbosity="low") == tokens(GPT)
    assert tokens(GPT, response_format=schema) > tokens(GPT) + 10
    assert tokens(SONNET, thinking={"type": "enabled"}) > tokens(SONNET) + 10


def test_escapes_and_ids_in_a_result_are_not_billed():
    result = {"type": "tool_result", "tool_use_id": "toolu_" + OPAQUE[:300], "content": CODE}
    assert tokens(SONNET, [result]) == pytest.approx(tokens(SONNET, CODE), abs=25)


@pytest.mark.parametrize(
    ("name", "part", "expected"),
    [
        (SONNET, claude_image(png(280, 140)), 10 * 5),
        (SONNET, claude_image(png(3840, 2160)), 1560),
        (OPUS, claude_image(png(3840, 2160)), 4784),
        (SONNET, claude_image(png(280, 140)[:1001]), 10 * 5),
        (SONNET, claude_image("not base64: é"), 39 * 39),
        (SONNET, {"image": {"format": "png", "source": {"bytes": png(280, 140)}}}, 10 * 5),
        (GPT, openai_image(png(1024, 1024)), 765),
        (GPT, openai_image(png(1024, 1024), detail="low"), 85),
        ("gpt-5.4", openai_image(png(320, 640)), 10 * 20 * 1.2),
        (GEMINI, {"inlineData": {"mimeType": "image/png", "data": png(50, 50)}}, 258),
        ("gemini-3.5-flash", {"fileData": {"mimeType": "image/png", "fileUri": "gs://a"}}, 1120),
    ],
)
def test_an_image_counts_by_its_providers_rule(name, part, expected):
    assert tokens(name, [part]) == pytest.approx(expected, abs=16)


def test_a_text_file_counts_as_its_text():
    encoded = base64.b64encode(CODE.encode()).decode()
    for part in [
        {"document": {"format": "txt", "source": {"bytes": encoded}}},
        {"type": "document", "source": {"type": "text", "data": CODE}},
        {"type": "input_file", "file_data": f"data:text/plain;base64,{encoded}"},
    ]:
        assert tokens(SONNET, [part]) == pytest.approx(tokens(SONNET, CODE), abs=5)


def test_a_pdf_counts_by_its_pages():
    def pdf(pages):
        data = base64.b64encode(b"/Type /Pages " + b"/Type /Page " * pages).decode()
        return [{"inlineData": {"mimeType": "application/pdf", "data": data}}]

    assert tokens(GEMINI, pdf(3)) - tokens(GEMINI, pdf(1)) == pytest.approx(2 * 258)


def test_a_results_own_json_is_no_attachment():
    listing = {"entries": [{"type": "file", "name": "a.py"}, {"type": "image", "name": "b.png"}]}
    block = body(GEMINI, [{"functionResponse": {"name": "ls", "response": listing}}]).blocks[-1]
    assert block.attachments == ()


@pytest.mark.parametrize(
    "part_with",
    [
        lambda opaque: {"type": "thinking", "thinking": "Hm.", "signature": opaque},
        lambda opaque: {"type": "redacted_thinking", "data": opaque},
        lambda opaque: {"type": "reasoning", "summary": [], "encrypted_content": opaque},
        lambda opaque: {"functionCall": {"name": "tide", "args": {}}, "thoughtSignature": opaque},
        lambda opaque: {"text": "Hm.", "thought_signature": opaque},
        lambda opaque: {"reasoningContent": {"reasoningText": {"text": "", "signature": opaque}}},
    ],
)
def test_opaque_strings_tell_blocks_apart_but_are_not_text(part_with):
    long, short = (body(OPUS, [part_with(each)], "assistant").blocks[-1] for each in (OPAQUE, "a"))
    assert long.content != short.content
    assert counter(OPUS).of_block(long) == counter(OPUS).of_block(short) < 40
