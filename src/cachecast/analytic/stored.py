"""Which prefixes of a prompt get an entry, for how long, and how much a hit on each one reads."""

from typing import NamedTuple

from cachecast.analytic.lengths import Prefix
from cachecast.analytic.prefix import never_repeats
from cachecast.providers.markers import LONG, NO_MARK, SHORT
from cachecast.providers.model import Model
from cachecast.providers.rules import Rules
from cachecast.scenario.parts import Part
from cachecast.traffic.segment import Segment


class Stored(NamedTuple):
    """Describes a prefix that has an entry in the cache."""

    segments: list[Segment]
    readable_tokens: float
    """The mean tokens that a hit on it reads."""
    long: bool
    """Whether it has the long lifetime."""


def stored_prefixes(part: Part, model: Model, prefixes: list[Prefix]) -> list[Stored] | None:
    """Returns those of the part's prefixes that get an entry, shortest first.

    Returns None if rounding or the minimum would act on a random length.
    """
    rules = model.rules
    marks = _marks(part, model, prefixes)
    least_tokens = max(rules.min_tokens, 1)
    marked = [index for index in sorted(marks) if prefixes[index].high >= least_tokens]
    # A long breakpoint makes the earlier ones long too.
    last_long = max((index for index in marked if marks[index] == LONG), default=-1)
    stored = []
    for index in marked:
        readable = _readable_tokens(rules, prefixes[index], whole=prefixes[-1])
        if readable is None:
            return None
        stored.append(Stored(prefixes[index].segments, readable, long=index <= last_long))
    return stored


def _marks(part: Part, model: Model, prefixes: list[Prefix]) -> dict[int, int]:
    """Returns SHORT or LONG for the index of each segment at whose end an entry is written."""
    if model.rules.has_breakpoints:
        return _breakpoints(part, model)
    # Such a cache stores every prefix, but only those that come again matter.
    return {
        index: SHORT
        for index, prefix in enumerate(prefixes)
        if not never_repeats(part, prefix.segments)
    }


def _breakpoints(part: Part, model: Model) -> dict[int, int]:
    """Returns the marks of the explicit breakpoints that are written, and of the automatic one."""
    marks = {
        index: model.mark(segment.cache)
        for index, segment in enumerate(part.prompt)
        if segment.cache
    }
    auto_cache = part.settings.auto_cache
    if auto_cache is None:
        auto_cache = model.auto_cache
    auto_mark = model.mark(auto_cache)

    auto_index: int | None = len(part.prompt) - 1
    if model.rules.offer.has_modes:
        # This kind writes only the newest breakpoints, and the automatic one counts among them.
        room = model.rules.max_breakpoints
        if auto_mark != NO_MARK:
            room -= 1
        marks = _newest(marks, room)
        auto_index = _last_message_end(part.prompt)
    if auto_mark != NO_MARK and auto_index is not None:
        marks[auto_index] = max(marks.get(auto_index, NO_MARK), auto_mark)
    return marks


def _newest(marks: dict[int, int], count: int) -> dict[int, int]:
    return {index: marks[index] for index in sorted(marks, reverse=True)[:count]}


def _last_message_end(prompt: list[Segment]) -> int | None:
    """Returns the index of the last user message, tool result or opening system message."""
    roles = [segment.role for segment in prompt]
    for index in reversed(range(len(roles))):
        if roles[index] in ("user", "tool_result"):
            return index
        if roles[index] == "system" and set(roles[:index]) <= {"tools", "system"}:
            return index
    return None


def _readable_tokens(rules: Rules, prefix: Prefix, whole: Prefix) -> float | None:
    """Returns the mean tokens that a hit reads, or None if a random length decides."""
    rounds = not rules.has_breakpoints and (rules.step > 1 or rules.tail_tokens > 0)
    if rounds:
        return _readable_on_grid(rules, prefix, whole)
    if prefix.low < rules.min_tokens:
        return None
    return prefix.mean


def _readable_on_grid(rules: Rules, prefix: Prefix, whole: Prefix) -> float | None:
    """Returns the prefix rounded down to the step, or 0 below the minimum.

    Its last `tail_tokens` are billed again, unless at least as many tokens follow it.
    """
    if prefix.low < prefix.high:
        return None
    may_lose_tail = whole.low - prefix.low < rules.tail_tokens
    always_loses_tail = whole.high - prefix.high < rules.tail_tokens
    if may_lose_tail and not always_loses_tail:
        return None
    tokens = prefix.mean
    if always_loses_tail:
        tokens -= rules.tail_tokens
    rounded = tokens // rules.step * rules.step
    if rounded < rules.min_tokens:
        return 0
    return rounded
