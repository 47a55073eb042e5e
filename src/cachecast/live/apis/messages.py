"""Anthropic's Messages API."""

from collections.abc import Iterator, Sequence

from cachecast.live.apis.api import Api, Exchange, pieces_of
from cachecast.live.apis.cache_control import check_markers
from cachecast.live.backend import Call, DeclinedError, Json, Usage
from cachecast.live.json_text import as_object, as_text, objects_in, picked
from cachecast.live.replies import Reply, Tool, Wanted
from cachecast.live.routes import Action, Route

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}
_TYPE_NAMES = {str: "string", int: "integer", list: "list"}
_FORCING_CHOICES = ("any", "tool")
_CALL_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use")


class Messages(Api):
    """POST /v1/messages, and its count of tokens."""

    output_key = "content"
    output_marks = ("type",)
    not_json = "The request body is not valid JSON:"

    def read(self, route: Route, body: Json) -> Call:
        """Checks the required fields, the breakpoints and a request that only warms the cache."""
        _require(body, "model", str)
        _check_messages(body)
        if route.action is not Action.COUNT:
            _check_max_tokens(body)
            check_markers(body)
        return Call(body["model"], body, route.worker)

    def wanted(self, request: Json) -> Wanted:
        """Reads `tool_choice`, the output's format, and `max_tokens: 0`."""
        choice = as_object(request.get("tool_choice"))
        tools = _callable_tools(request, choice)
        return Wanted(
            tools=tools,
            must_call=choice.get("type") in _FORCING_CHOICES,
            called=_called(request) if tools else (),
            schema=_schema(request),
            alternatives=min(request["max_tokens"], 1),
        )

    def draft(self, replies: Sequence[Reply], exchange: Exchange) -> Json:
        """Returns the reply's content blocks."""
        if not replies:
            return {"content": [], "stop_reason": "max_tokens"}
        text, tool_calls = replies[0]
        content: list[Json] = []
        if text:
            content.append({"type": "text", "text": text})
        for call in tool_calls:
            content.append({"type": "tool_use", "name": call.name, "input": call.as_object()})
        return {"content": content}

    def complete(self, draft: Json, exchange: Exchange) -> Json:
        """Returns a whole message."""
        content = []
        stop_reason = "end_turn"
        for index, block in enumerate(draft["content"]):
            if block["type"] == "tool_use":
                block = {"id": exchange.new_id("toolu_", index), "input": {}, **block}
                stop_reason = "tool_use"
            content.append(block)
        return {
            "id": exchange.new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": exchange.call.model,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            **draft,
            "content": content,
        }

    def usage_fields(self, usage: Usage, output_tokens: int, model: str) -> Json:
        """Returns a usage whose `input_tokens` leave out what was read and written."""
        counts = {
            "input_tokens": usage.uncached,
            "cache_creation_input_tokens": usage.write + usage.long_write,
            "cache_read_input_tokens": usage.read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.write,
                "ephemeral_1h_input_tokens": usage.long_write,
            },
            "output_tokens": output_tokens,
            "service_tier": "standard",
        }
        return {"usage": counts}

    def events(self, reply: Json, exchange: Exchange) -> Iterator[Json]:
        """Yields the events, with the whole usage in both the first and `message_delta`."""
        usage = reply["usage"]
        opening: Json = {
            **reply,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {**usage, "output_tokens": min(usage["output_tokens"], 1)},
        }
        yield {"type": "message_start", "message": opening}
        for index, block in enumerate(reply["content"]):
            empty, deltas = _in_deltas(block)
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": reply["stop_reason"], "stop_sequence": reply["stop_sequence"]}
        ending |= picked(reply, "stop_details", "container")
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}

    def error_body(self, error: DeclinedError, message: str) -> Json:
        """Returns an error whose type follows from its status."""
        kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


def _require(body: Json, key: str, kind: type) -> None:
    if key not in body:
        raise DeclinedError(400, f"{key}: Field required", f"no {key}")
    if type(body[key]) is not kind:
        message = f"{key}: Input should be a valid {_TYPE_NAMES[kind]}"
        raise DeclinedError(400, message, f"malformed {key}")


def _check_messages(body: Json) -> None:
    _require(body, "messages", list)
    # A thread's earlier turns are with the provider.
    if not body["messages"] and not body.get("thread"):
        raise DeclinedError(400, "messages: at least one message is required", "no messages")
    for index, message in enumerate(body["messages"]):
        if not isinstance(message, dict):
            problem = ": Input should be a valid dictionary"
        elif "role" not in message:
            problem = ".role: Field required"
        elif "content" not in message and message["role"] != "system":
            problem = ".content: Field required"
        else:
            continue
        raise DeclinedError(400, f"messages.{index}{problem}", "malformed messages")


def _check_max_tokens(body: Json) -> None:
    _require(body, "max_tokens", int)
    if body["max_tokens"] < 0:
        message = "max_tokens: Input should be greater than or equal to 0"
        raise DeclinedError(400, message, "malformed max_tokens")
    if body["max_tokens"] > 0:
        return
    if body.get("stream") is True:
        problem, feature = "stream cannot be true", "streaming"
    elif as_object(body.get("thinking")).get("type") == "enabled":
        problem, feature = "thinking cannot be enabled", "thinking"
    elif _schema(body) is not None:
        problem, feature = "output_config.format cannot be set", "structured output"
    elif as_object(body.get("tool_choice")).get("type") in _FORCING_CHOICES:
        problem, feature = "tool_choice cannot force a tool", "a forced tool"
    else:
        return
    raise DeclinedError(400, f"{problem} when max_tokens is 0", f"max_tokens 0 with {feature}")


def _schema(request: Json) -> Json | None:
    output = as_object(request.get("output_config")).get("format") or request.get("output_format")
    if not output:
        return None
    return as_object(as_object(output).get("schema"))


def _callable_tools(request: Json, choice: Json) -> list[Tool]:
    """Returns the tools that the choice allows, without Anthropic's own, which have no schema."""
    if choice.get("type") == "none":
        return []
    tools = [tool for tool in objects_in(request.get("tools")) if "input_schema" in tool]
    if choice.get("type") == "tool":
        tools = [tool for tool in tools if tool.get("name") == choice.get("name")]
    else:
        tools = [tool for tool in tools if not tool.get("defer_loading")]
    return [Tool(str(tool.get("name")), as_object(tool["input_schema"])) for tool in tools]


def _called(request: Json) -> set[str]:
    return {
        str(block.get("name"))
        for message in request["messages"]
        if message["role"] == "assistant"
        for block in objects_in(message["content"])
        if block.get("type") == "tool_use"
    }


def _in_deltas(block: Json) -> tuple[Json, list[Json]]:
    """Returns the block as it starts in a stream, and the deltas that make it whole."""
    if block["type"] == "text":
        pieces = pieces_of(block.get("text", ""))
        return {**block, "text": ""}, [{"type": "text_delta", "text": text} for text in pieces]
    if block["type"] in _CALL_TYPES:
        pieces = pieces_of(as_text(block.get("input", {})))
        deltas = [{"type": "input_json_delta", "partial_json": text} for text in pieces]
        return {**block, "input": {}}, deltas
    if block["type"] == "thinking":
        pieces = pieces_of(block.get("thinking", ""))
        deltas = [{"type": "thinking_delta", "thinking": text} for text in pieces]
        deltas.append({"type": "signature_delta", "signature": block.get("signature", "")})
        return {**block, "thinking": "", "signature": ""}, deltas
    return block, []
