"""OpenAI's cache from GPT-5.6: explicit markers, and an implicit one on the newest message."""

from dataclasses import dataclass

from cachecast.cache.inputs import KernelRules
from cachecast.cache.kinds import at_marks
from cachecast.cache.protocol import Cache, Refusal
from cachecast.cache.stops import EXPLICIT, IMPLICIT, LOOKUP, STORED, Prompts
from cachecast.cache.unbounded import UnboundedCache
from cachecast.core.arrays import Array
from cachecast.core.compiled import inline, kernel
from cachecast.core.roles import SYSTEM, TOOL_RESULT, TOOLS, USER
from cachecast.providers.markers import NO_MARK
from cachecast.providers.rules import Rules

# Lookups visit so many of the first and of the last explicit markers.
_OLDEST_MARKERS, _NEWEST_MARKERS = 2, 50


@dataclass(frozen=True)
class MessageCache:
    """The kind that `rules.kind` calls `messages`."""

    rules: Rules

    def place(self, prompts: Prompts, auto: int) -> Refusal | None:
        """Keeps the newest marks, adds the implicit one, and flags the lookups. Refuses nothing."""
        _choose_writes(prompts, auto, self.rules.max_breakpoints)
        self.flag_lookups(prompts)
        return None

    def flag_lookups(self, prompts: Prompts) -> None:
        """Flags the explicit markers, and in implicit mode the recent ends of messages."""
        _flag_lookups(prompts, self.rules.lookback)

    def new_cache(self, routed: bool) -> Cache:
        """Returns a cold cache."""
        rules = KernelRules.of(self.rules, routed, pays_to_lengthen=True)
        return UnboundedCache(at_marks.serve, rules)


@inline
def _opening_end(stops: Array, first: int, end: int) -> int:
    """Returns the last stop of the opening run of developer messages, or -1."""
    found = -1
    for index in range(first, end):
        if stops[index]["role"] == SYSTEM:
            found = index
        elif stops[index]["role"] != TOOLS:
            break
    return found


@inline
def _is_eligible(stops: Array, index: int, end: int, opening_end: int) -> bool:
    """Returns whether the implicit breakpoint can be at this stop.

    It can end the opening developer messages, a user's message, or a run of tool results.
    """
    if index == opening_end:
        return True
    role = stops[index]["role"]
    if stops[index]["messages"] == 0:
        return False
    if role == TOOL_RESULT:
        return bool(index + 1 == end or stops[index + 1]["role"] != TOOL_RESULT)
    return bool(role == USER)


@kernel
def _choose_writes(prompts: Prompts, auto: int, limit: int) -> None:
    """Adds the implicit mark if `auto` asks for one, and keeps the newest marks up to `limit`.

    The implicit mark counts towards the limit. A dropped mark keeps its EXPLICIT flag.
    """
    stops = prompts.stops
    for i in range(len(prompts.first)):
        first, end = prompts.first[i], prompts.end[i]
        opening_end = _opening_end(stops, first, end)
        needs_implicit = auto != NO_MARK
        writes_left = limit - needs_implicit
        for index in range(end - 1, first - 1, -1):
            stop = stops[index]
            if stop["mark"]:
                stop["flags"] |= EXPLICIT
                if writes_left <= 0:
                    stop["mark"] = NO_MARK
                writes_left -= 1
            if needs_implicit and _is_eligible(stops, index, end, opening_end):
                stop["mark"] = max(stop["mark"], auto)
                stop["flags"] |= IMPLICIT
                needs_implicit = False


@kernel
def _flag_lookups(prompts: Prompts, lookback: int) -> None:
    stops = prompts.stops
    for i in range(len(prompts.first)):
        first, end = prompts.first[i], prompts.end[i]
        markers = 0
        is_implicit = False
        for index in range(first, end):
            markers += stops[index]["flags"] & EXPLICIT != 0
            is_implicit |= stops[index]["flags"] & IMPLICIT != 0
        if markers:
            _flag_markers(stops, first, end, markers, is_implicit)
        if is_implicit:
            _flag_message_ends(stops, first, end, lookback)


@inline
def _flag_markers(stops: Array, first: int, end: int, markers: int, is_implicit: bool) -> None:
    """Flags for lookup the oldest and the newest of a prompt's explicit markers.

    `markers` is how many it has. In explicit mode, the breakpoints of earlier calls are flagged
    too.
    """
    older_markers = 0
    for index in range(first, end):
        stop = stops[index]
        if stop["flags"] & EXPLICIT:
            if older_markers < _OLDEST_MARKERS or markers - older_markers <= _NEWEST_MARKERS:
                stop["flags"] |= LOOKUP
            older_markers += 1
        elif stop["flags"] & STORED and not is_implicit:
            stop["flags"] |= LOOKUP  # a client keeps the markers of earlier turns


@inline
def _flag_message_ends(stops: Array, first: int, end: int, lookback: int) -> None:
    """Flags for lookup the eligible stops within `lookback`, and the end of the opening."""
    opening_end = _opening_end(stops, first, end)
    newer_messages = 0
    for index in range(end - 1, first - 1, -1):
        if _is_eligible(stops, index, end, opening_end):
            if newer_messages <= lookback or index == opening_end:
                stops[index]["flags"] |= LOOKUP
            newer_messages += stops[index]["messages"]
