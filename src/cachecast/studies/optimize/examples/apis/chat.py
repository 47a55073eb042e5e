"""OpenAI's Chat Completions API, which most other providers copy."""

import json
from collections.abc import Collection
from itertools import groupby

from cachecast.core.roles import SYSTEM, TOOL_RESULT, TOOL_USE, TOOLS
from cachecast.providers.model import SHORTEST_OPENAI_REPLY
from cachecast.studies.optimize.examples.apis.api import (
    ANY_ARGUMENTS,
    CALLED_TOOL,
    PING,
    REQUEST,
    arguments,
    call_id,
    tools_in,
    without_empty,
)
from cachecast.studies.optimize.examples.apis.openai import OpenAiApi
from cachecast.studies.optimize.examples.passages import Draft, Passage
from cachecast.studies.optimize.examples.records import Request
from cachecast.studies.optimize.examples.turns import OF_THE_MODEL, messages_of, with_role
from cachecast.wire.block import Json

_ROUTE = "chat/completions"


class Chat(OpenAiApi):
    """POST /v1/chat/completions."""

    name = "Chat Completions"

    def requests(self, draft: Draft) -> list[Request]:
        """Returns the one request."""
        return [Request(REQUEST, "POST", self.path(_ROUTE), self._body(draft))]

    def ping(self, draft: Draft) -> Request:
        """Returns a request for a very short reply."""
        return Request(PING, "POST", self.path(_ROUTE), self._body(draft) | self.ping_field)

    @property
    def ping_field(self) -> Json:
        """Returns the lowest limit on the reply. OpenAI's reasoning models lack `max_tokens`."""
        if self.model.is_made_by("openai"):
            return {"max_completion_tokens": SHORTEST_OPENAI_REPLY}
        return {"max_tokens": 1}

    @property
    def unmarkable_roles(self) -> Collection[int]:
        """Returns the roles that are not sent as a message's content."""
        return (TOOLS, TOOL_USE)

    def ttl(self, mark: int) -> Json:
        """Returns nothing, since this format has only the default lifetime."""
        return {}

    def _body(self, draft: Draft) -> Json:
        tools = [
            {"type": "function", "function": tool | {"parameters": ANY_ARGUMENTS}}
            for tool, _ in tools_in(draft.passages)
        ]
        system = with_role(draft.passages, SYSTEM)
        messages = self._messages("system", system) if system else []
        spoken = [passage for passage in draft.passages if passage.role not in (TOOLS, SYSTEM)]
        for speaker, run in groupby(spoken, _speaker):
            messages += self._messages(speaker, list(run))
        body = {
            "model": self.model_id,
            **self.cache_fields(draft),
            "tools": tools,
            "messages": messages,
        }
        return without_empty(body)

    def _messages(self, speaker: str, run: list[Passage]) -> list[Json]:
        """Returns the messages for passages of one speaker that follow each other."""
        if speaker == "tool":
            return [
                {"role": "tool", "tool_call_id": call_id(each), "content": self._content([each])}
                for each in run
            ]
        if speaker == "assistant":
            texts = [passage for passage in run if passage.role != TOOL_USE]
            calls = [_call(passage) for passage in with_role(run, TOOL_USE)]
            reply = {"role": speaker, "content": self._content(texts) or None, "tool_calls": calls}
            return [without_empty(reply)]
        # Some models take only one system message, and turns that alternate. OpenAI's take any.
        messages = messages_of(run) if self.model.is_made_by("openai") else [run]
        return [{"role": speaker, "content": self._content(message)} for message in messages]

    def _content(self, passages: list[Passage]) -> str | list[Json]:
        """Returns parts where there are markers. Otherwise one text, which every provider takes."""
        if not self.model.rules.has_breakpoints:
            return "\n".join(passage.text for passage in passages)
        return [{"type": "text", "text": each.text} | self.marker(each.mark) for each in passages]


def _speaker(passage: Passage) -> str:
    if passage.role in OF_THE_MODEL:
        return "assistant"
    return "tool" if passage.role == TOOL_RESULT else "user"


def _call(passage: Passage) -> Json:
    function = {"name": CALLED_TOOL, "arguments": json.dumps(arguments(passage))}
    return {"id": call_id(passage), "type": "function", "function": function}
