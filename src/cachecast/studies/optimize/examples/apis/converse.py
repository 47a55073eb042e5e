"""Bedrock's Converse API, in which a breakpoint is a block of its own."""

from collections.abc import Collection

from cachecast.core.roles import SYSTEM, TOOL_RESULT, TOOL_USE, TOOLS
from cachecast.providers.markers import LONG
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
from cachecast.studies.optimize.examples.passages import Draft, Passage
from cachecast.studies.optimize.examples.records import Request
from cachecast.studies.optimize.examples.turns import turns_of, with_role
from cachecast.wire.block import Json

_PATH = "/model/{modelId}/converse"


class Converse(Api):
    """POST /model/{modelId}/converse."""

    name = "Bedrock Converse"

    def requests(self, draft: Draft) -> list[Request]:
        """Returns the one request."""
        return [Request(REQUEST, "POST", _PATH, self._body(draft))]

    def ping(self, draft: Draft) -> Request:
        """Returns a request for one token, which is the fewest that Converse takes."""
        return Request(PING, "POST", _PATH, self.ping_field | self._body(draft))

    @property
    def ping_field(self) -> Json:
        """Returns a limit of one token."""
        return {"inferenceConfig": {"maxTokens": 1}}

    @property
    def unmarkable_roles(self) -> Collection[int]:
        """Returns the tools for Nova, which has checkpoints only in `system` and `messages`."""
        return (TOOLS,) if self.model.is_made_by("amazon") else ()

    def marker(self, mark: int) -> Json:
        """Returns the block for a mark. Older models take no `ttl`, so 5m goes unsaid."""
        ttl = self.ttl(mark) if mark == LONG else {}
        return {"cachePoint": {"type": "default"} | ttl}

    def _body(self, draft: Draft) -> Json:
        tools = []
        for tool, mark in tools_in(draft.passages):
            tools.append({"toolSpec": tool | {"inputSchema": {"json": ANY_ARGUMENTS}}})
            tools += self._cache_points(mark)
        messages = [
            {"role": "assistant" if is_models else "user", "content": self._blocks(turn)}
            for is_models, turn in turns_of(draft.passages)
        ]
        body = {
            "toolConfig": without_empty({"tools": tools}),
            "system": self._blocks(with_role(draft.passages, SYSTEM)),
            "messages": messages,
        }
        return without_empty(body)

    def _blocks(self, passages: list[Passage]) -> list[Json]:
        blocks = []
        for passage in passages:
            blocks += [_block(passage), *self._cache_points(passage.mark)]
        return blocks

    def _cache_points(self, mark: int) -> list[Json]:
        return [self.marker(mark)] if mark else []


def _block(passage: Passage) -> Json:
    if passage.role == TOOL_USE:
        call = {"toolUseId": call_id(passage), "name": CALLED_TOOL, "input": arguments(passage)}
        return {"toolUse": call}
    if passage.role == TOOL_RESULT:
        return {"toolResult": {"toolUseId": call_id(passage), "content": [{"text": passage.text}]}}
    return {"text": passage.text}
