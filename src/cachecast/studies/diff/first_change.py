"""What kind of difference lies between two blocks, and where it starts."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cachecast.cache.records import TOOLS
from cachecast.logs.body import Block

_CONTEXT = 24
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m|z|[-+]\d\d:?\d\d)?"
_TIMES = [
    rf"\d{{4}}-\d\d-\d\d(?:[t ]{_CLOCK})?|{_CLOCK}|\d\d?[./]\d\d?[./]\d{{4}}",
    rf"\b{_MONTH} \d\d?\w?\w?,? \d{{4}}|\d\d? {_MONTH} \d{{4}}",
    r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|\b1[6-9]\d{8}(?:\d{3})?(?:\.\d+)?\b",
]
_IDS = [r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", r"\b(?=[\w-]*\d)[\w-]{8,}|\b\d{5,}\b"]
_PATTERNS = {"timestamp": "|".join(_TIMES), "id": "|".join(_IDS)}


class Difference(NamedTuple):
    kind: str
    path: str
    before: str = ""
    after: str = ""
    shared_characters: int = 0


def _common(one: str, other: str) -> int:
    """How many characters they begin with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _leaves(one: Any, other: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """The places at which two values differ, in order."""
    if isinstance(one, dict) and isinstance(other, dict) and list(one) == list(other):
        for key in one:
            yield from _leaves(one[key], other[key], f"{path}.{key}")
    elif (
        isinstance(one, list)
        and isinstance(other, list)
        and len(one) == len(other)
        and not _reordered(one, other)
    ):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from _leaves(*pair, f"{path}[{index}]")
    elif json.dumps(one) != json.dumps(other):
        yield path, one, other


def _reordered(one: list[Any], other: list[Any]) -> bool:
    first, second = list(map(_canonical, one)), list(map(_canonical, other))
    return first != second and sorted(first) == sorted(second)


def _excerpt(text: str, at: int) -> str:
    start, end = max(at - _CONTEXT, 0), at + _CONTEXT
    return f"{'...' * (start > 0)}{text[start:end]}{'...' * (end < len(text))}"


def _text_kind(one: str, other: str, at: int) -> str:
    start = max(at - 60, 0)
    for kind, pattern in _PATTERNS.items():
        found = (re.finditer(pattern, text[start : at + 60], re.I) for text in (one, other))
        if all(any(m.start() <= at - start <= m.end() for m in matches) for matches in found):
            return kind
    if one.split() == other.split():
        return "whitespace"
    try:
        return (
            "key order" if _canonical(json.loads(one)) == _canonical(json.loads(other)) else "text"
        )
    except (ValueError, RecursionError):
        return "text"


def difference(one: Block, other: Block, first: list[Block], second: list[Block]) -> Difference:
    """`first` and `second` are all the blocks of the two requests."""
    shared = _common(one.text, other.text)
    excerpts = _excerpt(one.text, shared), _excerpt(other.text, shared)
    tools = [
        [b.content for b in blocks if b.role == TOOLS and not b.is_setting]
        for blocks in (first, second)
    ]
    if one.is_setting and other.is_setting:
        return Difference("setting", other.path, *excerpts)
    if TOOLS in (one.role, other.role) and len(tools[0]) != len(tools[1]):
        tool = one if other.is_setting else other
        return Difference("tool set", tool.path, f"{len(tools[0])} tools", f"{len(tools[1])} tools")
    if one.role == other.role == TOOLS and _reordered(*tools):
        return Difference("tool order", other.path, *excerpts)
    if one.is_setting or other.is_setting or one.speaker != other.speaker:
        places = [
            f"{b.speaker} at {b.path}" if not b.is_setting else "nothing more here"
            for b in (one, other)
        ]
        return Difference(
            "structure", (one if other.is_setting else other).path, places[0], places[1]
        )
    path, before, after = next(_leaves(one.content, other.content, other.path))
    texts = [value if isinstance(value, str) else json.dumps(value) for value in (before, after)]
    at = _common(texts[0], texts[1])
    kind = _text_kind(texts[0], texts[1], at)
    if isinstance(before, list) and isinstance(after, list) and _reordered(before, after):
        kind = "item order"
    return Difference(kind, path, _excerpt(texts[0], at), _excerpt(texts[1], at), shared)
