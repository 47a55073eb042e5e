"""Claude Code's session logs, with sub-agents inline, in files of their own, or nested."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cachecast.logs.agent_lines import agent_rows, usage_log
from cachecast.logs.reader import Reading
from cachecast.logs.usage import Request, UsageLog, anthropic_tokens, tier_of

_TOOL_RESULT = re.compile(rb'"type": ?"tool_result"|"tool_use_id"')
_BOUNDARIES = ("compact_boundary", "microcompact_boundary")


class Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: dict[str, Any] | None = None
    content: msgspec.Raw = msgspec.Raw()


class Progress(msgspec.Struct, gc=False, rename="camel"):
    message: "Row | str | None" = None
    agent_id: str | None = None


class Row(msgspec.Struct, gc=False, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | msgspec.UnsetType | None = msgspec.UNSET
    logical_parent_uuid: str | None = None
    timestamp: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    request_id: str | None = None
    is_sidechain: bool | None = None
    message: Message | str | None = None
    data: Progress | str | list[msgspec.Raw] | None = None
    tool_use: str | None = msgspec.field(default=None, name="parentToolUseID")


class _Position(NamedTuple):
    """What a row inherits from the rows that lead to it."""

    request: str | None = None
    thread: str | None = None
    time: str | None = None
    """An assistant row is stamped seconds after its request began, so this is the row before."""
    human: bool = False
    reset: bool = False


def recognises(row: dict[str, Any]) -> bool:
    in_session = "parentUuid" in row or ("sessionId" in row and "type" in row)
    return in_session or (row.get("type") == "assistant" and isinstance(row.get("message"), dict))


def read(path: Path, reading: Reading) -> UsageLog:
    requests: dict[str, Request] = {}
    # By a row's id, and by agent for the rows whose parent is not in the file.
    positions: dict[object, _Position] = {}
    for number, outer in agent_rows(path, Row, reading.skipped):
        row, agent = outer, outer.agent_id or bool(outer.is_sidechain)
        if isinstance(outer.data, Progress) and isinstance(outer.data.message, Row):
            positions[outer.uuid] = positions.get(outer.parent_uuid) or positions.get(
                (outer.session_id, agent), _Position()
            )
            row, agent = outer.data.message, outer.data.agent_id or outer.tool_use or True
        elif row.uuid is None and row.message is None:
            continue
        speaker, link = (outer.session_id, agent), row.parent_uuid or row.logical_parent_uuid
        begins = row.parent_uuid is None and link is None and row.subtype not in _BOUNDARIES
        at = (
            _Position()
            if begins
            else (link and positions.get(link)) or positions.get(speaker, _Position())
        )

        message = row.message if isinstance(row.message, Message) else None
        if row.subtype in _BOUNDARIES:
            at = at._replace(reset=True)
        elif row.type == "user" and message:
            human = at.human or not _TOOL_RESULT.search(message.content)
            at = _Position(
                at.request, at.thread, row.timestamp or outer.timestamp or at.time, human, at.reset
            )
        elif (
            row.type == "assistant" and message and message.usage and message.model != "<synthetic>"
        ):
            key = message.id or row.request_id or row.uuid or f"{path}:{number}"
            tokens, time = anthropic_tokens(message.usage), row.timestamp or outer.timestamp
            if tokens is None or time is None:
                reading.skipped.add("row(s) without a time or with unreadable usage", path, number)
            elif known := requests.get(key):
                # A message spans several rows. They repeat its usage, while its output grows.
                if tokens[-1] > known.output:
                    requests[key] = known._replace(output=tokens[-1])
                at = _Position(key, known.thread, time)
            elif sum(tokens[:-1]):
                requests[key] = Request(
                    number, key, at.request, at.thread or key, at.time or time, time, message.model,
                    tier_of(message.usage), at.human, at.reset, bool(agent), *tokens,
                )  # fmt: skip
                at = _Position(key, at.thread or key, time)
        elif row.type == "assistant" and message and message.usage:
            reading.skipped.add("synthetic message(s), which no model wrote", path, number)
        positions[row.uuid] = positions[speaker] = at
    return usage_log(path, list(requests.values()), reading.spelling)
