"""Gemini's generateContent."""

from collections.abc import Iterator, Sequence

from cachecast.live.apis.api import Api, Exchange, pieces_of, prompt_tokens
from cachecast.live.apis.gemini_fields import field, json_schema, repeated
from cachecast.live.backend import Call, DeclinedError, Json, Usage
from cachecast.live.json_text import as_object, picked
from cachecast.live.replies import ANY_OBJECT, Reply, Tool, Wanted
from cachecast.live.routes import Action, Route

_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
}
_MOST_CANDIDATES = 8
_HELD_BY_A_CACHE = ("systemInstruction", "tools", "toolConfig")


class Gemini(Api):
    """POST /v1beta/models/MODEL:generateContent, its stream, and its count of tokens."""

    output_key = "candidates"
    output_marks = ("content", "finishReason")
    not_json = "Invalid JSON payload received."

    def read(self, route: Route, body: Json) -> Call:
        """Checks the contents, and what may not stand beside a cached content."""
        request = as_object(field(body, "generateContentRequest")) or body
        contents = repeated(request, "contents")
        if not all(isinstance(content, dict) for content in contents):
            raise DeclinedError(400, "Invalid value at 'contents'", "malformed contents")
        if route.action is not Action.COUNT:
            _check_generation(request, contents)
        return Call(route.name, {**request, "contents": contents}, route.worker)

    def wanted(self, request: Json) -> Wanted:
        """Reads the mode of function calling, and the generation's schema, type and count."""
        config = field(request, "generationConfig")
        calling = field(field(request, "toolConfig"), "functionCallingConfig")
        mode = str(field(calling, "mode")).upper()
        tools = [] if mode == "NONE" else _tools(request)
        if allowed := repeated(calling, "allowedFunctionNames"):
            tools = [tool for tool in tools if tool.name in allowed]
        mime_type = field(config, "responseMimeType")
        schema = _schema(config, "responseJsonSchema", "responseSchema")
        if schema is None and mime_type == "application/json":
            schema = ANY_OBJECT
        return Wanted(
            tools=tools,
            must_call=mode == "ANY",
            called=_called(request) if tools else (),
            schema=schema,
            is_unquoted=mime_type == "text/x.enum",
            alternatives=_candidate_count(config),
        )

    def draft(self, replies: Sequence[Reply], exchange: Exchange) -> Json:
        """Returns a candidate for each reply."""
        candidates = []
        for index, (text, tool_calls) in enumerate(replies):
            parts: list[Json] = []
            if text is not None:
                parts.append({"text": text})
            for position, call in enumerate(tool_calls):
                call_id = exchange.new_id("call_", index, position)
                details = {"id": call_id, "name": call.name, "args": call.as_object()}
                parts.append({"functionCall": details})
            candidates.append({"content": {"parts": parts}})
        return {"candidates": candidates}

    def complete(self, draft: Json, exchange: Exchange) -> Json:
        """Returns a whole response."""
        candidates = []
        for index, candidate in enumerate(draft["candidates"]):
            whole = {"finishReason": "STOP", "index": index, **candidate}
            if "content" in candidate:
                whole["content"] = {"role": "model", **candidate["content"]}
            candidates.append(whole)
        # A script's usage is replaced by the cache's, so it must not live on in this spelling.
        given = {key: value for key, value in draft.items() if key != "usage_metadata"}
        return {
            "modelVersion": exchange.call.model,
            "responseId": exchange.new_id(""),
            **given,
            "candidates": candidates,
        }

    def usage_fields(self, usage: Usage, output_tokens: int, model: str) -> Json:
        """Returns a usage that, like Google's, leaves out the cached count when it is 0."""
        total = prompt_tokens(usage)
        counts = {
            "promptTokenCount": total,
            "candidatesTokenCount": output_tokens,
            "totalTokenCount": total + output_tokens,
        }
        if usage.read:
            counts["cachedContentTokenCount"] = usage.read
        return {"usageMetadata": counts}

    def events(self, reply: Json, exchange: Exchange) -> Iterator[Json]:
        """Yields responses of one part each, of which the last has the endings and the usage."""
        endings = []
        for candidate in reply["candidates"]:
            content = candidate.get("content")
            parts = list(_in_pieces(repeated(content, "parts")))
            for part in parts[:-1]:
                partial = {"content": {**content, "parts": [part]}, "index": candidate["index"]}
                yield {"candidates": [partial], **picked(reply, "modelVersion", "responseId")}
            if parts:
                candidate = {**candidate, "content": {**content, "parts": parts[-1:]}}
            endings.append(candidate)
        yield {**reply, "candidates": endings}

    def error_body(self, error: DeclinedError, message: str) -> Json:
        """Returns an error with Google's name for its status."""
        status = _STATUSES.get(error.status, "INVALID_ARGUMENT")
        return {"error": {"code": error.status, "message": message, "status": status}}

    def token_count(self, tokens: int) -> Json:
        """Returns the count under Google's name for it."""
        return {"totalTokens": tokens}


def _check_generation(request: Json, contents: list[Json]) -> None:
    if not contents:
        message = "* GenerateContentRequest.contents: contents is not specified\n"
        raise DeclinedError(400, message, "no contents")
    if field(request, "cachedContent") and any(field(request, key) for key in _HELD_BY_A_CACHE):
        raise DeclinedError(
            400,
            "CachedContent can not be used with GenerateContent request setting "
            "system_instruction, tools or tool_config.",
            "cachedContent beside a system instruction or tools",
        )


def _candidate_count(config: object) -> int:
    count = field(config, "candidateCount") or 1
    # Google's JSON allows an integer to be quoted, or to end in ".0".
    for allowed in range(1, _MOST_CANDIDATES + 1):
        if count in (allowed, str(allowed)):
            return allowed
    raise DeclinedError(
        400,
        "* GenerateContentRequest.generation_config.candidate_count: candidate_count must be in "
        f"the range [1, {_MOST_CANDIDATES}].\n",
        "malformed candidateCount",
    )


def _schema(holder: object, standard_key: str, google_key: str) -> Json | None:
    """Returns the schema under either key: one is for JSON Schema, and one for Google's dialect."""
    if standard := as_object(field(holder, standard_key)):
        return standard
    if google := field(holder, google_key):
        return json_schema(google)
    return None


def _tools(request: Json) -> list[Tool]:
    tools = []
    for group in repeated(request, "tools"):
        for function in repeated(group, "functionDeclarations"):
            schema = _schema(function, "parametersJsonSchema", "parameters")
            tools.append(Tool(str(field(function, "name")), schema or {}))
    return tools


def _called(request: Json) -> set[str]:
    return {
        str(field(call, "name"))
        for content in request["contents"]
        if content.get("role") == "model"
        for part in repeated(content, "parts")
        if (call := field(part, "functionCall"))
    }


def _in_pieces(parts: list[Json]) -> Iterator[Json]:
    for part in parts:
        if part.keys() == {"text"} and part["text"]:
            yield from ({"text": piece} for piece in pieces_of(part["text"]))
        else:
            yield part
