"""Usage as gateways and tracing tools export it, and what `diff` counts as lost."""

import json

import polars as pl
import pytest
from helpers import USAGE, rows, write_lines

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
