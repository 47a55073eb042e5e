"""A request body of the Anthropic, OpenAI or Bedrock Converse API, in the order that is cached."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from cachecast.cache import records as r
from cachecast.core.errors import InputError
from cachecast.logs.attachments import detached
from cachecast.logs.envelope import Envelope, request_in
from cachecast.providers.rules import Marker, marker

CHARACTERS_PER_TOKEN = 4
PREVIOUS = "previous_response_id"
_MARKERS = ("cache_control", "prompt_cache_breakpoint")
_ROLES = {
    "system": r.SYSTEM,
    "developer": r.SYSTEM,
    "assistant": r.ASSISTANT,
    "tool": r.TOOL_RESULT,
}
_TOOL_ROLES = {
    **dict.fromkeys(["tool_use", "toolUse", "function_call", "custom_tool_call"], r.TOOL_USE),
    **dict.fromkeys(["tool_result", "toolResult", "function_call_output"], r.TOOL_RESULT),
}
# Settings that are part of the prefix: ahead of everything, of the system text, of the messages.
_SETTINGS = {
    "tools": [
        "prompt_cache_key",
        "parallel_tool_calls",
        "response_format",
        "text",
        "reasoning",
        "reasoning_effort",
    ],
    "system": ["speed"],
    "messages": [
        "tool_choice",
        "thinking",
        "output_config",
        "toolConfig.toolChoice",
        "additionalModelRequestFields.thinking",
        "additionalModelRequestFields.reasoning_config",
        "additionalModelRequestFields.output_config",
    ],
}


class Block(NamedTuple):
    path: str
    speaker: str
    content: Any
    """Text, or the block without its marker."""
    role: int = r.USER
    marker: Marker = False
    ends_message: bool = True
    is_setting: bool = False
    attached: float = 0
    """The tokens of its images and files."""

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return json.dumps(self.content, ensure_ascii=False, separators=(",", ":"))

    def weight(self, text: str) -> float:
        """Tokens, roughly."""
        if self.is_setting:
            return 0
        return len(text) / CHARACTERS_PER_TOKEN + 2 * self.ends_message + self.attached


@dataclass(frozen=True)
class Body:
    model: str | None
    blocks: list[Block]
    auto: Marker | None
    """The provider's own breakpoint; None leaves it to the model's default."""
    usage: list[int] | None
    """Read, written, long-written, uncached and output tokens."""
    head: int
    """How many blocks come before the conversation."""


def read_body(row: dict[str, Any]) -> Body:
    body = body_in(row, Envelope(row).usage())
    if all(block.is_setting for block in body.blocks):
        raise InputError("this request has no content")
    return body


def body_in(row: dict[str, Any], usage: list[int] | None) -> Body:
    request = request_in(row)
    if request is None:
        raise InputError("this is not a request body: it has no `messages` or `input`")
    try:
        options = request.get("prompt_cache_options") or {}
        auto = _marker(request.get("cache_control"), True) if "cache_control" in request else None
        default = marker(options.get("ttl") or True)
        if options:
            auto = options.get("mode") != "explicit" and default
        model = (
            row.get("model") or row.get("modelId") or request.get("model") or request.get("modelId")
        )
        head = _folded(_head(request, default))
        blocks = _folded(chain(head, _conversation(request, default)))
        return Body(model if isinstance(model, str) else None, blocks, auto, usage, len(head))
    except (AttributeError, KeyError, TypeError, RecursionError):
        raise InputError(
            "this is not shaped like an Anthropic, OpenAI or Bedrock request"
        ) from None


def _marker(control: Any, default: Marker) -> Marker:
    return control is not None and (marker(control["ttl"]) if control.get("ttl") else default)


def _folded(blocks: Iterator[Block]) -> list[Block]:
    """Bedrock's cache point is a block of its own, which marks the one before it."""
    folded: list[Block] = []
    for block in blocks:
        if not (isinstance(block.content, dict) and "cachePoint" in block.content):
            folded.append(block)
        elif folded:
            mark = _marker(block.content["cachePoint"], True)
            folded[-1] = folded[-1]._replace(marker=mark, ends_message=block.ends_message)
    return folded


def _settings(request: dict[str, Any], level: str) -> Iterator[Block]:
    for path in _SETTINGS[level]:
        outer, _, key = path.rpartition(".")
        value = (request.get(outer) or {} if outer else request).get(key)
        yield Block(path, path, value, r.TOOLS, ends_message=False, is_setting=True)


def _parts(path: str, speaker: str, content: Any, role: int, default: Marker) -> Iterator[Block]:
    if not isinstance(content, list):
        yield from [Block(path, speaker, content, role)] if content else []
        return
    for index, part in enumerate(content):
        yield _block(f"{path}[{index}]", speaker, part, role, default, index + 1 == len(content))


def _head(request: dict[str, Any], default: Marker) -> Iterator[Block]:
    yield from _settings(request, "tools")
    yield from _parts("tools", "tools", request.get("tools"), r.TOOLS, default)
    tools = (request.get("toolConfig") or {}).get("tools")
    yield from _parts("toolConfig.tools", "tools", tools, r.TOOLS, default)
    yield from _settings(request, "system")
    for key in ("system", "instructions"):
        yield from _parts(key, "system", request.get(key), r.SYSTEM, default)


def _conversation(request: dict[str, Any], default: Marker) -> Iterator[Block]:
    key = "messages" if "messages" in request else "input"
    messages = (
        request[key]
        if isinstance(request[key], list)
        else [{"role": "user", "content": request[key]}]
    )
    opening = not request.get(PREVIOUS)
    if not opening:  # the id stands for the turns that the provider has kept
        yield from _settings(request, "messages")
        yield Block(PREVIOUS, "assistant", str(request[PREVIOUS]), r.ASSISTANT)
    for index, message in enumerate(messages):
        path, speaker = f"{key}[{index}]", str(message.get("role", ""))
        role = _ROLES.get(speaker, r.USER if speaker else r.ASSISTANT)
        if opening and role != r.SYSTEM:
            opening = False
            yield from _settings(request, "messages")
        if "content" not in message and not message.get("tool_calls"):
            yield _block(path, speaker, message, role, default, True)
        own = list(_parts(f"{path}.content", speaker, message.get("content"), role, default))
        own += _parts(f"{path}.tool_calls", speaker, message.get("tool_calls"), r.TOOL_USE, default)
        if own and message.get("cache_control"):
            own[-1] = own[-1]._replace(marker=_marker(message["cache_control"], default))
        yield from own


def _block(path: str, speaker: str, part: Any, role: int, default: Marker, last: bool) -> Block:
    if not isinstance(part, dict):
        return Block(path, speaker, part, role, ends_message=last)
    mark = _marker(part.get(_MARKERS[0]) or part.get(_MARKERS[1]), default)
    # The provider parses a block's own fields, so their order does not matter; inner order does.
    content = {
        key: part[key] for key in sorted(part) if key not in _MARKERS and part[key] is not None
    }
    if content.keys() <= {"type", "text"} and isinstance(content.get("text"), str):
        return Block(f"{path}.text", speaker, content["text"], role, mark, last)
    kind = content.get("type") or next(iter(content), "")
    role, attached = _TOOL_ROLES.get(kind, role), 0.0
    if role not in (r.TOOLS, r.TOOL_USE):  # schemas and arguments are text, whatever their keys
        content, attached = detached(content, CHARACTERS_PER_TOKEN)
    return Block(path, speaker, content, role, mark, last, attached=attached)
