"""Rows of usage in each provider's convention and each kind of file."""

import json

import polars as pl
import pytest
from support import command, rows, write_lines
from support.logs import CONVENTIONS, ISO, NO_LONG, OTEL, at, billed
from support.sessions import used

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")


@pytest.mark.parametrize("ending", ["jsonl", "json", "parquet", "csv"])
@pytest.mark.parametrize("source", CONVENTIONS)
def test_cached_tokens_count_once(tmp_path, source, ending):
    row, expected = CONVENTIONS[source]
    row, path = row | {"timestamp": at(0)}, tmp_path / f"usage.{ending}"
    if ending == "parquet":
        pl.from_dicts([row]).write_parquet(path)
    elif ending == "csv":
        flat = pl.json_normalize([row]).row(0, named=True)
        pl.from_dicts(
            [{k: json.dumps(v) if isinstance(v, list) else v for k, v in flat.items()}]
        ).write_csv(path)
    else:
        path.write_text(json.dumps([row], indent=2) if ending == "json" else json.dumps(row))
    report = cachecast.replay(path)
    assert billed(report) == (1, *expected) and report.results["output_tokens"][0] == 20


def test_spans_as_a_collector_exports_them(tmp_path):
    pairs = [{"key": f"gen_ai.{k}", "value": {"stringValue": str(v)}} for k, v in OTEL.items()]
    spans = [
        {"startTimeUnixNano": str(1796083200 * 10**9), "attributes": own} for own in (pairs, [])
    ]
    log = write_lines(
        tmp_path / "spans.jsonl", [{"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}]
    )
    assert billed(cachecast.replay(log)) == (1, *NO_LONG)


def test_other_columns_are_mapped_and_never_guessed(here):
    (here / "u.csv").write_text(
        "sent,prompt,hits,made\n0,9000,0,8000\n10,9000,8000,0\n900,9000,0,8000\n"
    )
    columns = "log.columns={time: sent, input: prompt, read: hits, write: made}"
    assert "log.columns.input" in command("replay", "u.csv").err
    assert "u.csv:2: its field names do not say" in command("replay", "u.csv", "--set", columns).err
    report = cachecast.replay("u.csv", [columns, "log.cached=included"], model="claude-sonnet-5")
    assert billed(report) == (3, 8000, 16_000, 0, 3000)
    assert rows(report)["1h"]["read_tokens"] == 16_000


def test_each_request_is_billed_in_its_own_tier(tmp_path):
    usage = {"time": at(0), "model": "gpt-6.1-sol", "prompt_tokens": 1000}
    log = write_lines(tmp_path / "u.jsonl", [usage, usage | {"service_tier": "flex"}])
    assert cachecast.replay(log).results["billed_cost"][0] == pytest.approx(0.002 + 0.001)


def test_an_unknown_model_in_a_log_can_be_named(tmp_path):
    log = write_lines(tmp_path / "u.jsonl", [{"time": 0, "model": "prod", "prompt_tokens": 1000}])
    with pytest.raises(cachecast.InputError, match=r"(?s)u.jsonl:1: unknown model.*log.models"):
        cachecast.replay(log)
    assert cachecast.replay(log, {"log.models.prod": "gpt-4o"}).results["billed_cost"][0] == 0.0025


def test_a_row_with_a_gap_for_its_input_is_not_dropped(here):
    top = f"time,model,prompt_tokens,completion_tokens\n{ISO[0]},gpt-4o,13000,1\n{ISO[1]},gpt-4o,"
    (here / "u.csv").write_text(top + "n/a,50")
    with pytest.raises(cachecast.InputError, match=r"u.csv:3: .* none for the input"):
        cachecast.replay("u.csv")
    (here / "u.csv").write_text(top + "0,50")
    assert cachecast.replay("u.csv").results["output_tokens"][0] == 51


@pytest.mark.parametrize(
    ("reads", "is_doubted"),
    [([300_000, 301_000, 302_000, 303_000], False), ([300_000, 450_000, 280_000, 610_000], True)],
    ids=["a long session", "totals"],
)
def test_long_rows_may_be_totals_unless_they_read_each_other(tmp_path, reads, is_doubted):
    lines = [used(20 * call, read, 1000) for call, read in enumerate(reads)]
    answer = cachecast.replay(write_lines(tmp_path / "a.jsonl", lines), jobs=1).story.answer
    assert ("one very long prompt" in answer) == is_doubted
