"""OpenAI's Responses API, which alone has the long lifetime and prewarming."""

import json
from collections.abc import Collection

from cachecast.core.roles import ASSISTANT, SYSTEM, TOOL_RESULT, TOOL_USE, TOOLS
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
from cachecast.studies.optimize.examples.apis.openai import (
    OPTIONS,
    OpenAiApi,
)
from cachecast.studies.optimize.examples.passages import Draft, Passage
from cachecast.studies.optimize.examples.records import Request
from cachecast.studies.optimize.examples.turns import messages_of
from cachecast.wire.block import Json


class Responses(OpenAiApi):
    """POST /v1/responses."""

    name = "OpenAI Responses"
    takes_late_system = True
    needs_last_message = False

    def requests(self, draft: Draft) -> list[Request]:
        """Returns the one request."""
        return [Request(REQUEST, "POST", self.path("responses"), self._body(draft))]

    def ping(self, draft: Draft) -> Request:
        """Returns a request that prewarms, or before GPT-5.6 one for the shortest reply."""
        body, field = self._body(draft), self.ping_field
        if OPTIONS in field:
            field = {OPTIONS: body[OPTIONS] | field[OPTIONS]}
        return Request(PING, "POST", self.path("responses"), body | field)

    @property
    def ping_field(self) -> Json:
        """Returns the option to prewarm, or else the lowest limit on the reply."""
        if self.model.rules.offer.has_modes:
            return {OPTIONS: {"prewarm": True}}
        return {"max_output_tokens": SHORTEST_OPENAI_REPLY}

    @property
    def ping_notes(self) -> list[str]:
        """Returns what OpenAI does not say of prewarming."""
        if not self.model.rules.offer.has_modes:
            return super().ping_notes
        notes = ["Assumed: prewarming a live entry is billed as a read, and restarts its lifetime."]
        if self.platform:
            notes.append(f"Assumed: {self.platform} takes `prewarm`.")
        return notes

    @property
    def unmarkable_roles(self) -> Collection[int]:
        """Returns all but the roles of input text, which alone has a field for a breakpoint."""
        return (TOOLS, ASSISTANT, TOOL_USE)

    def _body(self, draft: Draft) -> Json:
        tools = [
            {"type": "function", **tool, "parameters": ANY_ARGUMENTS, "strict": False}
            for tool, _ in tools_in(draft.passages)
        ]
        body = {
            "model": self.model_id,
            **self.cache_fields(draft),
            "tools": tools,
            "input": [self._item(message) for message in messages_of(draft.passages)],
        }
        return without_empty(body)

    def _item(self, message: list[Passage]) -> Json:
        first = message[0]
        if first.role == TOOL_USE:
            call = {"name": CALLED_TOOL, "arguments": json.dumps(arguments(first))}
            return {"type": "function_call", "call_id": call_id(first), **call}
        if first.role == ASSISTANT:
            return {"role": "assistant", "content": " ".join(each.text for each in message)}
        parts = [
            {"type": "input_text", "text": each.text} | self.marker(each.mark) for each in message
        ]
        if first.role == TOOL_RESULT:
            return {"type": "function_call_output", "call_id": call_id(first), "output": parts}
        return {"role": "developer" if first.role == SYSTEM else "user", "content": parts}
