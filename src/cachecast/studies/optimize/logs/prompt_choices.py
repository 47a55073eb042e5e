"""What is worth trying in a log's request bodies: what to move or sort, and where to mark."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

from cachecast.core.roles import SYSTEM, TOOLS
from cachecast.prompts.spots import Difference
from cachecast.replaying.bodies.places import END, HISTORY, LAST_REPLY, LAST_SYSTEM, Places
from cachecast.replaying.bodies.rearranging import ALL_TOOLS
from cachecast.replaying.threads import NONE
from cachecast.studies.optimize.config import NO_CHANGE, Choices, Config, Slot
from cachecast.studies.optimize.logs.space import (
    AUTO_CACHE,
    BREAKPOINTS,
    KEEP_ALIVE,
    MOVE,
    SORT,
    TTL,
    LogSpace,
)
from cachecast.studies.optimize.upkeep import PING_COUNTS

_MENDED_BY_SORTING = ("tool order", "key order", "item order", "whitespace")
_MOVED_FROM_ANYWHERE = ("timestamp", "id")
# A fault hides those after it, so they are found in so many rounds.
_ROUNDS = 4
_MOST_MENDS, _MOST_PLACES = 8, 5

Mend = tuple[Slot, str]
"""A slot, and a path to list in it."""


def mend_of(difference: Difference) -> Mend | None:
    """Returns what would take a difference out of the way, if the prompt's code can do that."""
    if not difference.spoils_rest:
        return None
    if difference.kind in _MENDED_BY_SORTING:
        return SORT, ALL_TOOLS if difference.role == TOOLS else difference.block_path
    if difference.kind in _MOVED_FROM_ANYWHERE:
        return MOVE, difference.block_path
    # Other text is left where it is in a tool, and in a turn that has been answered.
    is_free = difference.role == SYSTEM or not (difference.role == TOOLS or difference.is_answered)
    if difference.kind == "text" and is_free:
        return MOVE, difference.block_path
    return None


class PromptArea:
    """The order of the parts of a log's bodies, and the places of their breakpoints."""

    def __init__(self, space: LogSpace, ways_to_last: Sequence[Choices]) -> None:
        self._space = space
        self._ways_to_last = ways_to_last
        self._places: dict[tuple[object, object], list[str]] = {}

    def is_pinged(self, config: Config) -> bool:
        """Returns whether the configuration has pings."""
        return self._space.value(config, KEEP_ALIVE) is not None

    def openings(self, may_change_content: bool) -> Iterator[Choices]:
        """Yields the bodies as they are and with all mended, each under the likeliest markings."""
        layouts = [self._layout([])]
        if may_change_content and self._mends:
            layouts.append(self._layout(self._mends))
        for layout in layouts:
            yield layout
            places = self._places_in(layout)
            options = [*([place] for place in places), places[:2], places[:3]]
            ends = [[], *([end] for end in self._ends)]
            for chosen, end, marking in product([[], *options], ends, self._markings):
                if chosen or end:
                    yield layout | marking | {BREAKPOINTS: tuple(sorted(chosen + end))}
            yield from (layout | choices for choices in self._lasting(places))

    def _lasting(self, places: list[str]) -> Iterator[Choices]:
        """Yields each way to keep a head, with the present breakpoints and with the usual ones."""
        for way in self._ways_to_last:
            yield way
            for chosen, end in product([places[:1], places[:3]], [[], self._ends[:1]]):
                if chosen:
                    yield way | {BREAKPOINTS: tuple(sorted(chosen + end))}

    def refinements(self, config: Config) -> Iterator[Choices]:
        """Yields the configuration with a place more or fewer, a mend fewer, or other pings."""
        space = self._space
        if pings := dict(config).get(KEEP_ALIVE):
            for count in PING_COUNTS:
                yield {KEEP_ALIVE: pings._replace(most=count)}
        for slot in (SORT, MOVE):
            for path in set(dict(config).get(slot) or ()) - set(space.present[slot] or ()):
                yield {slot: _toggled(space.value(config, slot), path)}
        if chosen := space.value(config, BREAKPOINTS):
            layout = {slot: space.value(config, slot) for slot in (SORT, MOVE)}
            for place in dict.fromkeys([*self._places_in(layout), *self._ends, *chosen]):
                yield {BREAKPOINTS: _toggled(chosen, place)}

    def _layout(self, mends: Sequence[Mend]) -> Choices:
        """Returns the choices that add these mends to any that the user has stated."""
        layout = {}
        for slot in (SORT, MOVE):
            paths = [*(self._space.present[slot] or ()), *(p for s, p in mends if s == slot)]
            layout[slot] = tuple(dict.fromkeys(paths)) or None
        return layout

    @cached_property
    def _mends(self) -> list[Mend]:
        """Returns the mends of the dearest differences, and of those that these had hidden."""
        mends: list[Mend] = []
        for _ in range(_ROUNDS):
            recording = self._space.recording_of(self._space.with_(NO_CHANGE, self._layout(mends)))
            differences = filter(None, (spot.difference for spot in recording.spots.values()))
            found = list(dict.fromkeys([*mends, *filter(None, map(mend_of, differences))]))
            if found[:_MOST_MENDS] == mends:
                break
            mends = found[:_MOST_MENDS]
        return mends

    def _places_in(self, layout: Choices) -> list[str]:
        """Returns the places at which a breakpoint can pay, once the bodies are so arranged."""
        space = self._space
        if not (space.marked_models or space.rented_markings):
            return []
        key = layout[SORT], layout[MOVE]
        if key not in self._places:
            places = Places(space.recording_of(space.with_(NO_CHANGE, layout)))
            minimum = min(model.rules.min_tokens for model in space.models)
            found = places.worth_trying(minimum, _MOST_PLACES)
            # A lone conversation's system prompt outlasts any edit of its history.
            if self._ends and len(places.of(LAST_SYSTEM)):
                found.append(LAST_SYSTEM)
            if not space.marked_models or space.is_rented:
                # Gemini refuses tools and a system instruction beside an explicit cache.
                found = list(filter(places.holds_whole_head, found))
            self._places[key] = list(dict.fromkeys(found))
        return self._places[key]

    @cached_property
    def _ends(self) -> list[str]:
        """Returns the places at the end of a prompt, if any request has a reply in it."""
        space = self._space
        has_turns = (space.recording.parents != NONE).any() or len(
            Places(space.recording).of(HISTORY)
        )
        return [END, HISTORY, LAST_REPLY] if space.marked_models and has_turns else []

    @cached_property
    def _markings(self) -> list[Choices]:
        """Returns the lifetimes to try new breakpoints with, and with the automatic one and not."""
        space = self._space
        if not space.marked_models:
            return space.rented_markings
        lifetimes = [space.present[TTL] or None, *(["long"] if space.offers_long else [])]
        automatic = [space.present[AUTO_CACHE], *([False] if space.is_automatic else [])]
        return [{TTL: ttl, AUTO_CACHE: auto} for ttl, auto in product(lifetimes, automatic)]


def _toggled(names: Sequence[str], name: str) -> tuple[str, ...] | None:
    """Returns the names with one added or taken out, or None if none is left."""
    if name in names:
        return tuple(each for each in names if each != name) or None
    return tuple(sorted([*names, name]))
