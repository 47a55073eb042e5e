"""Small logs in each format, as their tools write them."""

from datetime import UTC, datetime, timedelta

from support import USAGE, rows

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


# Three arrivals, 400.5 and 100 seconds apart.
ISO = ["2027-01-13T23:55:00", "2027-01-14T00:01:40.5", "2027-01-14T00:03:20.5"]
