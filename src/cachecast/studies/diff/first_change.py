"""Where two requests first differ, and what kind of difference that is."""

import json
import re
from collections.abc import Iterator
from os.path import commonprefix
from typing import Any, NamedTuple

from cachecast.cache.stops import TOOLS
from cachecast.wire.block import Block

# In characters: how much an excerpt shows on each side, and how far a time or an id can reach.
_CONTEXT, _NEARBY = 24, 60
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m|z|[-+]\d\d:?\d\d)?"
_TIMES = [
    rf"\d{{4}}-\d\d-\d\d(?:[t ]{_CLOCK})?|{_CLOCK}|\d\d?[./]\d\d?[./]\d{{4}}",
    rf"\b{_MONTH} \d\d?\w?\w?,? \d{{4}}|\d\d? {_MONTH} \d{{4}}",
    r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|\b1[6-9]\d{8}(?:\d{3})?(?:\.\d+)?\b",
]
_IDS = [r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", r"\b(?=[\w-]*\d)[\w-]{8,}|\b\d{5,}\b"]
_PATTERNS = {"timestamp": "|".join(_TIMES), "id": "|".join(_IDS)}


class FirstChange(NamedTuple):
    """How the second of two requests parts from the first."""

    kind: str
    block: int
    """How many blocks they begin with alike."""
    path: str | None = None
    """None if one request only goes on where the other ends."""
    before: str | None = None
    after: str | None = None
    shared_characters: int = 0
    """Within the block that differs."""


def first_change(first: list[Block], second: list[Block]) -> FirstChange:
    """Returns the first difference between the blocks of two requests."""
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one.speaker != other.speaker or one.text != other.text:
            return _difference(index, first, second)
    if len(first) == len(second):
        return FirstChange("identical", len(first))
    if len(first) < len(second):
        return FirstChange("appended", len(first))
    return FirstChange("shortened", len(second))


def _difference(index: int, first: list[Block], second: list[Block]) -> FirstChange:
    """Returns what kind of change the blocks at `index` show, which are the first to differ."""
    one, other = first[index], second[index]
    shared = _common_length(one.text, other.text)
    excerpts = _excerpt(one.text, shared), _excerpt(other.text, shared)
    if one.is_setting and other.is_setting:
        return FirstChange("setting", index, other.path, *excerpts)
    # Where only one has a setting here, the other's block is what was added or removed.
    path = one.path if other.is_setting else other.path
    old_tools, new_tools = _tools(first), _tools(second)
    if TOOLS in (one.role, other.role) and len(old_tools) != len(new_tools):
        counts = f"{len(old_tools)} tools", f"{len(new_tools)} tools"
        return FirstChange("tool set", index, path, *counts)
    if one.role == other.role == TOOLS and _is_reordered(old_tools, new_tools):
        return FirstChange("tool order", index, other.path, *excerpts)
    if one.is_setting or other.is_setting or one.speaker != other.speaker:
        return FirstChange("structure", index, path, _place(one), _place(other))
    return _within_block(index, one, other)._replace(shared_characters=shared)


def _within_block(index: int, one: Block, other: Block) -> FirstChange:
    """Returns the first innermost difference between two blocks of the same speaker."""
    path, before, after = next(_differing_leaves(one.content, other.content, other.path))
    old, new = _as_text(before), _as_text(after)
    at = _common_length(old, new)
    kind = _kind_of_text(old, new, at)
    if isinstance(before, list) and isinstance(after, list) and _is_reordered(before, after):
        kind = "item order"
    return FirstChange(kind, index, path, _excerpt(old, at), _excerpt(new, at))


def _tools(blocks: list[Block]) -> list[Any]:
    return [block.content for block in blocks if block.role == TOOLS and not block.is_setting]


def _place(block: Block) -> str:
    """Returns the words for what a request has at this block, where its structure differs."""
    if block.is_setting:
        return "nothing more here"
    return f"{block.speaker} at {block.path}"


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value)


def _common_length(one: str, other: str) -> int:
    """Returns how many characters the two begin with alike."""
    return len(commonprefix([one, other]))  # noqa: RUF071


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _is_reordered(one: list[Any], other: list[Any]) -> bool:
    """Returns whether the lists have the same items in another order."""
    first, second = list(map(_canonical, one)), list(map(_canonical, other))
    return first != second and sorted(first) == sorted(second)


def _differing_leaves(one: Any, other: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Yields, in order, the innermost places at which two values differ."""
    if isinstance(one, dict) and isinstance(other, dict) and list(one) == list(other):
        for key in one:
            yield from _differing_leaves(one[key], other[key], f"{path}.{key}")
    elif _are_lists_in_step(one, other):
        for index, (old, new) in enumerate(zip(one, other, strict=True)):
            yield from _differing_leaves(old, new, f"{path}[{index}]")
    elif json.dumps(one) != json.dumps(other):
        yield path, one, other


def _are_lists_in_step(one: Any, other: Any) -> bool:
    """Returns whether both are lists that can be compared item by item."""
    are_lists = isinstance(one, list) and isinstance(other, list)
    return are_lists and len(one) == len(other) and not _is_reordered(one, other)


def _excerpt(text: str, at: int) -> str:
    start, end = max(at - _CONTEXT, 0), at + _CONTEXT
    excerpt = text[start:end]
    if start > 0:
        excerpt = f"...{excerpt}"
    if end < len(text):
        excerpt = f"{excerpt}..."
    return excerpt


def _kind_of_text(one: str, other: str, at: int) -> str:
    """Returns the kind of change between two texts that first differ at the position `at`."""
    for kind, pattern in _PATTERNS.items():
        if _matches_at(pattern, one, at) and _matches_at(pattern, other, at):
            return kind
    if one.split() == other.split():
        return "whitespace"
    try:
        is_same_json = _canonical(json.loads(one)) == _canonical(json.loads(other))
    except (ValueError, RecursionError):
        return "text"
    return "key order" if is_same_json else "text"


def _matches_at(pattern: str, text: str, at: int) -> bool:
    """Returns whether a match of the pattern covers or touches the position `at`."""
    start = max(at - _NEARBY, 0)
    matches = re.finditer(pattern, text[start : at + _NEARBY], re.IGNORECASE)
    return any(match.start() <= at - start <= match.end() for match in matches)
