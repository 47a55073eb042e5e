"""Every charge in a provider's reply, against dollars worked out from the vendors' price pages."""

import json

import pytest
from support import rows, write_lines
from support.formats import (
    CALLS,
    CLAUDE,
    CLAUDE_BILL,
    GEMINI,
    anthropic_usage,
    claude_cost,
    completion,
    message,
    openai_usage,
)
from support.logs import at

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

OPUS = "claude-opus-4-7"


def replay(tmp_path, lines, changes=None, **options):
    return cachecast.replay(write_lines(tmp_path / "log.jsonl", lines), changes, **options)


def bill(report):
    return pytest.approx(report.findings.baseline["billed_cost"])


def step(kind, uncached, output, read=0, **keys):
    counts = {"input_tokens": uncached, "output_tokens": output, "cache_read_input_tokens": read}
    return {"type": kind, "cache_creation_input_tokens": 0} | counts | keys


def with_steps(steps, *answering):
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens")
    return {name: sum(steps[n][name] for n in answering) for name in names} | {"iterations": steps}


def as_row(usage, model=CLAUDE, **keys):
    return {"timestamp": at(0), "model": model, "usage": usage} | keys


def as_claude_code(usage, model=CLAUDE, **keys):
    reply = {"id": "m", "model": model, "usage": usage} | keys
    return {"parentUuid": None, "type": "assistant", "timestamp": at(0), "message": reply}


def as_trajectory(usage, model=CLAUDE, **keys):
    reply = {"type": "message", "model": model, "usage": usage} | keys
    return {"timestamp": at(0), "steps": [{"reply": reply}]}


each_layout = pytest.mark.parametrize("layout", [as_row, as_claude_code, as_trajectory])


@each_layout
def test_an_advisor_is_billed_at_its_own_model_and_no_lifetime_marks_it(tmp_path, layout):
    steps = [
        step("message", 10, 40, read=9000),
        step("advisor_message", 50_000, 2000, model=OPUS),
        step("message", 20, 60, read=9000),
    ]
    report = replay(tmp_path, [layout(with_steps(steps, 0, 2))])
    true = (30 * 3 + 18_000 * 0.3 + 100 * 15 + 50_000 * 5 + 2000 * 25) / 1e6
    assert bill(report) == true and report.findings.baseline["requests"] == 1
    assert [rows(report)[name]["cost"] for name in ("baseline", "5m")] == pytest.approx([true] * 2)


@each_layout
def test_steps_are_not_one_long_prompt(tmp_path, layout):
    steps = [step("message", 150_000, 10), step("message", 150_000, 10)]
    report = replay(tmp_path, [layout(with_steps(steps, 0, 1), "claude-sonnet-4-5")])
    assert bill(report) == (300_000 * 3 + 20 * 15) / 1e6


@each_layout
@pytest.mark.parametrize(("output", "declined"), [(80, 1000 * 5 + 80 * 25), (0, 0)])
def test_a_model_that_declines_is_billed_once_it_has_begun(tmp_path, layout, output, declined):
    steps = [
        step("message", 1000, output, model=OPUS),
        step("fallback_message", 1100, 50, model=CLAUDE),
    ]
    report = replay(tmp_path, [layout(with_steps(steps, 1))])
    assert bill(report) == (declined + 1100 * 3 + 50 * 15) / 1e6
    assert report.findings.baseline["requests"] == 1


@each_layout
def test_a_step_of_an_unknown_type_is_named(tmp_path, layout):
    usage = with_steps([step("message", 10, 1), step("oracle", 9000, 1)], 0)
    with pytest.raises(cachecast.InputError, match=r"log.jsonl:1: .*'oracle'"):
        replay(tmp_path, [layout(usage)])


@each_layout
@pytest.mark.parametrize(
    ("day", "category", "is_charged"),
    [
        ("05-01", "cyber", True),
        ("07-01", "bio", False),
        ("12-01", "cyber", False),
        ("12-01", "bio", True),
    ],
)
def test_a_refusal_before_any_output(tmp_path, layout, day, category, is_charged):
    usage = {"input_tokens": 1000, "output_tokens": 0}
    refused = layout(usage, stop_reason="refusal", stop_details={"category": category})
    answered = json.loads(json.dumps(layout(usage | {"input_tokens": 7})).replace('"m"', '"n"'))
    lines = [line | {"timestamp": f"2026-{day}T09:00:00Z"} for line in (refused, answered)]
    assert bill(replay(tmp_path, lines)) == (7 + 1000 * is_charged) * 3 / 1e6


def test_searches_are_in_the_bill_and_in_every_policy(tmp_path):
    def log(searches):
        tools = {"server_tool_use": {"web_search_requests": searches, "web_fetch_requests": 2}}
        return [as_row(anthropic_usage(call) | tools, timestamp=at(call.second)) for call in CALLS]

    without, report = replay(tmp_path, log(0)), replay(tmp_path, log(5))
    assert bill(report) == CLAUDE_BILL + 0.15
    for name, row in rows(report).items():
        for column in ("cost", "cost_without_cache", "cost_worst"):
            assert row[column] == pytest.approx(rows(without)[name][column] + 0.15)
        assert row["saving"] == pytest.approx(1 - row["cost"] / row["cost_without_cache"])
    optimized = cachecast.optimize(tmp_path / "log.jsonl").findings.baseline
    assert optimized["cost"] == pytest.approx(CLAUDE_BILL + 0.15)


def test_searches_without_a_price_are_in_the_answer(tmp_path):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 1}
    candidates = [{"groundingMetadata": {"webSearchQueries": ["a", "b"]}}]
    line = {"modelVersion": "gemini-2.5-pro", "usageMetadata": usage, "candidates": candidates}
    assert "Web searches (2) have no listed price" in replay(tmp_path, [line]).story.answer


@pytest.mark.parametrize(
    ("model", "counts", "output"),
    [
        ("grok-4.3", {"reasoning_tokens": 300, "total_tokens": 1400}, 400),
        ("grok-4.3", {"reasoning_tokens": 30, "total_tokens": 1130}, 130),
        ("grok-4.3", {"reasoning_tokens": 30, "total_tokens": 1100}, 100),
        ("gpt-5", {"reasoning_tokens": 30}, 100),
        ("gpt-5", {"reasoning_tokens": 300}, 400),
        (GEMINI, {"total_tokens": 1170}, 170),
    ],
)
def test_reasoning_is_output_once(tmp_path, model, counts, output):
    report = replay(
        tmp_path, [as_row({"prompt_tokens": 1000, "completion_tokens": 100} | counts, model)]
    )
    assert report.findings.baseline["output_tokens"] == output


def test_a_row_is_held_to_its_total(tmp_path):
    line = as_row({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1170}, "gpt-5")
    with pytest.raises(
        cachecast.InputError, match=r":1: usage.total_tokens is 1,170, but .* 1,100"
    ):
        replay(tmp_path, [line])
    assert bill(replay(tmp_path, [line], {"log.ignore": "usage.total_tokens"})) == 0.00225


@pytest.mark.parametrize(
    ("keys", "factor"),
    [
        ({"serviceTier": "flex"}, 0.5),
        ({"trafficType": "ON_DEMAND_FLEX"}, 0.5),
        ({"trafficType": "ON_DEMAND_PRIORITY"}, 1.8),
        ({"trafficType": "ON_DEMAND"}, 1),
    ],
)
def test_geminis_tiers(tmp_path, keys, factor):
    line = {"modelVersion": GEMINI, "usageMetadata": {"promptTokenCount": 10_000} | keys}
    assert bill(replay(tmp_path, [line])) == 0.005 * factor


def test_a_tier_without_a_price_is_in_the_answer(tmp_path):
    report = replay(tmp_path, [as_row(anthropic_usage(CALLS[0]) | {"service_tier": "turbo"})])
    assert "no price for the turbo tier" in report.story.answer


def test_a_host_in_a_column_sets_the_price(tmp_path):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0}
    assert bill(replay(tmp_path, [as_row(usage, "deepseek-v4-pro", provider="dashscope")])) == 0.24


def test_litellm_that_adds_reads_and_not_writes(tmp_path):
    lines = [
        as_row(
            {"prompt_tokens": call.uncached + call.read, "completion_tokens": call.output}
            | {"prompt_tokens_details": {"cached_tokens": call.read}}
            | {"cache_creation_input_tokens": call.written},
            timestamp=at(call.second),
        )
        for call in CALLS
    ]
    assert bill(replay(tmp_path, lines)) == CLAUDE_BILL


def anthropic_events(call):
    usage = anthropic_usage(call)
    return [
        {"type": "message_start", "message": message(call, usage | {"output_tokens": 1})},
        {"type": "ping"},
        {"type": "content_block_delta", "delta": {"text": "hello"}},
        {"type": "message_delta", "delta": {}, "usage": {"output_tokens": call.output}},
        {"type": "message_stop"},
    ]


def chat_chunks(call):
    chunk = completion(call, None) | {"object": "chat.completion.chunk", "model": CLAUDE}
    usage = openai_usage(call)
    usage["prompt_tokens_details"]["cache_write_tokens"] = call.written
    growing = {"prompt_tokens": call.prompt, "completion_tokens": 1}
    return [chunk, chunk | {"usage": growing}, chunk | {"usage": usage}]


@pytest.mark.parametrize("events", [anthropic_events, chat_chunks])
@pytest.mark.parametrize("line", ["{}\n", '{{"chunk": {}}}\n', "event: x\ndata: {}\n\n"])
def test_a_stream_is_one_request(tmp_path, events, line):
    path = tmp_path / "stream.log"
    path.write_text(
        "".join(line.format(json.dumps(each)) for call in CALLS for each in events(call))
    )
    report = cachecast.replay(path)
    assert bill(report) == CLAUDE_BILL and report.findings.baseline["requests"] == 3


@pytest.mark.parametrize("events", [anthropic_events, chat_chunks])
def test_a_list_of_events_is_one_request(tmp_path, events):
    report = replay(tmp_path, [{"name": "case", "chunks": events(call)} for call in CALLS])
    assert bill(report) == CLAUDE_BILL and report.findings.baseline["requests"] == 3


def test_geminis_chunks_repeat_its_usage(tmp_path):
    chunk = {"responseId": "r", "modelVersion": GEMINI, "candidates": [{}]}
    first = chunk | {"usageMetadata": {"promptTokenCount": 10_000}}
    usage = {
        "promptTokenCount": 10_000,
        "cachedContentTokenCount": 8000,
        "candidatesTokenCount": 10,
    }
    last = chunk | {"usageMetadata": usage, "candidates": [{"finishReason": "STOP"}]}
    assert bill(replay(tmp_path, [first, first, last])) == (2000 * 0.5 + 8000 * 0.05 + 30) / 1e6


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        (lambda call: claude_cost(call) * 1.009, None),
        (lambda call: claude_cost(call) + call.written * 2.25e-6, "if its writes were long ones"),
        (lambda call: claude_cost(call) * 1.2, "20.0% more. Its tokens do not explain that"),
        (lambda call: 0, "as it does under a subscription"),
    ],
)
def test_a_stated_cost_stands_beside_the_bill(tmp_path, stated, words):
    lines = [as_row(anthropic_usage(call), cost=stated(call)) for call in CALLS]
    report = replay(tmp_path, lines)
    assert bill(report) == CLAUDE_BILL
    assert report.findings.baseline["logged_cost"] == pytest.approx(sum(map(stated, CALLS)))
    assert words in report.story.answer if words else not report.findings.caveats


@pytest.mark.parametrize("model", [None, OPUS])
def test_an_unknown_model_is_counted_and_never_billed(tmp_path, model):
    lines = [as_row(anthropic_usage(call), timestamp=at(call.second)) for call in CALLS]
    lines.append(as_row({"input_tokens": 900, "output_tokens": 1}, "house-7"))
    report = replay(tmp_path, lines, model=model, by="model")
    row = report.findings.baseline
    assert bill(report) == CLAUDE_BILL and row["billed_uncached_tokens"] == 936
    assert (row["requests"], row["unbilled_requests" if model else "unpriced_requests"]) == (4, 1)
    without_it = replay(tmp_path, lines[:-1], model=model).findings.baseline["cost"]
    assert row["cost"] - without_it == pytest.approx((900 * 5 + 25) / 1e6 if model else 0)
    assert "here is no price for house-7" in report.story.answer
    assert ("the bill lacks 1 request" if model else "The bill is partial") in report.story.answer
    groups = report.results.filter(variant="baseline")
    assert (groups["requests"].sum(), groups["cost"].sum()) == (4, pytest.approx(row["cost"]))
    named = replay(tmp_path, lines, {"log.models": {"house-7": OPUS}})
    assert bill(named) == CLAUDE_BILL + (900 * 5 + 25) / 1e6


def test_a_name_that_is_no_name_is_not_shown(tmp_path):
    prompt = "Please summarise the attached contract, which is confidential"
    lines = [as_row(anthropic_usage(CALLS[0]), name) for name in (CLAUDE, prompt, "sk-ant-123")]
    said = replay(tmp_path, lines).to_json()
    assert "confidential" not in said and "sk-ant" not in said and "is not shown" in said


def test_streams_that_overlap_or_break_off(tmp_path):
    first, second = (anthropic_events(call) for call in CALLS[:2])
    report = replay(tmp_path, [*first[:2], *second[:2], *first[2:], *second[2:]])
    assert bill(report) == sum(map(claude_cost, CALLS[:2]))
    assert "output_tokens null or missing" in replay(tmp_path, first[:3]).story.answer


def test_a_copy_that_ends_before_the_steps_are_listed(tmp_path):
    steps = [
        step("message", 10, 4),
        step("advisor_message", 5000, 0, model=OPUS),
        step("message", 20, 6),
    ]
    write_lines(tmp_path / "a.jsonl", [as_claude_code(step("message", 10, 1))])
    write_lines(tmp_path / "b.jsonl", [as_claude_code(with_steps(steps, 0, 2))])
    assert bill(cachecast.replay(tmp_path)) == (30 * 3 + 10 * 15 + 5000 * 5) / 1e6


@pytest.mark.parametrize(
    ("columns", "cost"),
    [
        ({"tier": "batch"}, 1.5),
        ({"tier": "pro"}, 3),
        ({"actual_model": OPUS}, 5),
        ({"provider": "vertex", "region": "us-east5"}, 3.3),
        ({"provider": "anthropic.messages", "prompt_tokens": 0}, 3),
        ({"cache_creation_input_tokens": 10_000, "cache_ttl": "1h"}, 9),
        ({"cache_write_5m": 10_000, "cache_write_1h": 20_000, "cache_read_input_tokens": 0}, 18.75),
    ],
)
def test_a_tables_own_columns_set_the_price(tmp_path, columns, cost):
    line = {"time": at(5), "model": CLAUDE, "input_tokens": 10_000, "output_tokens": 0}
    assert bill(replay(tmp_path, [line | columns])) == cost / 100


def test_counts_in_a_list_are_in_the_answer(tmp_path):
    line = as_row(anthropic_usage(CALLS[0]), retries=[{"input_tokens": 900}])
    assert "'retries.input_tokens' in a list" in replay(tmp_path, [line]).story.answer


def test_a_test_of_dollars_fails_on_a_partial_bill(tmp_path):
    lines = [as_row(anthropic_usage(CALLS[0]), name) for name in (CLAUDE, "house-7")]
    assert replay(tmp_path, lines, {"expect": {"cost": "< 5"}}).failures
    assert not replay(
        tmp_path, lines, {"expect": {"cost": "< 5", "unpriced_requests": "< 2"}}
    ).failures


@pytest.mark.parametrize("key", ["sk-ant-api03-abc", "Summarise this confidential token memo"])
@pytest.mark.parametrize("nested", [{"input_tokens": 5}, 5])
def test_a_key_or_a_prompt_as_a_fields_name_is_not_shown(tmp_path, key, nested):
    for line in ({key: nested}, as_row(anthropic_usage(CALLS[0]) | {key: nested})):
        with pytest.raises(cachecast.InputError) as error:
            replay(tmp_path, [line])
        assert "sk-ant" not in str(error.value) and "confidential" not in str(error.value)
