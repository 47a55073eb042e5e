"""Logs with usage: agents' sessions, rows of usage, and request bodies."""

import gzip
import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from helpers import USAGE, command, misses, rows, write_lines

import cachecast

SECRET = "hunter2-private"
START = datetime(2026, 12, 1, tzinfo=UTC)


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def billed(report):
    row = rows(report)["baseline"]
    assert [row[name] for name in USAGE] == [row[f"billed_{name}"] for name in USAGE]
    return row["requests"], *(row[f"billed_{name}"] for name in USAGE)


def session(name, calls, **common):
    """`calls` are (seconds, read, written). Each reply spans two rows, stamped late."""
    lines, parent = [{"type": "summary", "summary": SECRET}], None
    for index, (seconds, read, written) in enumerate(calls):
        ids = [f"{name}-{index}-{part}" for part in "uab"]
        user = {"type": "user", "timestamp": at(seconds), "message": {"content": SECRET}}
        usage = {
            "input_tokens": 3,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }
        replies = [
            {"type": "assistant", "timestamp": at(seconds + 20)}
            | {
                "message": {
                    "id": ids[1],
                    "model": "claude-sonnet-4-6",
                    "usage": usage | {"output_tokens": output},
                }
            }
            for output in (1, 50)
        ]
        for uuid, line in zip(ids, [user, *replies], strict=True):
            lines.append(
                line
                | {"uuid": uuid, "parentUuid": parent, "sessionId": "s", "cwd": SECRET}
                | common
            )
            parent = uuid
    return lines


# Warm on another session's head; a hit; expired; edited within the lifetime; a hit.
MAIN = [
    (0, 8000, 4000),
    (100, 12_000, 1000),
    (1000, 0, 14_000),
    (1100, 8000, 7000),
    (1200, 15_000, 500),
]
HELPER = [(30, 0, 5000), (60, 5000, 700)]


def test_another_lifetime_changes_only_what_it_would_change(tmp_path):
    report = cachecast.replay(write_lines(tmp_path / "s.jsonl", session("m", MAIN)))
    found = rows(report)
    assert billed(report) == (5, 43_000, 26_500, 0, 15)
    assert found["baseline"]["output_tokens"] == 250
    assert {cause for cause, _ in misses(found["baseline"])} == {"expired", "changed", "cold"}
    assert (found["1h"]["read_tokens"], found["1h"]["long_write_tokens"]) == (56_000, 13_500)
    assert found["1h head, 5m tail"]["read_tokens"] == 51_000
    assert found["no cache"]["cost"] == found["baseline"]["cost_without_cache"]
    assert rows(cachecast.replay(tmp_path, ttl="1h"))["baseline"]["cost"] == found["1h"]["cost"]
    assert rows(cachecast.optimize(tmp_path))["optimized"]["cost"] == min(
        r["cost"] for r in found.values()
    )


@pytest.mark.parametrize("layout", ["inline", "own file", "nested", "nested and own file"])
def test_subagents_in_every_layout(tmp_path, layout):
    main, helper = session("m", MAIN), session("h", HELPER, isSidechain=True)
    if "nested" in layout:
        inner = [
            {key: line[key] for key in ("type", "message", "timestamp", "uuid")}
            for line in helper[1:]
        ]
        wrapped = [
            {
                "type": "progress",
                "uuid": f"p{n}",
                "parentUuid": "m-0-b",
                "sessionId": "s",
                "data": {"agentId": "a", "message": line},
            }
            for n, line in enumerate(inner)
        ]
        main[4:4] = wrapped
    if "own file" in layout:
        (tmp_path / "subagents").mkdir()
        (tmp_path / "subagents/agent-a.meta.json").write_text('{"agentType": "explore"}')
        write_lines(tmp_path / "subagents/agent-a.jsonl", helper)
    main[4:4] = helper * (layout == "inline")
    write_lines(tmp_path / "s.jsonl", main)
    assert billed(cachecast.replay(tmp_path)) == (7, 48_000, 32_200, 0, 21)
    groups = cachecast.replay(tmp_path, by="workload").results.filter(variant="baseline")
    assert (
        groups["billed_read_tokens"].to_list() == groups["read_tokens"].to_list() == [43_000, 5000]
    )


def test_damage_is_counted_and_a_running_writer_is_no_error(tmp_path):
    lines = [json.dumps(line) for line in session("m", MAIN)]
    lines[4] = lines[4].replace(SECRET, "cut emoji \\ud83d")
    text = "\n".join([*lines[:2], "{broken", *lines[2:], '{"type": "assistant", "mess'])
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    write_lines(tmp_path / "resumed.jsonl", session("m", MAIN[:2]))
    report = cachecast.replay(tmp_path)
    assert billed(report)[0] == 5
    notes = " ".join(report.notes)
    assert (
        "a.jsonl.gz:3" in notes and "1 cut-off last line" in notes and "2 copied requests" in notes
    )


def test_blind_sees_no_read_counts(tmp_path):
    def predicted(calls):
        report = cachecast.replay(
            write_lines(tmp_path / "s.jsonl", session("m", calls)), blind=True
        )
        assert "prediction" in report.to_text()
        return rows(report)["baseline"]["cost"]

    assert predicted(MAIN) == predicted([(time, 0, read + written) for time, read, written in MAIN])


def test_calibration_learns_a_client_that_always_edits(tmp_path):
    for name in "ab":
        write_lines(
            tmp_path / f"{name}.jsonl",
            session(name, [(60 * n, 0, 90_000 + 1000 * n) for n in range(300)]),
        )

    def error(**options):
        row = rows(cachecast.replay(tmp_path / "a.jsonl", blind=True, **options))["baseline"]
        return abs(row["cost"] / row["billed_cost"] - 1)

    assert error() > 0.8 and error(calibrate=tmp_path / "b.jsonl") < 0.1


def test_nothing_from_inside_a_log_reaches_an_output(here):
    write_lines(here / "s.jsonl", session(SECRET, MAIN))
    options = ["--html", "r.html", "--save-requests", "r.csv", "--by", "source", "--format", "json"]
    outputs = [
        command("replay", "s.jsonl", *options),
        command("fit", "s.jsonl"),
        command("optimize", "s.jsonl"),
    ]
    assert [done.status for done in outputs] == [0, 0, 0]
    assert SECRET not in str(outputs) + (here / "r.html").read_text() + (here / "r.csv").read_text()


def codex(calls, *metas):
    lines = [{"type": "session_meta", "payload": meta} for meta in metas]
    lines.append({"type": "turn_context", "payload": {"model": "gpt-5.6-sol"}})
    lines, total = [line | {"timestamp": at(0)} for line in lines], 0
    for seconds, tokens, cached in calls:
        total += tokens
        info = {
            "last_token_usage": {"input_tokens": tokens, "cached_input_tokens": cached},
            "total_token_usage": {"input_tokens": total},
        }
        payloads = [
            ("response_item", {"type": "message", "role": "user"}),
            ("event_msg", {"type": "token_count", "info": None}),
        ]
        payloads += [("event_msg", {"type": "token_count", "info": info})] * 2
        lines += [
            {"timestamp": at(seconds), "type": kind, "payload": payload}
            for kind, payload in payloads
        ]
    return lines


def test_codex_counts_repeats_and_forks_once(tmp_path):
    calls = [(0, 9000, 0), (30, 10_000, 8960)]
    write_lines(tmp_path / "a.jsonl", codex(calls, {"id": "a"}))
    write_lines(
        tmp_path / "b.jsonl",
        codex([*calls, (50, 11_000, 9984)], {"id": "b", "forked_from_id": "a"}, {"id": "a"}),
    )
    assert billed(cachecast.replay(tmp_path)) == (3, 18_944, 0, 0, 11_056)
    forecast = rows(cachecast.replay(tmp_path, blind=True))["baseline"]
    assert forecast["write_tokens"] == 0 and forecast["cost_high"] > 1.02 * forecast["cost_low"]


# One request: 4000 read, 3000 written, 1000 long-written, 50 uncached and 20 of output.
SPLIT = {"ephemeral_5m_input_tokens": 3000, "ephemeral_1h_input_tokens": 1000}
DETAILS = {
    "cached_tokens": 4000,
    "cache_write_tokens": 4000,
    "cache_write_tokens_details": {"ttl_30m_tokens": 3000, "ttl_12h_tokens": 1000},
}
APART = {"cache_read_input_tokens": 4000, "cache_creation_input_tokens": 4000}
WITH_LONG, NO_LONG, READS = (4000, 3000, 1000, 50), (4000, 4000, 0, 50), (4000, 0, 0, 4050)
OTEL = {
    "request.model": "claude-sonnet-5",
    "usage.input_tokens": 8050,
    "usage.output_tokens": 20,
    "usage.cache_read.input_tokens": 4000,
    "usage.cache_creation.input_tokens": 4000,
}
CONVENTIONS = {
    "anthropic": (
        {
            "model": "claude-sonnet-5",
            "usage": APART | {"input_tokens": 50, "output_tokens": 20, "cache_creation": SPLIT},
        },
        WITH_LONG,
    ),
    "responses": (
        {
            "model": "gpt-5.6-sol",
            "max_output_tokens": 99,
            "usage": {"input_tokens": 8050, "output_tokens": 20, "input_tokens_details": DETAILS},
        },
        WITH_LONG,
    ),
    "chat": (
        {
            "model": "gpt-4o",
            "usage": {
                "prompt_tokens": 8050,
                "completion_tokens": 20,
                "prompt_tokens_details": {"cached_tokens": 4000},
            },
        },
        READS,
    ),
    "bedrock": (
        {
            "modelId": "us.anthropic.claude-sonnet-4-6",
            "usage": {
                "inputTokens": 50,
                "outputTokens": 20,
                "cacheReadInputTokens": 4000,
                "cacheWriteInputTokens": 4000,
                "cacheDetails": [
                    {"inputTokens": 3000, "ttl": "5m"},
                    {"inputTokens": 1000, "ttl": "1h"},
                ],
            },
        },
        WITH_LONG,
    ),
    "gemini": (
        {
            "modelVersion": "gemini-2.5-flash",
            "usageMetadata": {
                "promptTokenCount": 8050,
                "cachedContentTokenCount": 4000,
                "candidatesTokenCount": 5,
                "thoughtsTokenCount": 15,
            },
        },
        READS,
    ),
    "deepseek": (
        {
            "model": "deepseek-flash",
            "prompt_tokens": 8050,
            "prompt_cache_hit_tokens": 4000,
            "completion_tokens": 20,
        },
        READS,
    ),
    "litellm": (
        {
            "model": "anthropic/claude-sonnet-5",
            "prompt_tokens": 8050,
            "completion_tokens": 20,
            "metadata": {
                "usage_object": APART | {"prompt_tokens_details": {"cached_tokens": 4000}}
            },
        },
        NO_LONG,
    ),
    "otel": ({"attributes": {f"gen_ai.{key}": value for key, value in OTEL.items()}}, NO_LONG),
}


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
    assert (
        "u.csv:2: these column names do not say" in command("replay", "u.csv", "--set", columns).err
    )
    report = cachecast.replay("u.csv", [columns, "log.cached=included"], model="claude-sonnet-5")
    assert billed(report) == (3, 8000, 16_000, 0, 3000)
    assert rows(report)["1h"]["read_tokens"] == 16_000


def test_a_length_that_recurs_and_is_never_read_is_not_shared(tmp_path):
    usage = {"model": "claude-sonnet-5", "input_tokens": 0, "cache_creation_input_tokens": 5000}
    log = write_lines(tmp_path / "u.jsonl", [usage | {"time": time} for time in (0, 10, 900, 1800)])
    assert rows(cachecast.replay(log))["1h"]["read_tokens"] == 0


def test_each_request_is_billed_in_its_own_tier(tmp_path):
    usage = {"time": at(0), "model": "gpt-6.1-sol", "prompt_tokens": 1000}
    log = write_lines(tmp_path / "u.jsonl", [usage, usage | {"service_tier": "flex"}])
    assert cachecast.replay(log).results["billed_cost"][0] == pytest.approx(0.002 + 0.001)


def test_an_unknown_model_in_a_log_can_be_named(tmp_path):
    log = write_lines(tmp_path / "u.jsonl", [{"time": 0, "model": "prod", "prompt_tokens": 1000}])
    with pytest.raises(cachecast.InputError, match=r"(?s)u.jsonl:1: unknown model.*log.models"):
        cachecast.replay(log)
    assert cachecast.replay(log, {"log.models.prod": "gpt-4o"}).results["billed_cost"][0] == 0.0025


def body(system="You are terse. " * 600, question="Hi", tools=("a", "b"), **keys):
    marked = {"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}
    return {
        "model": "claude-sonnet-4-6",
        "messages": [{"role": "user", "content": question}],
        "system": [marked],
        "tools": [
            {"name": name, "description": name * 5000, "input_schema": {"x": 1, "y": 2}}
            for name in tools
        ],
    } | keys


def test_bodies_show_what_is_shared(tmp_path):
    bodies = [body(), body(question="Other"), body(tools="ba"), body(model="claude-sonnet-5")]
    found = rows(cachecast.replay(write_lines(tmp_path / "b.jsonl", bodies)))["baseline"]
    assert found["read_tokens"] * 3 == pytest.approx(found["write_tokens"], abs=3)
    assert ("changed", "block 1") in misses(found)


RULES = "Follow these rules. " * 500


@pytest.mark.parametrize(
    ("first", "second", "kind", "path", "loses"),
    [
        (body(), body(), "identical", None, False),
        (body(), body(question="Other"), "text", "messages[0].content", False),
        (
            body(f"Now: 2027-01-01T09:15:02Z. {RULES}"),
            body(f"Now: 2027-01-01T09:15:47Z. {RULES}"),
            "timestamp",
            "system[0].text",
            True,
        ),
        (
            body(f"{RULES} trace 8f3a9c1e77b2"),
            body(f"{RULES} trace 11d0e4b9a6f3"),
            "id",
            "system[0].text",
            True,
        ),
        (body(), body(tools="ba"), "tool order", "tools[0]", True),
        (body(), body(tools="abc"), "tool set", "tools[2]", True),
        (
            body(),
            json.loads(json.dumps(body()).replace('"x": 1, "y": 2', '"y": 2, "x": 1')),
            "key order",
            "tools[0].input_schema",
            True,
        ),
        (body(), body(tool_choice={"type": "any"}), "setting", "tool_choice", False),
        (body(), body(model="claude-opus-5"), "model", "model", True),
    ],
)
def test_diff(first, second, kind, path, loses):
    row = cachecast.diff(first, second).results.row(0, named=True)
    assert (row["kind"], row["path"], row["lost_tokens"] > 4000) == (kind, path, loses)
    assert row["breakpoints"][0]["status"] == ("lost" if loses else "survives")
    assert bool(row["advice"]) == loses and len(row["after"] or "") < 60


def test_diff_scales_tokens_from_usage(here):
    usage = {"input_tokens": 4, "cache_creation_input_tokens": 10_000}
    for name, day in [("a", 1), ("b", 2)]:
        (here / name).write_text(
            json.dumps({"request": body(f"Jan {day}, 2027. {RULES}"), "usage": usage}, indent=1)
        )
    row = json.loads(command("diff", "a", "b", "--format", "json").out)["results"][0]
    assert not row["estimated"] and row["cost"] == pytest.approx(10_000 * 3.45e-6, rel=0.002)
    assert "a timestamp" in command("diff", "a", "b").out


@pytest.mark.parametrize("cv", [1, 3])
def test_fit_recovers_the_scenario_behind_a_log(here, cv):
    prompt = [
        {"name": "s", "tokens": 8000, "cache": True},
        {"name": "q", "tokens": {"exponential": 500}, "per": "request"},
    ]
    source = {
        "model": "claude-sonnet-5",
        "traffic": {"kind": "bursty", "rate": "10/h", "cv": cv},
        "prompt": prompt,
    }
    cachecast.run(source, {"replications": 1}, save_requests="r.csv")
    assert (
        command(
            "fit",
            "r.csv",
            "--write",
            "fit.yaml",
            "--set",
            "log.columns.input=uncached_tokens",
            "--set",
            "log.cached=separate",
        ).status
        == 0
    )
    traffic = cachecast.load("fit.yaml").traffic
    assert traffic.rate * 3600 == pytest.approx(10, rel=0.1)
    assert (
        getattr(traffic, "cv", 1) == pytest.approx(cv, rel=0.1)
        and "KS" in (here / "fit.yaml").read_text()
    )
    fitted, log = cachecast.run("fit.yaml").results, pl.read_csv("r.csv")
    assert fitted["cost"][0] / fitted["requests"][0] == pytest.approx(log["cost"].mean(), rel=0.03)
