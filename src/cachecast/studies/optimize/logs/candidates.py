"""The policies for a log that are worth trying.

A marking is a choice of `ttl`, `head_ttl` and `auto_cache`. In each, None leaves the breakpoints as
they were logged.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from cachecast.client.policy import ping_interval
from cachecast.core.arrays import INSTANT, previous_alike
from cachecast.core.quantities import MINUTE
from cachecast.experiment import budget
from cachecast.providers.markers import Marker
from cachecast.studies.optimize.config import ROUTING, Choices, Config, Pings
from cachecast.studies.optimize.logs.prompt_choices import PromptArea
from cachecast.studies.optimize.logs.space import (
    AUTO_CACHE,
    HEAD_TTL,
    KEEP_ALIVE,
    LONG_AFTER,
    PRIME,
    TTL,
    LogSpace,
)
from cachecast.studies.optimize.space import Area, Moves
from cachecast.studies.optimize.upkeep import PING_COUNTS, ping_lifetimes
from cachecast.traffic.client_settings import MOST_PINGS

# Values for `ttl` and `head_ttl`. The head's is never the shorter, which providers refuse or lift.
_LIFETIMES = [
    (None, None),
    (False, None),
    (True, None),
    ("long", None),
    (False, True),
    (False, "long"),
    (True, "long"),
    (None, "long"),
]
_FEW_PING_COUNTS = (2, 8)
_PAUSES = [minutes * MINUTE for minutes in (1 / 6, 0.5, 1, 2, 3, 4, 5, 10, 20, 30)]
_ROUNDS = 4


def moves_in(space: LogSpace) -> Moves:
    """Returns what is worth trying for a log."""
    routing = space.setup.routing
    ways = [routing.by]
    if routing.caches > 1 and routing.by != "conversation":
        ways.append("conversation")
    caching_off = space.as_logged
    if space.marked_models:
        caching_off = caching_off | {TTL: False}
        if space.present[AUTO_CACHE]:  # the two would contradict each other
            caching_off[AUTO_CACHE] = None
    lifetimes = _LogArea(space)
    areas: list[Area] = [lifetimes]
    if space.recording.log.has_bodies:
        areas.insert(0, PromptArea(space, list(lifetimes.ways_to_last())))
    return Moves(
        areas=areas,
        primers=[PRIME] if space.can_race and not space.is_batch else [],
        routings=[{ROUTING: way} for way in ways],
        caching_off=caching_off,
        rounds=_ROUNDS,
    )


class _LogArea:
    """The lifetimes of a log's breakpoints, and what keeps them up."""

    def __init__(self, space: LogSpace) -> None:
        self._space = space

    def is_pinged(self, config: Config) -> bool:
        return self._space.value(config, KEEP_ALIVE) is not None

    def openings(self, may_change_content: bool) -> Iterator[Choices]:
        """Yields each marking alone, with pings, and with the move to the long lifetime."""
        markings = [self._space.as_logged | marking for marking in self._markings()]
        counts = self._affordable_counts(len(markings))
        for marking in markings:
            yield marking
            for pings in self._pings(marking, counts):
                yield marking | {KEEP_ALIVE: pings}
            may_be_short = marking[TTL] in (None, True) or marking[HEAD_TTL] is True
            if may_be_short:
                for pause in self._distinct_pauses:
                    yield marking | {LONG_AFTER: pause}

    def refinements(self, config: Config) -> Iterator[Choices]:
        """Yields other markings, other pings, and other pauses before the long lifetime."""
        space = self._space
        yield from self._markings()
        counts = list(self._affordable_counts(_ROUNDS))
        if pings := space.value(config, KEEP_ALIVE):
            counts += [max(pings.most - 1, 1), min(pings.most + 1, MOST_PINGS)]
        marking = {slot: space.value(config, slot) for slot in (TTL, HEAD_TTL)}
        for other in [None, *self._pings(marking, counts)]:
            yield {KEEP_ALIVE: other}
        for pause in [None, *self._distinct_pauses]:
            yield {LONG_AFTER: pause}

    def ways_to_last(self) -> Iterator[Choices]:
        """Yields a few ways to keep a head for longer, which may be what makes a breakpoint pay."""
        space = self._space
        if space.is_rented or not space.marked_models:
            return
        lifetimes: list[Marker] = [True]
        if space.offers_long:
            lifetimes.append("long")
            yield {TTL: True, HEAD_TTL: "long"}
        for ttl in lifetimes:
            marking = {TTL: ttl, HEAD_TTL: None}
            for pings in self._pings(marking, _FEW_PING_COUNTS):
                yield marking | {KEEP_ALIVE: pings}

    def _markings(self) -> Iterator[Choices]:
        """Yields each marking that the models offer and that can make a difference to the log."""
        space = self._space
        yield from space.rented_markings
        if not space.marked_models:
            yield {}
            return
        if space.is_rented:
            yield {AUTO_CACHE: True, TTL: None}
            return
        for auto, (ttl, head_ttl) in product(self._automatic_choices(), _LIFETIMES):
            is_offered = space.offers_long or "long" not in (ttl, head_ttl)
            is_offered &= not (auto and ttl is False)  # that would be on and off at once
            if is_offered and (head_ttl is None or self._has_heads(auto)):
                yield {TTL: ttl, HEAD_TTL: head_ttl, AUTO_CACHE: auto}

    def _has_heads(self, auto_cache: object) -> bool:
        """Returns whether `head_ttl` has a breakpoint to act on, under this `auto_cache`.

        It acts on the first of several, and the automatic breakpoint can be the second.
        """
        if self._space.has_heads or auto_cache or self._space.recording.log.has_bodies:
            return True
        return auto_cache is None and self._space.is_automatic

    def _automatic_choices(self) -> list[object]:
        """Returns the present `auto_cache`, and its other values that can make a difference."""
        space = self._space
        present = space.present[AUTO_CACHE]
        prompts = space.recording.prompts
        is_marked_at_end = prompts.stops["mark"][prompts.last_blocks()].all()
        choices = [present]
        if self._space.is_automatic or present:
            choices.append(False)
        if not is_marked_at_end:
            choices.append(True)
        return list(dict.fromkeys(choices))

    def _pings(self, marking: Choices, counts: Sequence[int]) -> Iterator[Pings]:
        """Yields pings of each count, timed for the marking's lifetime, if it caches anything."""
        space = self._space
        # A `ttl` of None keeps the logged breakpoints, but a `head_ttl` of None adds nothing.
        in_use = {marking[TTL], marking[HEAD_TTL] or False} - {False}
        lifetime = space.pinged_lifetime(all_long=in_use == {"long"})
        if in_use and lifetime:
            for age, count in product(ping_lifetimes(lifetime, space.models), counts):
                yield Pings(ping_interval(age), count)

    def _affordable_counts(self, markings: int) -> Sequence[int]:
        """Returns the counts of pings to try, as the budget allows for so many markings."""
        affordable = budget.EVERY_PING_COUNT / budget.effort(self._space.baseline) / markings
        if affordable >= self._most_that_can_pay:
            return range(1, self._most_that_can_pay + 1)
        if affordable >= len(PING_COUNTS):
            return PING_COUNTS
        return _FEW_PING_COUNTS

    @cached_property
    def _most_that_can_pay(self) -> int:
        """Returns the most pings that can pay: more would cost more than the miss they prevent."""
        reads = self._space.baseline.prices.most_reads_per_miss()
        return min(math.ceil(reads), max(PING_COUNTS))

    @cached_property
    def _distinct_pauses(self) -> list[float]:
        """Returns the values for `long_after` that would each act on another set of gaps.

        Of pauses that the same gaps of the log reach, only the longest is kept.
        """
        if not self._space.offers_long:
            return []
        recording = self._space.recording
        previous = previous_alike(recording.conversations.number)
        gaps = (recording.log.time - recording.log.time[previous])[previous >= 0]
        by_gap_count = {np.count_nonzero(gaps >= pause - INSTANT): pause for pause in _PAUSES}
        return [pause for gap_count, pause in by_gap_count.items() if gap_count]
