"""Codex's session logs."""

from pathlib import Path
from typing import Any

import msgspec

from cachecast.logs.agent_lines import agent_rows, usage_log
from cachecast.logs.reader import Reading
from cachecast.logs.usage import Request, UsageLog, counts

_KINDS = ("session_meta", "turn_context", "event_msg", "response_item")


class Usage(msgspec.Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class Info(msgspec.Struct, gc=False):
    last_token_usage: Usage | None = None
    total_token_usage: Usage | None = None


class Payload(msgspec.Struct, gc=False):
    type: str | None = None
    role: str | None = None
    id: str | None = None
    forked_from_id: str | None = None
    source: Any = None
    model: str | None = None
    info: Info | None = None


class Row(msgspec.Struct, gc=False):
    timestamp: str
    type: str
    payload: Payload


def recognises(row: dict[str, Any]) -> bool:
    return row.get("type") in _KINDS and "payload" in row


def _is_reply(item: Payload) -> bool:
    return item.role == "assistant" or (item.type or "").endswith(("reasoning", "_call"))


def read(path: Path, reading: Reading) -> UsageLog:
    requests: list[Request] = []
    session = origin = model = totals = ready = started = replied = None
    human = asked = reset = subagent = False
    for number, row in agent_rows(path, Row, reading.skipped):
        item = row.payload
        if row.type == "session_meta":
            subagent = subagent if session else "subagent" in str(item.source)
            session, origin = session or item.id, item.forked_from_id or item.id
        elif row.type == "turn_context":
            model = item.model or model
        elif row.type == "compacted":
            reset = True
        elif row.type == "response_item" and not _is_reply(item):
            ready, asked = row.timestamp, asked or item.role == "user"
        elif row.type == "response_item" and replied is None:
            # The log has no request start. It is when the last input before the reply was there.
            started, replied, human, asked = ready, row.timestamp, asked, False
        elif item.type == "token_count" and item.info and (usage := item.info.last_token_usage):
            repeated, totals = (
                item.info.total_token_usage == (totals or False),
                item.info.total_token_usage,
            )
            if repeated or not usage.input_tokens:
                continue
            read, write = usage.cached_input_tokens, usage.cache_write_input_tokens
            tokens = [read, write, 0, usage.input_tokens - read - write, usage.output_tokens]
            if counts(tokens) is None:
                reading.skipped.add("row(s) without a time or with unreadable usage", path, number)
                continue
            # A fork copies its origin's events, running totals and all.
            key = f"{origin} {totals} {usage}" if totals else f"{path}:{number}"
            requests.append(
                Request(
                    number, key, requests[-1].id if requests else None, session or str(path),
                    started or ready or row.timestamp, replied or row.timestamp, model, None,
                    human if replied else asked, reset, subagent, *tokens,
                )
            )  # fmt: skip
            ready, started, replied, reset = row.timestamp, None, None, False
            asked = asked and requests[-1].replied != row.timestamp
    return usage_log(path, requests, reading.spelling)
