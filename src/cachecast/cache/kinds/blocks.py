"""Claude's cache, and those like it: breakpoints on blocks, which each look some blocks back."""

from dataclasses import dataclass

from cachecast.cache.inputs import KernelRules
from cachecast.cache.kinds import at_marks
from cachecast.cache.protocol import Cache, Refusal
from cachecast.cache.stops import LOOKUP, Prompts
from cachecast.cache.unbounded import UnboundedCache
from cachecast.core.arrays import Array
from cachecast.core.compiled import inline, kernel
from cachecast.core.roles import FRAMING, TOOL_RESULT, TOOL_USE
from cachecast.providers.markers import LONG, NO_MARK, SHORT
from cachecast.providers.rules import Rules

_ACCEPTED, _TOO_MANY, _LONG_AFTER_SHORT, _AUTO_DIFFERS = range(4)


@dataclass(frozen=True)
class BlockCache:
    """The kinds that `rules.kind` calls `blocks` and `named`."""

    rules: Rules

    def place(self, prompts: Prompts, auto: int) -> Refusal | None:
        """Puts `auto` on each last block, flags the lookups, and returns the first refusal."""
        rules = self.rules
        request, fault = _place(
            prompts, auto, rules.max_breakpoints, rules.lookback, rules.merge_tool_runs
        )
        if fault == _ACCEPTED:
            return None
        return Refusal(request, self._reason(fault, auto))

    def flag_lookups(self, prompts: Prompts) -> None:
        """Flags each stop within the lookback of a breakpoint."""
        self.place(prompts, NO_MARK)

    def new_cache(self, routed: bool) -> Cache:
        """Returns a cold cache."""
        return UnboundedCache(at_marks.serve, KernelRules.of(self.rules, routed))

    def _reason(self, fault: int, auto: int) -> str:
        """Returns what to tell the user about a fault that `_place` found."""
        if fault == _LONG_AFTER_SHORT:
            return (
                "a long lifetime may not come after a short one; "
                "make the earlier breakpoint long too, or the later one short"
            )
        if fault == _AUTO_DIFFERS:
            return "the last block asks for another lifetime than auto_cache; give them the same"
        limit = f"the provider takes at most {self.rules.max_breakpoints} breakpoints"
        if auto:
            return f"{limit}, its automatic one included; remove one"
        return f"{limit}; remove one"


@kernel
def _place(
    prompts: Prompts, auto: int, limit: int, lookback: int, merge_tool_runs: bool
) -> tuple[int, int]:
    """Adds the automatic mark to each prompt, and flags its lookups.

    Returns the first request that is refused and its fault, or else 0 and _ACCEPTED.
    """
    for i in range(len(prompts.first)):
        first, end = prompts.first[i], prompts.end[i]
        if auto and not _add_automatic_mark(prompts.stops, end, auto):
            return i, _AUTO_DIFFERS
        fault = _flag_lookups(prompts.stops, first, end, limit, lookback, merge_tool_runs)
        if fault != _ACCEPTED:
            return i, fault
    return 0, _ACCEPTED


@inline
def _add_automatic_mark(stops: Array, end: int, auto: int) -> bool:
    """Marks the last block with `auto`, and returns False if it has another mark already."""
    last = end - 1
    if stops[last]["role"] == FRAMING:
        last -= 1
    if stops[last]["mark"] == NO_MARK:
        stops[last]["mark"] = auto
    return bool(stops[last]["mark"] == auto)


@inline
def _flag_lookups(
    stops: Array, first: int, end: int, limit: int, lookback: int, merge_tool_runs: bool
) -> int:
    """Flags each stop within the lookback of a mark, and returns a fault or _ACCEPTED."""
    marks = positions_left = 0
    long_follows = False
    for index in range(end - 1, first - 1, -1):
        stop = stops[index]
        if stop["mark"]:
            if long_follows and stop["mark"] == SHORT:
                return _LONG_AFTER_SHORT
            marks += 1
            positions_left = lookback
            long_follows = stop["mark"] == LONG
        if positions_left > 0:
            stop["flags"] |= LOOKUP
        positions_left -= _positions(stops, first, index, merge_tool_runs)
    if marks > limit:
        return _TOO_MANY
    return _ACCEPTED


@inline
def _positions(stops: Array, first: int, index: int, merge_tool_runs: bool) -> int:
    """Returns how much of the lookback a stop uses. A merged run of tool blocks uses one."""
    role = stops[index]["role"]
    if not (merge_tool_runs and (role == TOOL_USE or role == TOOL_RESULT)):  # noqa: SIM109
        return int(stops[index]["blocks"])
    if index > first and stops[index - 1]["role"] == role:
        return 0
    return 1
