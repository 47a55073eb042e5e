"""What a request asks for and what it gets, in a form that is the same for every API."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cachecast.live.backend import Json
from cachecast.live.json_text import decode

ANY_OBJECT: Json = {"type": "object", "properties": {"reply": {"type": "string"}}}
"""The schema of a reply that must be JSON, where the request says no more than that."""


class Tool(NamedTuple):
    """A tool that the client runs."""

    name: str
    schema: Json | None
    """The schema of its arguments, or None if it takes free text."""


class Wanted(NamedTuple):
    """What a request says about its reply."""

    tools: Sequence[Tool] = ()
    """The tools that the reply may call."""
    must_call: bool = False
    called: Collection[str] = ()
    """The names of the tools that the conversation has called so far."""
    schema: Json | None = None
    """What the text must fit, as JSON."""
    is_unquoted: bool = False
    """Whether a string that fits the schema is the text itself, without JSON's quotes."""
    alternatives: int = 1
    """How many replies to give. It is 0 if the request only warms the cache."""


class ToolCall(NamedTuple):
    """A reply's call of a tool."""

    name: str
    arguments: Json | str

    def as_object(self) -> Json:
        """Returns the arguments for an API that takes no text there, or raises ValueError."""
        if isinstance(self.arguments, dict):
            return self.arguments
        decoded = decode(self.arguments)
        if not isinstance(decoded, dict):
            raise ValueError("a tool's arguments must be an object")
        return decoded


class Reply(NamedTuple):
    """What the model says: a text, calls of tools, or both."""

    text: str | None = None
    tool_calls: Sequence[ToolCall] = ()
