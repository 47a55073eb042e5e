"""Which breakpoints count and where the provider looks for entries. Neither depends on time."""

from cachecast.cache.records import (
    ASSISTANT,
    FRAMING,
    LOOKUP,
    STORED,
    SYSTEM,
    TOOL_RESULT,
    TOOL_USE,
    TOOLS,
    USER,
)
from cachecast.core.arrays import Array, Ints
from cachecast.core.compiled import inline, kernel
from cachecast.providers.rules import LONG, SHORT, Rules

_TOO_MANY, _LONG_AFTER_SHORT, _AUTO_DIFFERS = 1, 2, 3
# From GPT-5.6, lookups visit the first 2 and the newest 50 explicit markers.
_OLDEST_MARKERS, _NEWEST_MARKERS = 2, 50


def place(stops: Array, first: Ints, end: Ints, rules: Rules, auto: int) -> tuple[int, str] | None:
    """Turns the marks that were asked for into those that count, and flags the lookups.

    `auto` is the mark of the provider's own breakpoint. Returns the first request that the
    provider would refuse, and why.
    """
    if rules.kind == "messages":
        _by_messages(stops, first, end, auto, rules.max_breakpoints, rules.lookback)
    if rules.kind not in ("blocks", "named"):
        return None
    limit = rules.max_breakpoints
    index, fault = _by_blocks(stops, first, end, auto, limit, rules.lookback, rules.merge_tool_runs)
    reasons = {
        _TOO_MANY: f"the provider takes at most {limit} breakpoints"
        + (", its automatic one included" if auto else "")
        + "; remove one",
        _LONG_AFTER_SHORT: "a long lifetime may not come after a short one; "
        "make the earlier breakpoint long too, or the later one short",
        _AUTO_DIFFERS: "the last block asks for another lifetime than auto_cache; "
        "give them the same",
    }
    return (index, reasons[fault]) if fault else None


@kernel
def _by_blocks(
    stops: Array, first: Ints, end: Ints, auto: int, limit: int, lookback: int, merge: bool
) -> tuple[int, int]:
    for i in range(len(first)):
        last = stops[end[i] - 1 - (stops[end[i] - 1]["role"] == FRAMING)]
        if auto and last["mark"] and last["mark"] != auto:
            return i, _AUTO_DIFFERS
        last["mark"] = last["mark"] or auto
        marks, reach, seen_long = 0, 0, False
        for index in range(end[i] - 1, first[i] - 1, -1):
            stop = stops[index]
            if stop["mark"]:
                if seen_long and stop["mark"] == SHORT:
                    return i, _LONG_AFTER_SHORT
                marks, reach, seen_long = marks + 1, lookback, stop["mark"] == LONG
            if reach > 0:
                stop["flags"] |= LOOKUP
            if merge and (stop["role"] == TOOL_USE or stop["role"] == TOOL_RESULT):
                # A run of tool calls, or of results, is one position.
                reach -= index == first[i] or stops[index - 1]["role"] != stop["role"]
            else:
                reach -= stop["blocks"]
        if marks > limit:
            return i, _TOO_MANY
    return 0, 0


@inline
def _opening_end(stops: Array, first: int, end: int) -> int:
    """The last of the opening run of developer messages, or -1."""
    found = -1
    for index in range(first, end):
        if stops[index]["role"] == SYSTEM:
            found = index
        elif stops[index]["role"] != TOOLS:
            break
    return found


@kernel
def _by_messages(
    stops: Array, first: Ints, end: Ints, auto: int, limit: int, lookback: int
) -> None:
    for i in range(len(first)):
        opening = _opening_end(stops, first[i], end[i])
        markers = 0
        for index in range(first[i], end[i]):
            markers += stops[index]["mark"] != 0
        newer, earlier, placed = 0, 0, False
        for index in range(end[i] - 1, first[i] - 1, -1):
            stop = stops[index]
            role = stop["role"]
            if stop["mark"]:
                if newer < _NEWEST_MARKERS or markers - newer <= _OLDEST_MARKERS:
                    stop["flags"] |= LOOKUP
                if newer >= limit - (auto != 0):
                    stop["mark"] = 0
                newer += 1
            elif stop["flags"] & STORED and not auto and markers:
                stop["flags"] |= LOOKUP  # a client keeps the markers of earlier turns
            run_goes_on = index + 1 < end[i] and stops[index + 1]["role"] == role
            ends_message = stop["messages"] > 0 and role != ASSISTANT
            eligible = role == USER or (role == TOOL_RESULT and not run_goes_on)
            if auto and ((ends_message and eligible) or index == opening):
                if not placed:
                    stop["mark"], placed = max(stop["mark"], auto), True
                if earlier <= lookback or index == opening:
                    stop["flags"] |= LOOKUP
                earlier += stop["messages"]
