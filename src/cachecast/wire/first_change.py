"""Where two requests first differ, and what kind of difference that is."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cachecast.core.roles import SYSTEM, TOOLS
from cachecast.wire.apis import ANY_API
from cachecast.wire.block import Block
from cachecast.wire.body import REASONING
from cachecast.wire.parts import type_of
from cachecast.wire.settings import HAS_IMAGES, HAS_TOOLS

# In characters: how much an excerpt shows on each side, and how far a time or an id can reach.
_CONTEXT, _NEARBY = 24, 60
_LONGEST_KEY = 200
# Two blocks of so many characters are not the same by chance.
_TOO_LONG_FOR_CHANCE = 20
_HOLDS_A_KEY = re.compile(r"\b(?:(?:sk|xai|gsk|ghp)[-_]|AIza|AKIA|Bearer )[\w-]{8}")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m|z|[-+]\d\d:?\d\d)?"
_TIMES = [
    r"\b20\d{6}[t_-]?\d{6}|\d{4}[ t_]\d\d[.-]\d\d[.-]\d\d\b|-\d\d[ t_]\d\d[.-]\d\d[.-]\d\d\b",
    r"\d{4}年\d\d?月\d\d?日|\d\d?[时時]\d\d?分(?:\d\d?秒)?",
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


def first_change(first: Sequence[Block], second: Sequence[Block]) -> FirstChange:
    """Returns the first difference between the blocks of two requests."""
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        is_same = one.content is other.content or one.text == other.text
        if one.speaker != other.speaker or not is_same:
            return _difference(index, first, second)
    if len(first) == len(second):
        return FirstChange("identical", len(first))
    if len(first) < len(second):
        return FirstChange("appended", len(first))
    return FirstChange("shortened", len(second))


def _difference(index: int, first: Sequence[Block], second: Sequence[Block]) -> FirstChange:
    """Returns what kind of change the blocks at `index` show, which are the first to differ."""
    one, other = first[index], second[index]
    old_tools, new_tools = _tools(first), _tools(second)
    is_at_tools = any(_is_tool(block) or _is_preamble(block) for block in (one, other))
    changed_setting = _changed_setting(index, first, second)
    if is_at_tools and _names(old_tools) != _names(new_tools) and not changed_setting:
        at = other if _is_tool(other) or _is_preamble(other) else one
        counts = f"{len(old_tools)} tools", f"{len(new_tools)} tools"
        return FirstChange("tool set", index, at.path, *counts)
    if changed_setting:
        return changed_setting
    shared = _common_length(one.text, other.text)
    are_tools = _is_tool(one) and _is_tool(other)
    is_other_tool = are_tools and tool_name(one.content) != tool_name(other.content)
    if is_other_tool or (are_tools and _is_reordered(old_tools, new_tools)):
        excerpts = _excerpt(one.text, shared), _excerpt(other.text, shared)
        return FirstChange("tool order", index, other.path, *excerpts)
    if is_thinking(one) and not is_thinking(other):
        return FirstChange("thinking", index, one.path, "thinking", "none")
    if one.is_setting or other.is_setting or one.speaker != other.speaker:
        # Where only one has a setting here, the other's block is what was added or removed.
        path = one.path if other.is_setting else other.path
        return FirstChange("structure", index, path, _place(one), _place(other))
    if kind := _kind_of_move(one, other, first[index:], second[index:]):
        return FirstChange(kind, index, other.path, _excerpt(one.text, 0), _excerpt(other.text, 0))
    return _within_block(index, one, other)._replace(shared_characters=shared)


def _kind_of_move(
    one: Block, other: Block, first: Sequence[Block], second: Sequence[Block]
) -> str | None:
    """Returns the kind of change if a block that differs is further on in the other request."""
    if not isinstance(other.content, str) or len(other.content) < _TOO_LONG_FOR_CHANCE:
        return None
    found = next((block for block in first if block.content == other.content), None)
    if found is None:
        return None
    if found.path.partition("]")[0] != other.path.partition("]")[0] and other.role != SYSTEM:
        return "structure"  # it is in another message now
    return "item order" if one.content in (block.content for block in second) else None


def tool_name(tool: Any) -> str:
    """Returns a tool's name. Some APIs have it one level down."""
    nodes = [tool, *tool.values()] if isinstance(tool, dict) else []
    named = (node["name"] for node in nodes if isinstance(node, dict) and "name" in node)
    return str(next(named, type_of(tool)))


def _names(tools: list[Any]) -> list[str]:
    return sorted(map(tool_name, tools))


def _changed_setting(
    index: int, first: Sequence[Block], second: Sequence[Block]
) -> FirstChange | None:
    """Returns the change in a setting that either request has at `index`, if there is one."""
    for block in (second[index], first[index]):
        if not block.is_setting or _is_preamble(block):
            continue
        old, new = (_setting_text(block.speaker, blocks) for blocks in (first, second))
        if old != new:
            kind = "image" if block.speaker == HAS_IMAGES else "setting"
            at = _common_length(old, new)
            return FirstChange(kind, index, block.path, _excerpt(old, at), _excerpt(new, at))
    return None


def _setting_text(name: str, blocks: Sequence[Block]) -> str:
    texts = (block.text for block in blocks if block.is_setting and block.speaker == name)
    return next(texts, "null")


def _is_tool(block: Block) -> bool:
    return block.role == TOOLS and not block.is_setting


def _is_preamble(block: Block) -> bool:
    return block.is_setting and block.speaker == HAS_TOOLS


def is_thinking(block: Block) -> bool:
    """Returns whether a block is the model's reasoning."""
    return type_of(block.content) in ANY_API.thinking_types or block.path.endswith(REASONING)


def _within_block(index: int, one: Block, other: Block) -> FirstChange:
    """Returns the first innermost difference between two blocks of the same speaker."""
    path, before, after = next(_differing_leaves(one.content, other.content, other.path))
    old, new = _as_text(before), _as_text(after)
    at = _common_length(old, new)
    kind = _kind_of_text(old, new, at)
    if isinstance(before, list) and isinstance(after, list) and _is_reordered(before, after):
        kind = "item order"
    return FirstChange(kind, index, path, _excerpt(old, at), _excerpt(new, at))


def _tools(blocks: Sequence[Block]) -> list[Any]:
    return [block.content for block in blocks if _is_tool(block)]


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
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def in_order(content: Any) -> str:
    """Returns a text that is the same for contents that differ only in their order or spacing."""
    return _canonical(_ordered(content))


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _ordered(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return sorted(map(_ordered, value), key=_canonical)
    if not isinstance(value, str):
        return value
    try:
        return in_order(json.loads(value))
    except (ValueError, RecursionError):
        return " ".join(value.split())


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
    if _HOLDS_A_KEY.search(text[max(start - _LONGEST_KEY, 0) : end]):
        return "(next to what looks like a key, so not shown)"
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
        old, new = json.loads(one), json.loads(other)
        if _canonical(old) == _canonical(new):
            return "key order"
        return (
            "item order"
            if isinstance(old, dict | list) and in_order(old) == in_order(new)
            else "text"
        )
    except (ValueError, RecursionError):
        return "text"


def _matches_at(pattern: str, text: str, at: int) -> bool:
    """Returns whether a match of the pattern covers or touches the position `at`."""
    start = max(at - _NEARBY, 0)
    matches = re.finditer(pattern, text[start : at + _NEARBY], re.IGNORECASE)
    return any(match.start() <= at - start <= match.end() for match in matches)
