"""Usage as gateways and tracing tools export it."""

import json

import polars as pl
import pytest
from support import USAGE, rows, write_lines

import cachecast

SECRET = "hunter2-private"
# Read and written. Each call also has 10 uncached tokens.
CALLS = [(0, 5000), (5000, 300), (5300, 300)]
BILL = (3, 10_300, 5600, 0, 30)
COST = (10_300 * 0.3 + 5600 * 3.75 + 30 * 3) / 1e6


def call(minute=0, **keys):
    return {"time": f"2026-12-01T09:0{minute}:00Z", "model": "claude-sonnet-4-6"} | keys


def replay(tmp_path, lines, ending="jsonl", changes=None):
    path = tmp_path / f"usage.{ending}"
    if ending == "jsonl":
        write_lines(path, lines)
    else:
        getattr(pl.DataFrame(lines), f"write_{ending}")(path)
    return cachecast.replay(path, changes)


def billed(report):
    row = rows(report)["baseline"]
    return row["requests"], *(row[f"billed_{name}"] for name in USAGE)


def cost(report):
    return pytest.approx(rows(report)["baseline"]["billed_cost"])


def anthropic(read, written, uncached=10):
    return {
        "input_tokens": uncached,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }


def litellm(pack=dict):
    lines = []
    for minute, (read, written) in enumerate(CALLS):
        whole = {"prompt_tokens": read + written + 10}
        usage = whole | {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        metadata = pack({"usage_object": usage, "note": SECRET})
        lines.append(
            call(minute, call_type="acompletion", cache_hit="False", metadata=metadata) | whole
        )
    return lines


@pytest.mark.parametrize("pack", [json.dumps, str])
@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_usage_written_as_text_in_a_cell(tmp_path, ending, pack):
    report = replay(tmp_path, litellm(pack), ending)
    assert (billed(report), cost(report)) == (BILL, COST)
    assert SECRET not in report.to_json()


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_all_counts_may_be_in_the_cell_but_a_reply_is_not_unpacked(tmp_path, ending):
    reply = json.dumps({"model": SECRET})
    lines = [call(usage=json.dumps(anthropic(0, 5000)), response=reply)]
    assert billed(replay(tmp_path, lines, ending)) == (1, 0, 5000, 0, 10)


@pytest.mark.parametrize(("ending", "line"), [("csv", 2), ("jsonl", 1)])
def test_a_cell_that_is_cut_off_is_refused(tmp_path, ending, line):
    with pytest.raises(cachecast.InputError, match=f":{line}: metadata is not valid") as error:
        replay(tmp_path, litellm(lambda value: json.dumps(value)[:-1]), ending)
    assert SECRET not in str(error.value)


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize("keys", [("ttl", "inputTokens"), ("inputTokens", "ttl")])
def test_bedrock_lifetimes_in_any_order(tmp_path, keys, ending):
    entries = [{"ttl": "1h", "inputTokens": 3000}, {"ttl": "5m", "inputTokens": 2000}]
    details = [{key: entry[key] for key in keys} for entry in entries]
    usage = {"inputTokens": 10, "cacheWriteInputTokens": 5000}
    lines = [call(usage=usage | {"cacheDetails": each}) for each in (details, details[::-1])]
    assert billed(replay(tmp_path, lines, ending)) == (2, 0, 4000, 6000, 20)


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize(("written", "uncached"), [(5000, 10), (0, 0)])
def test_compaction_is_billed(tmp_path, ending, written, uncached):
    usage = anthropic(0, written, uncached)
    steps = [anthropic(0, 55_000, 100) | {"type": "compaction"}, usage | {"type": "message"}]
    report = replay(tmp_path, [call(usage=usage | {"iterations": steps})], ending)
    assert billed(report) == (1, 0, 55_000 + written, 0, 100 + uncached)


@pytest.mark.parametrize(("place", "factor"), [("us", 1.1), ("global", 1)])
def test_inference_in_the_us_costs_more(tmp_path, place, factor):
    report = replay(tmp_path, [call(usage=anthropic(0, 5000) | {"inference_geo": place})])
    assert cost(report) == (5000 * 3.75 + 10 * 3) / 1e6 * factor


@pytest.mark.parametrize("with_raw_usage", [False, True])
def test_langchain_counts_cached_tokens_in_the_input(tmp_path, with_raw_usage):
    lines = []
    for minute, (read, written) in enumerate(CALLS):
        details = {"cache_read": read, "cache_creation": written}
        usage = {"input_tokens": read + written + 10, "input_token_details": details}
        raw = {"usage": anthropic(read, written)} if with_raw_usage else {}
        lines.append(call(minute, usage_metadata=usage, response_metadata=raw))
    assert billed(replay(tmp_path, lines)) == BILL


def test_an_input_that_may_hold_the_cached_tokens_gets_a_note(tmp_path):
    doubtful = [call(**anthropic(17_817, 0, 17_903)), call(1, **anthropic(0, 0))]
    for lines, changes, uncached, noted in [
        (doubtful, None, 17_913, True),
        (doubtful, {"log.cached": "included"}, 96, False),
        (doubtful, {"log.cached": "separate"}, 17_913, False),
        ([*doubtful, call(2, **anthropic(17_817, 0))], None, 17_923, False),
        (doubtful[1:], None, 10, False),
    ]:
        report = replay(tmp_path, lines, "csv", changes)
        has_note = any("large enough to hold them" in note for note in report.notes)
        assert (billed(report)[-1], has_note) == (uncached, noted)


def span(name, minute, read, written, uncached=10, operation="chat", parent=""):
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.usage.input_tokens": read + written + uncached,
        "gen_ai.usage.cache_read.input_tokens": read,
        "gen_ai.usage.cache_creation.input_tokens": written,
    }
    return call(minute, spanId=name, parentSpanId=parent, attributes=attributes)


@pytest.mark.parametrize(("operation", "parent"), [("invoke_agent", ""), ("chain", "top")])
def test_a_span_that_sums_others_is_skipped(tmp_path, operation, parent):
    lines = [span(f"s{i}", i, *tokens, parent=parent) for i, tokens in enumerate(CALLS)]
    report = replay(tmp_path, [*lines, span("top", 0, 10_300, 5600, 30, operation)])
    assert (billed(report), cost(report)) == (BILL, COST)
    assert "Skipped 1 span with the sum of other spans, at usage.jsonl:4" in report.to_json()


def test_a_call_that_starts_another_is_billed(tmp_path):
    lines = [span(f"s{i}", i, *tokens, parent=f"s{i - 1}") for i, tokens in enumerate(CALLS)]
    assert billed(replay(tmp_path, lines)) == BILL


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"cache_hit": "True"}, "1 row answered from a gateway's response cache"),
        ({"cache_hit": True}, "1 row answered from a gateway's response cache"),
        ({"call_type": "aembedding", "model": "voyage-3"}, "1 embedding row"),
        ({"call_type": None, "model": "text-embedding-3-small"}, "1 embedding row"),
    ],
)
def test_gateway_rows_that_are_not_requests_are_skipped(tmp_path, keys, note):
    other = litellm()[-1] | keys
    report = replay(tmp_path, [*litellm(), other])
    assert (billed(report), cost(report)) == (BILL, COST) and note in report.to_json()
    write_lines(tmp_path / "nothing_else.jsonl", [other])
    assert billed(cachecast.replay(tmp_path)) == BILL


def test_a_hit_in_the_prompt_cache_is_billed(tmp_path):
    lines = [call(i, cache_hit=i > 0, **anthropic(*tokens)) for i, tokens in enumerate(CALLS)]
    assert billed(replay(tmp_path, lines)) == BILL
