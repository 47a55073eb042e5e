"""Logs of request bodies, as gateways write them. Sonnet 4.6 costs $3 a million tokens in,
$3.75 written, $0.30 read and $15 out."""

import pytest
from support import rows, saved, usage, write_lines
from support.bodies import MODEL, at, body, chained

import cachecast

# One write of 5,000 tokens and two reads, each with 10 more in and 100 out.
BILL = (5000 * 3.75 + 10_000 * 0.3 + 30 * 3 + 300 * 15) / 1e6


def used(turn, **more):
    cached = "cache_read_input_tokens" if turn else "cache_creation_input_tokens"
    return {"input_tokens": 10, cached: 5000, "output_tokens": 100} | more


def plain(turn, **more):
    response = {"id": f"msg_{turn}", "usage": used(turn, **more)}
    return {"timestamp": at(turn), "request": body(f"q{turn}"), "response": response}


def bedrock(turn):
    counts = {"inputTokenCount": 10, f"cache{'Read' if turn else 'Write'}InputTokenCount": 5000}
    return {
        "timestamp": at(turn),
        "modelId": MODEL,
        "input": counts | {"inputBodyJson": body(f"q{turn}")},
        "output": {"outputTokenCount": 100},
    }


def litellm(turn):
    totals = {"prompt_tokens": 5010, "completion_tokens": 100}
    metadata = {"usage_object": used(turn) | totals}
    return body(f"q{turn}") | totals | {"startTime": at(turn), "metadata": metadata}


def unstored(turn):
    return litellm(turn) | {"system": None, "messages": []}


def nested(turn):
    return {
        "request": {"timestamp": at(turn), "body": body(f"q{turn}")},
        "response": {"timestamp": at(turn * 20), "body": {"usage": used(turn)}},
    }


def ended(turn):
    times = {"end_time": at(turn * 20), "start_time": at(turn)}
    return times | {"request": body(f"q{turn}"), "usage": used(turn)}


def replay(folder, *files):
    report = cachecast.replay(
        [write_lines(folder / f"{number}.jsonl", lines) for number, lines in enumerate(files)]
    )
    return rows(report)["baseline"], report.to_json()


def assert_costs(row, dollars):
    assert (row["billed_cost"], row["cost"]) == pytest.approx((dollars, dollars))


@pytest.mark.parametrize("shape", [plain, bedrock, litellm, unstored, nested, ended])
def test_usage_and_start_are_found_around_the_body(tmp_path, shape):
    row, report = replay(tmp_path, map(shape, range(3)))
    assert_costs(row, BILL)
    assert "has no times" not in report


def test_a_streamed_bedrock_reply_shows_its_long_writes(tmp_path):
    start = {"message": {"usage": {"cache_creation": {"ephemeral_1h_input_tokens": 5000}}}}
    line = bedrock(0) | {"output": {"outputTokenCount": 100, "outputBodyJson": [start]}}
    assert replay(tmp_path, [line])[0]["billed_cost"] == pytest.approx(0.03 + 0.00003 + 0.0015)


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ({"status": 529}, "failed"),
        ({"response": {"error": {"type": "overloaded_error"}}}, "failed"),
        ({"errorCode": "ThrottlingException"}, "failed"),
        ({"request": {"model": MODEL, "messages": []}}, "empty"),
    ],
)
def test_requests_that_cost_nothing_are_skipped(tmp_path, extra, reason):
    unpaid = {"timestamp": at(0), "request": body("other")} | extra
    row, report = replay(tmp_path, [unpaid, *map(plain, range(3))])
    assert_costs(row, BILL)
    assert f"Skipped 1 {reason} request" in report


def test_a_log_of_failures_says_so(tmp_path):
    with pytest.raises(cachecast.InputError, match=r"holds no requests. Skipped 1 failed"):
        replay(tmp_path, [{"request": body(), "status": 500}])


def test_a_request_whose_body_was_not_logged_is_still_billed(tmp_path):
    lines = [bedrock(turn) for turn in range(3)]
    del lines[2]["input"]["inputBodyJson"]
    row, report = replay(tmp_path, lines)
    assert row["billed_cost"] == pytest.approx(BILL)
    assert "usage but no body" in report


def test_a_breakpoint_that_a_gateway_added_is_assumed(tmp_path):
    row, report = replay(tmp_path, [litellm(turn) | body() | {"system": "x"} for turn in range(3)])
    assert_costs(row, BILL)
    assert "no breakpoint, for which one is assumed" in report


def test_copies_count_once(tmp_path):
    lines = [plain(turn) for turn in range(3)]
    row, report = replay(tmp_path, lines + lines[:1], lines)
    assert_costs(row, BILL)
    assert "Skipped 4 copied requests" in report


def test_a_stored_prompt_does_not_make_requests_copies(tmp_path):
    request = {"model": "gpt-5.1", "prompt": {"id": "pmpt_1"}, "input": "q"}
    assert replay(tmp_path, [request, request])[0]["requests"] == 2


def test_a_batch_costs_half(tmp_path):
    row, _ = replay(tmp_path, [plain(turn, service_tier="batch") for turn in range(3)])
    assert row["billed_cost"] == pytest.approx(BILL / 2)


def test_a_previous_response_brings_its_prompt(tmp_path):
    lines = [chained(0), chained(1), chained(2), chained(3, instructions="New rules.")]
    records = saved(cachecast.replay, write_lines(tmp_path / "c.jsonl", lines), {"replications": 1})
    # 5,000 and 5,512 tokens, rounded down to 128.
    assert [read for read, *_ in usage(records)] == [0, 4992, 5504, 0]
    assert "not earlier in the file" in replay(tmp_path, lines[1:])[1]
