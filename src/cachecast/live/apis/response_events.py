"""The events in which the Responses API streams a response."""

from collections.abc import Iterator

from cachecast.live.apis.api import pieces_of
from cachecast.live.backend import Json
from cachecast.live.json_text import as_text

_STREAMED = {
    "output_text": ("text", "response.output_text"),
    "refusal": ("refusal", "response.refusal"),
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
"""For a type of item or part: the field that comes in deltas, and how its events' types begin."""


def events_of(response: Json) -> Iterator[Json]:
    """Yields the events of a whole response, without their numbers."""
    opening: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": opening}
    yield {"type": "response.in_progress", "response": opening}
    for index, item in enumerate(response["output"]):
        yield from _item_events(item, index)
    ending = "completed"
    if response["status"] in ("incomplete", "failed"):
        ending = response["status"]
    yield {"type": f"response.{ending}", "response": response}


def _item_events(item: Json, index: int) -> Iterator[Json]:
    place = {"item_id": item["id"], "output_index": index}
    opening = _emptied(item)
    if "status" in item:
        opening["status"] = "in_progress"
    parts = []
    if item["type"] == "message":
        parts, opening["content"] = item["content"], []
    yield {"type": "response.output_item.added", "output_index": index, "item": opening}
    yield from _delta_events(item, place)
    for position, part in enumerate(parts):
        inside = {**place, "content_index": position}
        yield {"type": "response.content_part.added", **inside, "part": _emptied(part)}
        yield from _delta_events(part, inside)
        yield {"type": "response.content_part.done", **inside, "part": part}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _emptied(whole: Json) -> Json:
    """Returns a copy of an item or a part, as it is before its deltas."""
    if whole["type"] not in _STREAMED:
        return dict(whole)
    field, _ = _STREAMED[whole["type"]]
    return {**whole, field: ""}


def _delta_events(whole: Json, place: Json) -> Iterator[Json]:
    if whole["type"] not in _STREAMED:
        return
    field, prefix = _STREAMED[whole["type"]]
    text = as_text(whole.get(field, ""))
    if whole["type"] == "output_text":
        place = {**place, "logprobs": []}
    for piece in pieces_of(text):
        yield {"type": f"{prefix}.delta", **place, "delta": piece}
    done = {"type": f"{prefix}.done", **place, field: text}
    if whole["type"] == "function_call":
        done["name"] = whole.get("name")
    yield done
