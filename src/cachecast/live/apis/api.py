"""What every API does, and the little that they do alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cachecast.live.backend import Call, DeclinedError, Json, Usage
from cachecast.live.json_text import as_text, encode
from cachecast.live.replies import Reply, Wanted
from cachecast.live.routes import Route

_PIECES_OF_A_TEXT = 3
_GENERATED_TEXT = frozenset("content name reasoning_content refusal text thinking".split())
_GENERATED_ARGUMENTS = frozenset(("args", "arguments", "input"))


class Exchange(NamedTuple):
    """A request that is being answered."""

    body: Json
    """As it was sent."""
    call: Call
    wanted: Wanted
    stamp: str
    """The digits that set this reply's ids and text apart from those of any other."""

    def new_id(self, prefix: str, *indexes: int) -> str:
        """Returns the id of the reply, or of the part of it that the indexes lead to."""
        return prefix + self.stamp + "".join(f"{index:03}" for index in indexes)


class Api(ABC):
    """One API's forms. A reply goes through `draft`, `complete`, `usage_fields` and `events`."""

    output_key: str
    """The key of the list in a reply that holds what the model generated."""
    output_marks: tuple[str, ...]
    """Each item of that list has at least one of these keys."""
    not_json: str
    """How the provider begins the error for a body that is not JSON."""

    @abstractmethod
    def read(self, route: Route, body: Json) -> Call:
        """Returns the body as a call, or raises DeclinedError if the provider would refuse it."""

    @abstractmethod
    def wanted(self, request: Json) -> Wanted:
        """Returns what a request that has passed `read` says about its reply."""

    @abstractmethod
    def draft(self, replies: Sequence[Reply], exchange: Exchange) -> Json:
        """Returns the alternative replies in the provider's form, as bare as a script's may be."""

    @abstractmethod
    def complete(self, draft: Json, exchange: Exchange) -> Json:
        """Returns the draft with the ids and the other fields that it lacks, except the usage."""

    @abstractmethod
    def usage_fields(self, usage: Usage, output_tokens: int, model: str) -> Json:
        """Returns the fields of a reply that state its usage."""

    @abstractmethod
    def events(self, reply: Json, exchange: Exchange) -> Iterator[Json]:
        """Yields the events that stream a whole reply."""

    @abstractmethod
    def error_body(self, error: DeclinedError, message: str) -> Json:
        """Returns the error in the provider's form."""

    def token_count(self, tokens: int) -> Json:
        """Returns the answer to a request for a count of tokens."""
        return {"input_tokens": tokens}

    def keep(self, reply: Json, exchange: Exchange) -> None:
        """Stores the reply, if the API lets later requests refer to it."""
        return

    def event_stream(self, reply: Json, exchange: Exchange) -> bytes:
        """Returns the reply as server-sent events, each named by its type if it has one."""
        lines = []
        for event in self.events(reply, exchange):
            if "type" in event:
                lines.append(f"event: {event['type']}\n".encode())
            lines.append(b"data: %b\n\n" % encode(event))
        return b"".join(lines)

    def is_own_form(self, result: Json, wanted: Wanted) -> bool:
        """Tells a script's reply in the provider's form from JSON that it means as the text."""
        items = result.get(self.output_key)
        if not isinstance(items, list):
            return False
        if not items:
            return wanted.schema is None
        return all(isinstance(item, dict) and item.keys() & self.output_marks for item in items)


def prompt_tokens(usage: Usage) -> int:
    """Returns the size of the whole prompt, cached or not."""
    return usage.read + usage.write + usage.long_write + usage.uncached


def pieces_of(text: str) -> list[str]:
    """Cuts a text into a few deltas, so that a client has to join them as it would real ones."""
    size = len(text) // _PIECES_OF_A_TEXT + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def generated_text(output: object) -> str:
    """Returns the texts and the tool calls in any API's output, which is what a provider bills."""
    if isinstance(output, list):
        return "".join(map(generated_text, output))
    if not isinstance(output, dict):
        return ""
    texts = []
    for key, value in output.items():
        if key in _GENERATED_ARGUMENTS or (key in _GENERATED_TEXT and isinstance(value, str)):
            texts.append(as_text(value))
        else:
            texts.append(generated_text(value))
    return "".join(texts)
