"""A row of a log means the same with its request body as without."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import USAGE, rows, write_lines
from support.agreement import new_folder
from support.logs import CONVENTIONS, START, at

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

one_of = st.sampled_from

BILL = [f"billed_{name}" for name in (*USAGE, "effective_input_tokens", "input_cost", "cost")]
SPELLINGS = {name: fields for name, (fields, _) in CONVENTIONS.items()} | {
    "langchain": {
        "model": "claude-sonnet-5",
        "usage_metadata": {
            "input_tokens": 8050,
            "output_tokens": 20,
            "input_token_details": {"cache_read": 4000, "cache_creation": 4000},
        },
    },
    "compaction": {
        "model": "claude-sonnet-4-6",
        "usage": {
            "input_tokens": 2000,
            "output_tokens": 20,
            "iterations": [{"type": "compaction", "input_tokens": 9000, "output_tokens": 500}],
        },
    },
}
TIERS = [
    {},
    {"service_tier": "batch"},
    {"service_tier": "priority"},
    {"service_tier": "flex"},
    {"inference_geo": "us"},
]
CLOCKS = {
    "timestamp": at,
    "startTime": at,
    "time": lambda seconds: seconds,
    "created": lambda seconds: int(START.timestamp()) + seconds,
}
NOT_REQUESTS = [
    {"model": "gpt-4o", "status": 529},
    {"model": "gpt-4o", "error": {"message": "Overloaded"}},
    {"model": "text-embedding-3-small", "usage": {"prompt_tokens": 8}},
    SPELLINGS["chat"] | {"call_type": "acompletion", "cache_hit": True},
    SPELLINGS["otel"] | {"gen_ai.operation.name": "invoke_agent"},
]
WRAPPINGS = {
    "bare": lambda body: body,
    "request": lambda body: {"request": body},
    "body": lambda body: {"body": body},
    "bedrock": lambda body: {"input": {"inputBodyJson": body}},
}

# A body's own fields, some of which are named much like those of usage.
SCHEMA = {"properties": {"model": {}, "error": {"type": "string"}, "input_tokens": {"default": 5}}}
OWN_FIELDS = [
    {},
    {"max_tokens": 100, "thinking": {"type": "enabled", "budget_tokens": 2000}},
    {"max_output_tokens": 100, "max_completion_tokens": 100},
    {"tools": [{"name": "count", "input_schema": SCHEMA}]},
    {"response_format": {"type": "json_schema", "json_schema": SCHEMA}},
    {"prompt": {"id": "stored prompt"}, "prompt_cache_key": "tenant", "user": "someone"},
    {"cache_control": {"type": "ephemeral"}, "stream_options": {"include_usage": True}},
]


@st.composite
def logs(draw):
    """Draw rows in any order, with some that are no requests and some that are there twice."""
    requests = st.builds(dict.__or__, one_of(list(SPELLINGS.values())), one_of(TIERS))
    found = draw(st.lists(requests, min_size=1, max_size=4))
    found += draw(st.lists(one_of(NOT_REQUESTS), max_size=2))
    clock = draw(one_of(list(CLOCKS)))
    # These reach DeepSeek's peak hours, and another month's prices.
    times = one_of([0, 10, 400, 7200, 50_000, 3_000_000])
    found = [
        row | {"id": f"request-{number}", clock: CLOCKS[clock](draw(times))}
        for number, row in enumerate(found)
    ]
    return draw(st.permutations(found + draw(st.lists(one_of(found), max_size=2))))


def with_body(row, wrapping, own_fields):
    messages = [
        {"role": "system", "content": "Be brief. " * 500},
        {"role": "user", "content": f"The question of {row['id']}"},
    ]
    return row | WRAPPINGS[wrapping](own_fields | {"messages": messages})


def meaning(log):
    with new_folder() as folder:
        path, saved = write_lines(folder / "log.jsonl", log), folder / "requests.csv"
        report = cachecast.replay(path, {"replications": 1}, save_requests=saved, jobs=1)
        served = list(csv.DictReader(saved.read_text().splitlines()))
    row = rows(report)["baseline"]
    return {
        "bill": {name: row[name] for name in (*BILL, "cost_without_cache")},
        "requests": [(each["time"], each["model"], each["output_tokens"]) for each in served],
        "skipped": [note for note in report.notes if note.startswith("Skipped")],
    }


@settings(max_examples=30)
@given(logs(), one_of(list(WRAPPINGS)), one_of(OWN_FIELDS))
def test_bodies_change_no_bill_model_tier_time_or_skipped_row(log, wrapping, own_fields):
    assert meaning([with_body(row, wrapping, own_fields) for row in log]) == meaning(log)


@settings(max_examples=15)
@given(logs(), one_of(list(WRAPPINGS)), one_of(OWN_FIELDS), st.data())
def test_nor_do_bodies_in_only_some_rows(log, wrapping, own_fields, data):
    ids = data.draw(st.sets(one_of([row["id"] for row in log]), min_size=1))
    mixed = [with_body(row, wrapping, own_fields) if row["id"] in ids else row for row in log]
    assert meaning(mixed) == meaning(log)
