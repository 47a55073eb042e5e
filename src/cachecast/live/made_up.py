"""Makes up the reply to a request that no script answers."""

import hashlib
import re
from collections import Counter
from typing import Any

from cachecast.live.backend import DeclinedError, Json
from cachecast.live.json_text import as_object, as_text, encode
from cachecast.live.replies import Reply, Tool, ToolCall, Wanted
from cachecast.live.scalars import NoValueError
from cachecast.live.schemas import value_for

_STAMP_DIGITS = 15
_OUTPUT_TOOL = re.compile(r"final_?(result|answer)", re.IGNORECASE)
"""Agent frameworks take their result from such a tool, and may not accept a text in its place."""
_CLOSING_TOOL = re.compile(
    r"(finish|done|submit|answer|respond|response|terminate|attempt_completion)(_task|_answer)?",
    re.IGNORECASE,
)


class Stamps:
    """Gives each request digits of its own, which are the same on every run.

    Replies go back into later prompts, where equal ones would make hits that real ones do not.
    """

    def __init__(self) -> None:
        self._times_seen: Counter[bytes] = Counter()

    def next_for(self, model: str, body: bytes) -> str:
        """Returns the digits for this sending of the body."""
        digest = hashlib.sha256(body)
        digest.update(model.encode())
        key = digest.digest()
        self._times_seen[key] += 1
        digest.update(b"%d" % self._times_seen[key])
        return _digits(digest.digest())


def made_up_replies(wanted: Wanted, stamp: str, filler: str) -> list[Reply]:
    """Returns as many different replies as are wanted, each of the kind that is wanted."""
    replies = []
    for _ in range(wanted.alternatives):
        replies.append(_reply(wanted, stamp, filler))
        stamp = _digits(hashlib.sha256(stamp.encode()).digest())
    return replies


def _digits(digest: bytes) -> str:
    return str(int.from_bytes(digest) % 10**_STAMP_DIGITS).zfill(_STAMP_DIGITS)


def _reply(wanted: Wanted, stamp: str, filler: str) -> Reply:
    if tool := _tool_to_call(wanted):
        return Reply(tool_calls=[ToolCall(tool.name, _arguments(tool, stamp))])
    if wanted.schema is None:
        return Reply(f"Simulated reply {stamp}.{filler}")
    value = _fitting(wanted.schema, stamp)
    if wanted.is_unquoted:
        return Reply(as_text(value))
    return Reply(encode(value).decode())


def _tool_to_call(wanted: Wanted) -> Tool | None:
    """Returns the tool that is most likely to end an agent's loop, or None if a text will."""
    unused = [tool for tool in wanted.tools if tool.name not in wanted.called]
    if not wanted.must_call:
        if wanted.schema is not None:
            return None
        return next((tool for tool in unused if _OUTPUT_TOOL.match(tool.name)), None)
    likeliest_first = [
        *(tool for tool in wanted.tools if _OUTPUT_TOOL.match(tool.name)),
        *(tool for tool in unused if _CLOSING_TOOL.fullmatch(tool.name)),
        # Frameworks put the tool for the result after the user's own.
        *reversed(unused),
        *reversed(wanted.tools),
    ]
    return next(iter(likeliest_first), None)


def _arguments(tool: Tool, stamp: str) -> Json | str:
    if tool.schema is None:
        return f"Simulated input {stamp}."
    return as_object(_fitting({"type": "object", **tool.schema}, stamp))


def _fitting(schema: Json, stamp: str) -> Any:
    try:
        return value_for(schema, stamp)
    except NoValueError:
        raise DeclinedError(
            400,
            "cachecast found no value that fits this request's schema, which may be malformed, "
            "contradictory or very large. Script the reply, as docs/measure.md describes.",
            "a schema for which no reply could be made up",
        ) from None
