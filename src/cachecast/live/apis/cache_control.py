"""Refuses the `cache_control` markers that Anthropic refuses, in Anthropic's words."""

from collections.abc import Iterator
from typing import NamedTuple

from cachecast.live.backend import DeclinedError, Json
from cachecast.live.json_text import as_list, as_object, objects_in

_KEY = "cache_control"
_MOST_BREAKPOINTS = 4
_SHORT, _LONG = "5m", "1h"
_THINKING = ("thinking", "redacted_thinking")


class _Breakpoint(NamedTuple):
    path: str
    ttl: str


def check_markers(body: Json) -> None:
    """Raises DeclinedError for a marker that is malformed, misplaced or one too many."""
    breakpoints = []
    for path, block in _marked_blocks(body):
        _check_place(path, block)
        breakpoints.append(_breakpoint(f"{path}.{_KEY}", block[_KEY]))
    if body.get(_KEY) is not None:
        automatic = _breakpoint(_KEY, body[_KEY])
        if not _is_already_placed(automatic, body):
            breakpoints.append(automatic)
    if len(breakpoints) > _MOST_BREAKPOINTS:
        raise DeclinedError(
            400,
            f"A maximum of {_MOST_BREAKPOINTS} blocks with cache_control may be provided. "
            f"Found {len(breakpoints)}.",
            f"more than {_MOST_BREAKPOINTS} breakpoints",
        )
    _check_order(breakpoints)


def _marked_blocks(body: Json) -> Iterator[tuple[str, Json]]:
    """Yields each block that has a marker, with its path, in the order of the prompt."""
    yield from _marked_among("tools", body.get("tools"))
    yield from _marked_among("system", body.get("system"))
    for index, message in enumerate(body["messages"]):
        if isinstance(message.get("content"), list):
            yield from _marked_among(f"messages.{index}.content", message["content"])


def _marked_among(path: str, blocks: object) -> Iterator[tuple[str, Json]]:
    for index, block in enumerate(as_list(blocks)):
        if not isinstance(block, dict):
            continue
        if isinstance(block.get("content"), list):
            yield from _marked_among(f"{path}.{index}.content", block["content"])
        if block.get(_KEY) is not None:
            yield f"{path}.{index}", block


def _check_place(path: str, block: Json) -> None:
    if block.get("type") in _THINKING:
        raise DeclinedError(
            400,
            f"{path}.{block['type']}.cache_control: Extra inputs are not permitted",
            "a breakpoint on a thinking block",
        )
    if _is_empty_text(block):
        if path.startswith("messages"):
            path += ".text"
        raise DeclinedError(
            400,
            f"{path}: cache_control cannot be set for empty text blocks",
            "a breakpoint on an empty text",
        )
    if block.get("defer_loading") is True:
        raise DeclinedError(
            400,
            f"Tool '{block.get('name')}' cannot have both defer_loading=true and cache_control "
            "set. Tools with defer_loading cannot use prompt caching.",
            "a breakpoint on a deferred tool",
        )


def _is_empty_text(block: Json) -> bool:
    return block.get("type") == "text" and block.get("text") == ""


def _breakpoint(path: str, marker: object) -> _Breakpoint:
    if not isinstance(marker, dict):
        problem = ": Input should be a valid dictionary"
    elif "type" not in marker:
        problem = ".type: Field required"
    elif marker["type"] != "ephemeral":
        problem = (
            f": Input tag '{marker['type']}' found using 'type' does not match any of the "
            "expected tags: 'ephemeral'"
        )
    elif _ttl(marker) not in (_SHORT, _LONG):
        problem = f".ephemeral.ttl: Input should be '{_SHORT}' or '{_LONG}'"
    else:
        return _Breakpoint(path, _ttl(marker))
    raise DeclinedError(400, path + problem, "a malformed cache_control")


def _ttl(marker: Json) -> str:
    if marker.get("ttl") is None:
        return _SHORT
    return str(marker["ttl"])


def _is_already_placed(automatic: _Breakpoint, body: Json) -> bool:
    """Tells whether the automatic breakpoint's block has a marker, which must be of its kind."""
    block = _last_cacheable_block(body)
    inner = objects_in(block.get("content"))
    if block.get(_KEY) is None and inner:
        block = inner[-1]
    if block.get(_KEY) is None:
        return False
    ttl = _ttl(as_object(block[_KEY]))
    if ttl != automatic.ttl:
        raise DeclinedError(
            400,
            f"Top-level cache_control has ttl='{automatic.ttl}' but the target block already has "
            f"cache_control with ttl='{ttl}'. When both are specified on the same block, they "
            "must have matching TTLs.",
            "two lifetimes on the last block",
        )
    return True


def _last_cacheable_block(body: Json) -> Json:
    for message in reversed(body["messages"]):
        content = message.get("content")
        if content and isinstance(content, str):
            return {"type": "text", "text": content}
        for block in reversed(objects_in(content)):
            if block.get("type") not in _THINKING and not _is_empty_text(block):
                return block
    return {}


def _check_order(breakpoints: list[_Breakpoint]) -> None:
    has_seen_short = False
    for path, ttl in breakpoints:
        if ttl == _LONG and has_seen_short:
            raise DeclinedError(
                400,
                f"{path}.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' "
                "cache_control block. Note that blocks are processed in the following order: "
                "`tools`, `system`, `messages`.",
                "a 1h breakpoint after a 5m one",
            )
        has_seen_short = has_seen_short or ttl == _SHORT
