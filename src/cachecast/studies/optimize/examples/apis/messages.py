"""Anthropic's Messages API, which Vertex, Azure and MiniMax serve too."""

from cachecast.core.roles import SYSTEM, TOOL_RESULT, TOOL_USE
from cachecast.studies.optimize.examples.apis.api import (
    ANY_ARGUMENTS,
    CALLED_TOOL,
    PING,
    REQUEST,
    Api,
    arguments,
    call_id,
    tools_in,
    without_empty,
)
from cachecast.studies.optimize.examples.apis.gemini import VERTEX_LOCATION
from cachecast.studies.optimize.examples.passages import Draft, Passage
from cachecast.studies.optimize.examples.records import Request
from cachecast.studies.optimize.examples.turns import turns_of, with_role
from cachecast.wire.block import Json

# The API requires a limit on the reply, and every model allows this one.
_MAX_TOKENS = 4096
# Vertex takes the API's version in the body. This is the one that Anthropic's SDK 2.25 sends.
_VERTEX_VERSION = "2026-10-21"
_LIMITS_OF_PREWARMING = (
    'Do not stream a ping. `max_tokens: 0` is also refused with `thinking.type: "enabled"`, '
    "structured output or a forced tool, and a ping without those would miss."
)


class Messages(Api):
    """POST /v1/messages."""

    name = "Anthropic Messages"

    def requests(self, draft: Draft) -> list[Request]:
        """Returns the one request."""
        return [Request(REQUEST, "POST", self._path, self._body(draft))]

    def ping(self, draft: Draft) -> Request:
        """Returns a request for no reply, or else for one token."""
        return Request(PING, "POST", self._path, self._body(draft) | self.ping_field)

    @property
    def ping_field(self) -> Json:
        """Returns a limit of no tokens where that is allowed, and else of one."""
        return {"max_tokens": 0 if self._can_prewarm else 1}

    @property
    def ping_notes(self) -> list[str]:
        """Returns the limits of `max_tokens: 0`, which Anthropic states only for its own API."""
        if not self._can_prewarm:
            return super().ping_notes
        if self.platform:
            assumed = f"Assumed: {self.platform} takes `max_tokens: 0`. If not, send 1."
            return [_LIMITS_OF_PREWARMING, assumed]
        return [_LIMITS_OF_PREWARMING]

    @property
    def has_automatic_breakpoint(self) -> bool:
        """Returns True for Claude. MiniMax documents only markers on blocks."""
        return self.model.is_made_by("anthropic")

    @property
    def _can_prewarm(self) -> bool:
        return self.model.is_made_by("anthropic") and not self.model.identity.batch

    @property
    def _path(self) -> str:
        if self.platform == "vertex":
            return f"/v1/{VERTEX_LOCATION}/publishers/anthropic/models/{self.model_id}:rawPredict"
        if self.platform == "azure" or self.model.is_made_by("minimax"):
            return "/anthropic/v1/messages"
        return "/v1/messages"

    def _body(self, draft: Draft) -> Json:
        opening = {"model": self.model_id}
        if self.platform == "vertex":  # its path names the model
            opening = {"anthropic_version": _VERTEX_VERSION}
        tools = [
            tool | {"input_schema": ANY_ARGUMENTS} | self.marker(mark)
            for tool, mark in tools_in(draft.passages)
        ]
        messages = [
            {"role": "assistant" if is_models else "user", "content": self._blocks(turn)}
            for is_models, turn in turns_of(draft.passages)
        ]
        body = {
            **opening,
            "max_tokens": _MAX_TOKENS,
            **self.marker(draft.auto),
            "tools": tools,
            "system": self._blocks(with_role(draft.passages, SYSTEM)),
            "messages": messages,
        }
        return without_empty(body)

    def _blocks(self, passages: list[Passage]) -> list[Json]:
        return [_block(passage) | self.marker(passage.mark) for passage in passages]


def _block(passage: Passage) -> Json:
    if passage.role == TOOL_USE:
        call = {"id": call_id(passage), "name": CALLED_TOOL, "input": arguments(passage)}
        return {"type": "tool_use", **call}
    if passage.role == TOOL_RESULT:
        return {"type": "tool_result", "tool_use_id": call_id(passage), "content": passage.text}
    return {"type": "text", "text": passage.text}
