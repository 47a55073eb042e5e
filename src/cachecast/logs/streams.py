"""The events of a streamed reply, folded into the one reply that they make."""

from collections.abc import Iterable, Iterator

from cachecast.io.lines import NumberedRow
from cachecast.io.records import object_at, objects_in
from cachecast.logs.format import Json
from cachecast.logs.replies import USAGE_KEYS

KEYS_OF_EVENTS = ("type", "object", "candidates")
"""Every event has one of these."""

_START, _DELTA = "message_start", "message_delta"
_ANTHROPIC_EVENTS = (
    *(_START, _DELTA, "message_stop", "ping"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)
# The keys under which an event holds the reply so far.
_REPLY_KEYS = ("message", "response", "interaction", "metadata")
# Streams that were cut off never end, so only so many are waited for.
_MOST_AT_ONCE = 200


def fold(reply: Json, event: Json) -> None:
    """Adds what an event says to the reply so far. Later counts replace earlier ones."""
    parts = [event, *(object_at(event, key) for key in _REPLY_KEYS)]
    if event.get("type") == _DELTA:
        parts.append(object_at(event, "delta"))
    if object_at(event, "content_block").get("type") == "fallback":
        parts.append({"content": [event["content_block"]]})
    for part in parts:
        for key, value in part.items():
            if key in USAGE_KEYS and isinstance(value, dict):
                given = {name: count for name, count in value.items() if count is not None}
                reply[key] = object_at(reply, key) | given
            elif key in ("timestamp", "time"):  # a request is sent before its first event
                reply.setdefault(key, value)
            elif value and key not in _REPLY_KEYS and not (key == "type" and _is_event(part)):
                reply[key] = value
    if event.get("type") == _START:  # its output is a placeholder, which must not pass for a count
        object_at(reply, "usage").pop("output_tokens", None)


def folded(events: Iterable[Json]) -> Json:
    """Returns the reply that all these events make."""
    reply: Json = {}
    for event in events:
        fold(reply, event)
    return reply


def with_whole_replies(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Yields the rows, with one for all the events of each stream. That has its first line."""
    streams = Streams()
    yield from streams.follow(rows)
    yield from streams.unfinished()


class Streams:
    """The streams of a file that are under way."""

    def __init__(self) -> None:
        self._by_id: dict[str, NumberedRow] = {}
        self._of_claude = _ClaudeStreams()

    def follow(self, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
        """Yields those of the next rows that are no events, and the replies that they complete."""
        for number, row in rows:
            event = event_in(row)
            if event is None:
                yield number, row
            elif event.get("type") in _ANTHROPIC_EVENTS:
                yield from self._of_claude.follow(number, event)
            elif not _is_piece_of_text(event):
                stream = _stream_of(event)
                fold(self._by_id.setdefault(stream, (number, {}))[1], event)
                if _ends_stream(event):
                    yield self._by_id.pop(stream)

    def unfinished(self) -> list[NumberedRow]:
        """Returns the replies that have not been yielded."""
        return [*self._by_id.values(), *self._of_claude.under_way]


class _ClaudeStreams:
    """Anthropic's streams, in which only the first event has the reply's id."""

    def __init__(self) -> None:
        self.under_way: list[NumberedRow] = []

    def follow(self, number: int, event: Json) -> Iterator[NumberedRow]:
        """Takes in an event, and yields the replies that are whole when another begins."""
        kind = event["type"]
        if kind == _START:
            yield from (each for each in self.under_way if _has_output(each[1]))
            self.under_way = [each for each in self.under_way if not _has_output(each[1])]
            if len(self.under_way) > _MOST_AT_ONCE:
                yield self.under_way.pop(0)
        if kind == _START or (kind == _DELTA and not self.under_way):
            self.under_way.append((number, {}))
        if kind == _DELTA:
            fold(self._ended_by(event), event)
        elif self.under_way:
            fold(self.under_way[-1][1], event)

    def _ended_by(self, delta: Json) -> Json:
        """Returns the reply that a delta most likely ends: a waiting one that has its input."""

        def fit(reply: Json) -> tuple[bool, int]:
            counts = object_at(reply, "usage")
            alike = sum(
                counts.get(key) == value for key, value in object_at(delta, "usage").items()
            )
            return not _has_output(reply), alike

        return max((reply for _, reply in reversed(self.under_way)), key=fit)


def _has_output(reply: Json) -> bool:
    return "output_tokens" in object_at(reply, "usage")


def event_in(row: Json) -> Json | None:
    """Returns the event that a row is or wraps, with what the row adds. A request is none."""
    if _is_event(row):
        return row
    keys = [key for key, inner in row.items() if type(inner) is dict and _is_event(inner)]
    if len(keys) != 1 or "request" in row or "key" in row:  # with a key, it is a batch's result
        return None
    inner: Json = row[keys[0]]
    return {name: value for name, value in row.items() if name != keys[0]} | inner


def _is_event(node: Json) -> bool:
    if node.keys().isdisjoint(KEYS_OF_EVENTS):
        return False
    kind = node.get("type")
    if type(kind) is str and kind.startswith("response."):
        return "usage" not in node  # with its own usage, it is a row that is only called so
    if kind in _ANTHROPIC_EVENTS:
        return True
    return node.get("object") == "chat.completion.chunk" or "candidates" in node


def _is_piece_of_text(event: Json) -> bool:
    return str(event.get("type")).startswith("response.") and "response" not in event


def _stream_of(event: Json) -> str:
    """Returns what tells an event's stream from others that are under way."""
    if "candidates" in event:
        prompt = object_at(event, "usageMetadata").get("promptTokenCount")
        return f"{event.get('responseId')} {prompt}"
    return str(object_at(event, "response").get("id") or event.get("id"))


def _ends_stream(event: Json) -> bool:
    if "candidates" in event:
        has_finished = any(each.get("finishReason") for each in objects_in(event["candidates"]))
        return has_finished or "responseId" not in event
    return bool(object_at(event, "response", "usage"))
