"""OpenAI's Responses API."""

import time
from collections.abc import Iterator, Sequence

from cachecast.live.apis import openai
from cachecast.live.apis.api import Exchange, prompt_tokens
from cachecast.live.apis.response_events import events_of
from cachecast.live.apis.stored import StoredResponses
from cachecast.live.backend import Call, Json, Usage
from cachecast.live.json_text import as_object, as_text, picked
from cachecast.live.replies import Reply, ToolCall, Wanted
from cachecast.live.routes import Action, Route

_LIFETIMES = ("30m", "12h")
_PREVIOUS = "previous_response_id"
_STAND_INS_FOR_INPUT = (_PREVIOUS, "prompt", "conversation")
_CALL_TYPES = ("function_call", "custom_tool_call")
_ID_PREFIXES = {
    "message": "msg_",
    "function_call": "fc_",
    "custom_tool_call": "ctc_",
    "reasoning": "rs_",
}
_ECHOED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    _PREVIOUS: None,
    "prompt_cache_key": None,
    "reasoning": None,
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": 1.0,
    "truncation": "disabled",
}
"""The parameters that a response repeats, with their defaults."""


class Responses(openai.OpenAiApi):
    """POST /v1/responses, and its count of tokens."""

    output_key = "output"
    output_marks = ("type",)

    def __init__(self) -> None:
        self._stored = StoredResponses()

    def read(self, route: Route, body: Json) -> Call:
        """Checks the body, and puts in the earlier turns and items that it refers to."""
        model = openai.model_of(route, body)
        given = body.get("input")
        if given is None:
            if route.action is not Action.COUNT and not _may_lack_input(body):
                raise openai.missing("input")
            given = []
        if not isinstance(given, str):
            openai.check_objects("input", given)
            given = [self._resolved(item) for item in given]
        openai.check_caching(body, "input", _LIFETIMES)
        request = {**body, "model": model, "input": given}
        if previous := request.pop(_PREVIOUS, None):
            request["input"] = self._stored.conversation(str(previous)) + _items(given)
        return Call(model, request, route.worker)

    def wanted(self, request: Json) -> Wanted:
        """Reads `tool_choice`, `text.format` and `prewarm`."""
        wanted = openai.wanted_tools(request.get("tools"), request.get("tool_choice"))
        return wanted._replace(
            called=_called(request) if wanted.tools else (),
            schema=openai.schema_of(as_object(request.get("text")).get("format")),
            alternatives=0 if _is_prewarm(request) else 1,
        )

    def draft(self, replies: Sequence[Reply], exchange: Exchange) -> Json:
        """Returns the reply's output items."""
        output: list[Json] = []
        for text, tool_calls in replies:
            if text is not None:
                content = [{"type": "output_text", "text": text}]
                output.append({"type": "message", "content": content})
            output += [_tool_call(call, exchange.wanted) for call in tool_calls]
        return {"output": output}

    def complete(self, draft: Json, exchange: Exchange) -> Json:
        """Returns a whole response."""
        items = enumerate(draft["output"])
        return {
            "id": exchange.new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "model": exchange.call.model,
            **_ECHOED,
            **picked(exchange.body, *_ECHOED),
            **draft,
            "output": [_whole_item(item, index, exchange) for index, item in items],
        }

    def keep(self, reply: Json, exchange: Exchange) -> None:
        """Stores the response, unless the request says not to."""
        request = exchange.call.request
        if request.get("store") is not False:
            self._stored.add(reply["id"], _items(request["input"]), reply["output"])

    def usage_fields(self, usage: Usage, output_tokens: int, model: str) -> Json:
        """Returns a usage whose `input_tokens` include what was read and written."""
        total = prompt_tokens(usage)
        counts = {
            "input_tokens": total,
            "input_tokens_details": {
                "cached_tokens": usage.read,
                "cache_write_tokens": usage.write + usage.long_write,
                "cache_write_tokens_details": {
                    "ttl_30m_tokens": usage.write,
                    "ttl_12h_tokens": usage.long_write,
                },
            },
            "output_tokens": output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": total + output_tokens,
        }
        return {"usage": counts}

    def events(self, reply: Json, exchange: Exchange) -> Iterator[Json]:
        """Yields the events, numbered, of which the last has the usage."""
        for number, event in enumerate(events_of(reply)):
            yield {**event, "sequence_number": number}

    def token_count(self, tokens: int) -> Json:
        """Returns the count as an object of its own kind."""
        return {"object": "response.input_tokens", "input_tokens": tokens}

    def _resolved(self, item: Json) -> Json:
        """Returns the item, or the stored one if it is a reference, whose type is optional."""
        if "id" in item and "role" not in item and item.get("type") in (None, "item_reference"):
            return self._stored.item(str(item["id"]))
        return item


def _is_prewarm(body: Json) -> bool:
    return as_object(body.get(openai.OPTIONS)).get("prewarm") is True


def _may_lack_input(body: Json) -> bool:
    return _is_prewarm(body) or any(body.get(key) for key in _STAND_INS_FOR_INPUT)


def _items(given: str | list[Json]) -> list[Json]:
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return given


def _called(request: Json) -> set[str]:
    items = _items(request["input"])
    return {str(item.get("name")) for item in items if item.get("type") in _CALL_TYPES}


def _tool_call(call: ToolCall, wanted: Wanted) -> Json:
    text = as_text(call.arguments)
    if openai.is_custom(call.name, wanted):
        return {"type": "custom_tool_call", "name": call.name, "input": text}
    return {"type": "function_call", "name": call.name, "arguments": text}


def _whole_item(item: Json, index: int, exchange: Exchange) -> Json:
    kind = item["type"]
    defaults: Json = {"id": exchange.new_id(_ID_PREFIXES.get(kind, "item_"), index)}
    if kind in _CALL_TYPES:
        defaults |= {"call_id": exchange.new_id("call_", index), "status": "completed"}
    if kind == "reasoning":
        defaults |= {"summary": []}
    if kind == "message":
        defaults |= {"role": "assistant", "status": "completed"}
        item = {**item, "content": [_whole_part(part) for part in item["content"]]}
    return defaults | item


def _whole_part(part: Json) -> Json:
    if part["type"] == "output_text":
        return {"annotations": [], "logprobs": [], **part}
    return part
