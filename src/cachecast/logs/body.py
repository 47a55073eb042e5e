"""A request body of the Anthropic, OpenAI or Bedrock Converse API, in the order that is cached."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from cachecast.cache import records as r
from cachecast.errors import InputError
from cachecast.logs.usage import anthropic_tokens, counts
from cachecast.providers.rules import Marker, marker

CHARACTERS_PER_TOKEN = 4
_IMAGE_TOKENS = 1500
_WRAPPERS = ("request", "body", "request_body", "inputBodyJson", "input")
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
    "messages": ["tool_choice", "thinking", "output_config"],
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

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return json.dumps(self.content, ensure_ascii=False, separators=(",", ":"))

    def weight(self, text: str) -> float:
        """Tokens, roughly. The bytes of an image say little of its tokens."""
        if self.is_setting:
            return 0
        if isinstance(self.content, dict) and "image" in str(
            self.content.get("type", list(self.content))
        ):
            return _IMAGE_TOKENS
        return len(text) / CHARACTERS_PER_TOKEN + 2 * self.ends_message


@dataclass(frozen=True)
class Body:
    model: str | None
    blocks: list[Block]
    auto: Marker | None
    """The provider's own breakpoint; None leaves it to the model's default."""
    usage: list[int] | None
    """Read, written, long-written, uncached and output tokens."""


def request_in(row: Any, depth: int = 0) -> dict[str, Any] | None:
    """The body itself, in a row that may wrap it."""
    if not isinstance(row, dict) or depth > 2:
        return None
    if isinstance(row.get("messages"), list) or (
        "model" in row and isinstance(row.get("input"), list | str)
    ):
        return row
    return next(filter(None, (request_in(row.get(key), depth + 1) for key in _WRAPPERS)), None)


def _usage(row: dict[str, Any]) -> list[int] | None:
    response = row.get("response")
    usage = row.get("usage") or (response.get("usage") if isinstance(response, dict) else None)
    if not isinstance(usage, dict):
        return None
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    tokens: list[Any] | None
    if "inputTokens" in usage:
        long = sum(d["inputTokens"] for d in usage.get("cacheDetails") or [] if d["ttl"] == "1h")
        read, written = (usage.get(f"cache{kind}InputTokens") or 0 for kind in ("Read", "Write"))
        tokens = [read, written - long, long, usage["inputTokens"], usage.get("outputTokens") or 0]
    elif details or "prompt_tokens" in usage:
        read = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
        written = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0
        long = (details.get("cache_write_tokens_details") or {}).get("ttl_12h_tokens") or 0
        total = usage.get("prompt_tokens") or usage.get("input_tokens") or 0
        output = usage.get("completion_tokens") or usage.get("output_tokens") or 0
        tokens = [read, written - long, long, total - read - written, output]
    else:
        tokens = anthropic_tokens(usage)
    if (tokens := tokens and counts(tokens)) is None:
        raise InputError("its usage does not add up to whole, positive counts")
    return tokens if sum(tokens[:-1]) else None


def read_body(row: dict[str, Any]) -> Body:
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
        blocks = _folded(_walk(request, default))
        if all(block.is_setting for block in blocks):
            raise InputError("this request has no content")
        return Body(model if isinstance(model, str) else None, blocks, auto, _usage(row))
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


def _walk(request: dict[str, Any], default: Marker) -> Iterator[Block]:
    def settings(level: str) -> Iterator[Block]:
        for key in _SETTINGS[level]:
            yield Block(key, key, request.get(key), r.TOOLS, ends_message=False, is_setting=True)

    def parts(path: str, speaker: str, content: Any, role: int) -> Iterator[Block]:
        if not isinstance(content, list):
            yield from [Block(path, speaker, content, role)] if content else []
            return
        for index, part in enumerate(content):
            yield _block(
                f"{path}[{index}]", speaker, part, role, default, index + 1 == len(content)
            )

    yield from settings("tools")
    yield from parts("tools", "tools", request.get("tools"), r.TOOLS)
    yield from parts(
        "toolConfig.tools", "tools", (request.get("toolConfig") or {}).get("tools"), r.TOOLS
    )
    yield from settings("system")
    for key in ("system", "instructions"):
        yield from parts(key, "system", request.get(key), r.SYSTEM)
    key = "messages" if "messages" in request else "input"
    messages = (
        request[key]
        if isinstance(request[key], list)
        else [{"role": "user", "content": request[key]}]
    )
    opening = True
    for index, message in enumerate(messages):
        path, speaker = f"{key}[{index}]", str(message.get("role", ""))
        role = _ROLES.get(speaker, r.USER if speaker else r.ASSISTANT)
        if opening and role != r.SYSTEM:
            opening = False
            yield from settings("messages")
        if "content" not in message and not message.get("tool_calls"):
            yield _block(path, speaker, message, role, default, True)
        own = list(parts(f"{path}.content", speaker, message.get("content"), role))
        own += parts(f"{path}.tool_calls", speaker, message.get("tool_calls"), r.TOOL_USE)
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
    return Block(path, speaker, content, _TOOL_ROLES.get(kind, role), mark, last)
