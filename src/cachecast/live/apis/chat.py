"""OpenAI's Chat Completions API, which most other providers also offer."""

import time
from collections.abc import Iterator, Sequence

from cachecast.live.apis import openai
from cachecast.live.apis.api import Exchange, pieces_of, prompt_tokens
from cachecast.live.backend import Call, DeclinedError, Json, Usage
from cachecast.live.json_text import as_object, as_text, objects_in, picked
from cachecast.live.replies import Reply, ToolCall, Wanted
from cachecast.live.routes import Route

_LIFETIMES = ("30m",)
_MOST_CHOICES = 128
_STREAMED_TEXTS = ("reasoning_content", "content", "refusal")
_CALLS = ("tool_calls", "function_call")


class Chat(openai.OpenAiApi):
    """POST /v1/chat/completions."""

    output_key = "choices"
    output_marks = ("message",)

    def read(self, route: Route, body: Json) -> Call:
        """Checks the required fields, and the options for the cache."""
        model = openai.model_of(route, body)
        _check_messages(body)
        _check_choices(body.get("n"))
        openai.check_caching(body, "messages", _LIFETIMES)
        if as_object(body.get(openai.OPTIONS)).get("prewarm"):
            param = f"{openai.OPTIONS}.prewarm"
            message, reason = f"Unknown parameter: '{param}'.", "prewarm outside the Responses API"
            raise DeclinedError(400, message, reason, code="unknown_parameter", param=param)
        return Call(model, {**body, "model": model}, route.worker)

    def wanted(self, request: Json) -> Wanted:
        """Reads `tool_choice` or the older `function_call`, `response_format` and `n`."""
        if _has_legacy_functions(request):
            functions = objects_in(request["functions"])
            declared = [{"type": "function", "function": function} for function in functions]
            wanted = openai.wanted_tools(declared, request.get("function_call"))
        else:
            wanted = openai.wanted_tools(request.get("tools"), request.get("tool_choice"))
        return wanted._replace(
            called=_called(request) if wanted.tools else (),
            schema=openai.schema_of(request.get("response_format")),
            alternatives=request.get("n") or 1,
        )

    def draft(self, replies: Sequence[Reply], exchange: Exchange) -> Json:
        """Returns a choice for each reply."""
        return {"choices": [{"message": _message(reply, exchange)} for reply in replies]}

    def complete(self, draft: Json, exchange: Exchange) -> Json:
        """Returns a whole completion."""
        choices = enumerate(draft["choices"])
        return {
            "id": exchange.new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": exchange.call.model,
            **draft,
            "choices": [_whole_choice(choice, index, exchange) for index, choice in choices],
        }

    def usage_fields(self, usage: Usage, output_tokens: int, model: str) -> Json:
        """Returns OpenAI's usage, with the fields that DeepSeek and Qwen add for their models."""
        total, written = prompt_tokens(usage), usage.write + usage.long_write
        details = {"cached_tokens": usage.read, "cache_write_tokens": written}
        counts = {
            "prompt_tokens": total,
            "completion_tokens": output_tokens,
            "total_tokens": total + output_tokens,
            "prompt_tokens_details": details,
            "completion_tokens_details": {"reasoning_tokens": 0},
        }
        if "deepseek" in model.lower():
            counts["prompt_cache_hit_tokens"] = usage.read
            counts["prompt_cache_miss_tokens"] = total - usage.read
        if "qwen" in model.lower():
            details["cache_creation_input_tokens"] = written
        return {"usage": counts}

    def events(self, reply: Json, exchange: Exchange) -> Iterator[Json]:
        """Yields the chunks, and a last one with the usage if the request asks for it."""
        chunk = picked(reply, "id", "created", "model", "service_tier", "system_fingerprint")
        chunk["object"] = "chat.completion.chunk"
        has_usage = as_object(exchange.body.get("stream_options")).get("include_usage")
        if has_usage:
            chunk["usage"] = None
        for choice in reply["choices"]:
            partial = {"index": choice["index"], "logprobs": None, "finish_reason": None}
            for delta in _deltas(choice["message"]):
                yield {**chunk, "choices": [{**partial, "delta": delta}]}
            ending = {**partial, "delta": {}, **picked(choice, "finish_reason", "logprobs")}
            yield {**chunk, "choices": [ending]}
        if has_usage:
            yield {**chunk, "choices": [], "usage": reply["usage"]}

    def event_stream(self, reply: Json, exchange: Exchange) -> bytes:
        """Returns the chunks, and the word that ends them."""
        return super().event_stream(reply, exchange) + b"data: [DONE]\n\n"


def _check_messages(body: Json) -> None:
    if body.get("messages") is None:
        raise openai.missing("messages")
    openai.check_objects("messages", body["messages"])
    if not body["messages"]:
        message = (
            "Invalid 'messages': empty array. Expected an array with minimum length 1, but got "
            "an empty array instead."
        )
        raise DeclinedError(400, message, "no messages", code="empty_array", param="messages")


def _check_choices(count: object) -> None:
    if count is None:
        return
    if not isinstance(count, int) or not 1 <= count <= _MOST_CHOICES:
        raise openai.wrong_type("n", f"an integer from 1 to {_MOST_CHOICES}")


def _has_legacy_functions(request: Json) -> bool:
    return bool(request.get("functions")) and not request.get("tools")


def _called(request: Json) -> set[str]:
    return {
        str(openai.details_of(call).get("name"))
        for message in request["messages"]
        if "tool_calls" in message
        for call in objects_in(message["tool_calls"])
    }


def _message(reply: Reply, exchange: Exchange) -> Json:
    message: Json = {"content": reply.text}
    calls = [_tool_call(call, exchange.wanted) for call in reply.tool_calls]
    if calls and _has_legacy_functions(exchange.body):
        message["function_call"] = calls[0]["function"]
    elif calls:
        message["tool_calls"] = calls
    return message


def _tool_call(call: ToolCall, wanted: Wanted) -> Json:
    text = as_text(call.arguments)
    if openai.is_custom(call.name, wanted):
        return {"type": "custom", "custom": {"name": call.name, "input": text}}
    return {"type": "function", "function": {"name": call.name, "arguments": text}}


def _whole_choice(choice: Json, index: int, exchange: Exchange) -> Json:
    message = {"role": "assistant", "content": None, "refusal": None, **choice["message"]}
    if message.get("tool_calls"):
        message["tool_calls"] = [
            {"id": exchange.new_id("call_", index, position), "type": "function", **call}
            for position, call in enumerate(message["tool_calls"])
        ]
    reason = next((key for key in _CALLS if message.get(key)), "stop")
    return {"index": index, "finish_reason": reason, "logprobs": None, **choice, "message": message}


def _deltas(message: Json) -> Iterator[Json]:
    opening = {key: value for key, value in message.items() if key not in _CALLS}
    texts = [key for key in _STREAMED_TEXTS if isinstance(message.get(key), str)]
    yield opening | dict.fromkeys(texts, "")
    for key in texts:
        for piece in pieces_of(message[key]):
            yield {key: piece}
    if message.get("function_call"):
        for delta in _call_deltas(message["function_call"], "arguments"):
            yield {"function_call": delta}
    for index, call in enumerate(message.get("tool_calls") or ()):
        kind = call["type"]
        first, *others = _call_deltas(call[kind], "input" if kind == "custom" else "arguments")
        yield {"tool_calls": [{**call, "index": index, kind: first}]}
        for delta in others:
            yield {"tool_calls": [{"index": index, kind: delta}]}


def _call_deltas(details: Json, key: str) -> list[Json]:
    """Returns a call's name, and then the text under `key` in pieces."""
    pieces = pieces_of(as_text(details.get(key, "")))
    return [{**details, key: ""}, *({key: piece} for piece in pieces)]
