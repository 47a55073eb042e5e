"""The choices in a scenario that are worth trying.

A marking says which segments have a breakpoint, and with what lifetimes.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, combinations, product, zip_longest

from cachecast.client.policy import ping_interval
from cachecast.core.outlook import Outlook
from cachecast.prompts.levels import levels
from cachecast.providers.markers import LONG, SHORT, Marker
from cachecast.studies.guesses.finding import slower_evals
from cachecast.studies.optimize.config import REFRESH, Choices, Config, Pings
from cachecast.studies.optimize.scenarios import layouts
from cachecast.studies.optimize.scenarios.layouts import Padding
from cachecast.studies.optimize.scenarios.routings import routings_in, routings_of
from cachecast.studies.optimize.scenarios.space import ScenarioSpace, Site
from cachecast.studies.optimize.space import Moves, OwnRoutings
from cachecast.studies.optimize.upkeep import (
    FIRST_PINGS,
    PING_COUNTS,
    RENTED_LIFETIMES,
    ping_lifetimes,
    pingable,
)
from cachecast.traffic.segment import Segment

_MOST_LEVELS = 4
# A turn of so many blocks puts the last call's entry out of the usual lookback.
_WIDE_TURN = 20
# No prompt is padded to a minimum this large, which only turns a cache off.
_LARGEST_MINIMUM = 1e6
# Another schedule may call for other breakpoints, and those for another schedule. It may also put
# another layout or marking in the lead.
_ROUNDS_WITH_SCHEDULES, _LEADERS_WITH_SCHEDULES = 6, 5
# Of schedules that cost about the same, one is preferred that bears replies so many times as slow.
_SLOWER = 4

_Markers = dict[str, Marker]
"""The segments that have a breakpoint, by name."""


def moves_in(space: ScenarioSpace) -> Moves:
    """Returns what is worth trying in a scenario."""
    areas = [_PromptArea(space, site) for site in space.sites]
    caching_off: Choices = {}
    for area in areas:
        caching_off |= area.marked({}, last=None) | area.without_upkeep()
    moves = Moves(
        areas=areas,
        routings=routings_in(space),
        caching_off=caching_off,
        primers=[slot for slot in space.present if slot.kind == "prime"],
    )
    if len(space.parts) > 1:
        moves = moves._replace(own_routings=dict(enumerate(area.own_routings() for area in areas)))
    if space.matrices:
        return moves._replace(
            rounds=_ROUNDS_WITH_SCHEDULES,
            leaders=_LEADERS_WITH_SCHEDULES,
            slower=slower_evals(space.setup, _SLOWER),
        )
    return moves


@dataclass(frozen=True)
class _PromptArea:
    """A prompt's layout, breakpoints and pings, each of which needs the others to pay."""

    space: ScenarioSpace
    site: Site

    def is_pinged(self, config: Config) -> bool:
        return any(self.space.value(config, slot) for slot in self.site.part_slots("keep_alive"))

    def openings(self, may_change_content: bool) -> Iterator[Choices]:
        """Yields every layout and marking, without pings and with some, on likely schedules."""
        traffic = self.site.parts[0].traffic
        orders = [self.site.prompt]
        if may_change_content:
            orders = layouts.orders(self.site.prompt, traffic)
        for order in orders:
            its_levels = levels(order, traffic)
            paddings: list[Padding | None] = [None]
            if may_change_content and self._minimum < _LARGEST_MINIMUM:
                paddings += layouts.paddings(order, its_levels, self._minimum)
            for padding, schedule in product(paddings, self._likely_schedules(order)):
                yield from self._each_marking(self._laid_out(order, padding) | schedule, order)

    def refinements(self, config: Config) -> Iterator[Choices]:
        """Yields other pings, a second breakpoint on a history, and the move to a long lifetime.

        A suite with `across` also gets other schedules, and other markings on its present one.
        """
        site = self.site
        slots = [site.segment_slot(segment.name, "cache") for segment in site.prompt]
        if not site.can_rent:
            slots += site.part_slots("auto_cache")
        markers = [self.space.value(config, slot) for slot in slots]
        lifetime = self._shortest_lifetime(markers)
        for slot in site.part_slots("keep_alive"):
            yield {slot: None}
            if lifetime:
                for age, count in product(ping_lifetimes(lifetime, site.models), PING_COUNTS):
                    yield {slot: Pings(ping_interval(age), count)}
        if any(markers):
            yield from self._history_refinements(lifetime)
        for matrix in site.matrices:
            loops = self.space.value(config, matrix.order_slot)
            yield from matrix.alternatives(loops, self.space.value(config, matrix.prime_slot))
        if site.matrices:
            segments = {segment.name: segment for segment in site.prompt}
            order = [segments[name] for name in self.space.value(config, site.order_slot)]
            yield from self._each_marking({}, order)

    def own_routings(self) -> OwnRoutings:
        """Returns the ways to route this prompt's workloads, and the markings to judge them by."""
        prompt = self.site.prompt
        markings = list(self._markings(prompt))
        most = max(map(len, markings))
        fullest = [markers for markers in markings if len(markers) == most]
        trials = [
            trial
            for schedule in self._likely_schedules(prompt)
            for trial in self._each_of(fullest, schedule, prompt)
        ]
        return OwnRoutings(routings_of(self.site), trials)

    def _likely_schedules(self, order: list[Segment]) -> list[Choices]:
        """Returns the schedules that suit a layout, or one choice of nothing without `across`."""
        matrices = self.site.matrices
        if not matrices:
            return [{}]
        schedules = []
        # Several suites take their first schedules together, then their second ones, and so on.
        for of_each in zip_longest(*(each.likely_for(order) for each in matrices), fillvalue={}):
            schedules.append({slot: value for each in of_each for slot, value in each.items()})
        return schedules

    def _each_marking(self, chosen: Choices, order: list[Segment]) -> Iterator[Choices]:
        """Yields what is `chosen` with each marking of a prompt in this order, and its upkeep."""
        return self._each_of(self._markings(order), chosen, order)

    def _each_of(
        self, markings: Iterable[_Markers], chosen: Choices, order: list[Segment]
    ) -> Iterator[Choices]:
        can_ping = bool(levels(order, self.site.parts[0].traffic))
        for markers in markings:
            choices = chosen | self.without_upkeep() | self.marked(markers, order[-1])
            yield from self._with_upkeep(choices, order, markers, can_ping)

    def without_upkeep(self) -> Choices:
        """Returns the choice of no pings, and of no move to the long lifetime."""
        return dict.fromkeys(
            self.site.part_slots("keep_alive") + self.site.part_slots("long_after")
        )

    def marked(self, markers: _Markers, last: Segment | None) -> Choices:
        """Returns the choices of `cache` and `auto_cache` that give just these breakpoints.

        `last` is the prompt's last segment, on which an automatic breakpoint would land.
        """
        site = self.site
        auto_slots = site.part_slots("auto_cache")
        has_breakpoints = any(model.rules.has_breakpoints for model in site.models)
        if not markers and not has_breakpoints:
            # There is nothing to unmark. A model with a cache to rent uses its implicit one.
            return dict.fromkeys(auto_slots, True) if site.can_rent else {}
        choices: Choices = {
            site.segment_slot(segment.name, "cache"): markers.get(segment.name, False)
            for segment in site.prompt
        }
        return choices | self._automatic_choices(markers, last)

    def _automatic_choices(self, markers: _Markers, last: Segment | None) -> Choices:
        """Returns the choices that keep the automatic breakpoint only where it is of use.

        That is where it is on already, and the last segment is to have the default lifetime.
        """
        site, present = self.site, self.space.present
        auto_slots = site.part_slots("auto_cache")
        is_wanted = last is not None and markers.get(last.name) is True and not site.can_rent
        choices: Choices = {slot: is_wanted and present[slot] is True for slot in auto_slots}
        if last and all(choices.values()):
            # It marks the last segment for every part, so no explicit breakpoint is added there.
            last_slot = site.segment_slot(last.name, "cache")
            choices[last_slot] = present[last_slot] is True
        return choices

    @property
    def _minimum(self) -> float:
        """Returns the shortest prefix that all the models read, in the scenario's own tokens."""
        rules = [model.rules for model in self.site.models]
        tokens = max(max(each.min_tokens, each.step) + each.tail_tokens for each in rules)
        # Where the count is not sure, the padding must be enough for the lowest.
        return tokens / self.site.parts[0].token_scale(Outlook.BEST)

    def _laid_out(self, order: list[Segment], padding: Padding | None) -> Choices:
        """Returns the choices for this order and padding, which undo any earlier layout."""
        site = self.site
        choices: Choices = {site.order_slot: tuple(segment.name for segment in order)}
        for segment, key in product(order, ("tokens", "breakpoints")):
            choices[site.segment_slot(segment.name, key)] = None
        if padding:
            choices[site.segment_slot(padding.segment, "tokens")] = padding.tokens
        return choices

    def _within_limit(self, order: list[Segment]) -> list[Segment]:
        """Returns the first segments, as far as the models can cache so long a prefix."""
        limit = min(model.longest_prefix or math.inf for model in self.site.models)
        scale = self.site.parts[0].token_scale(Outlook.WORST)
        lengths = accumulate(segment.tokens.mean * scale for segment in order)
        return [segment for segment, end in zip(order, lengths, strict=True) if end <= limit]

    def _markings(self, order: list[Segment]) -> Iterator[_Markers]:
        """Yields each marking worth trying, with breakpoints only at the ends of levels.

        A level ends where the prompt begins to vary by something more.
        """
        ends = levels(self._within_limit(order), self.site.parts[0].traffic)
        if len(ends) > _MOST_LEVELS:  # the first few are shared most, and the last is longest
            ends = [*ends[: _MOST_LEVELS - 1], ends[-1]]
        names = [level.last.name for level in ends]
        yield {}
        if self.site.can_rent:  # one prefix is rented, for a time of the user's choosing
            for name, lifetime in product(names, RENTED_LIFETIMES):
                yield {name: lifetime}
        yield from self._short_and_long_markings(names)

    def _short_and_long_markings(self, names: list[str]) -> Iterator[_Markers]:
        """Yields each subset of these segments that the models allow, with each mix of lifetimes.

        Long breakpoints come first, since providers refuse or lift a short one before a long one.
        """
        models = [model for model in self.site.models if model.rules.has_breakpoints]
        if not models:
            return
        short, long = self.site.marker(models[0], SHORT), self.site.marker(models[0], LONG)
        offers_long = all(model.rules.has_long_lifetime for model in models)
        most_breakpoints = min(model.rules.max_breakpoints for model in models)
        for count in range(1, most_breakpoints + 1):
            most_long = count if offers_long else 0
            for chosen, long_count in product(combinations(names, count), range(most_long + 1)):
                long_ones, short_ones = chosen[:long_count], chosen[long_count:]
                yield dict.fromkeys(long_ones, long) | dict.fromkeys(short_ones, short)

    def _with_upkeep(
        self, choices: Choices, order: list[Segment], markers: _Markers, can_ping: bool
    ) -> Iterator[Choices]:
        """Yields the choices without upkeep, and with each kind that suits them.

        A rented entry can be refreshed on each use, and any other can be pinged. A history with
        wide turns also gets a second breakpoint.
        """
        site = self.site
        if site.can_rent:
            # Refreshing is off by default, so it is spelt out only to undo the scenario's own.
            must_turn_off = markers and self.space.present[REFRESH]
            choices = choices | {REFRESH: False if must_turn_off else None}
            if markers:
                yield choices | {REFRESH: True}
        choices = choices | self._for_wide_turns(order, markers)
        yield choices
        lifetime = self._shortest_lifetime(list(markers.values()))
        if can_ping and lifetime:
            pings = Pings(ping_interval(lifetime), FIRST_PINGS)
            yield choices | dict.fromkeys(site.part_slots("keep_alive"), pings)

    def _for_wide_turns(self, order: list[Segment], markers: _Markers) -> Choices:
        """Returns a second breakpoint for each marked history whose turns outrun the lookback."""
        choices: Choices = {}
        for segment in order:
            is_wide = segment.adds and segment.block_count >= _WIDE_TURN
            if is_wide and segment.name in markers and not segment.breakpoints:
                choices[self.site.segment_slot(segment.name, "breakpoints")] = "last_two"
        return choices

    def _history_refinements(self, lifetime: float | None) -> Iterator[Choices]:
        """Yields, for a history with one breakpoint, a second one and a move to the long lifetime.

        The move comes after a pause of `lifetime`, replaces any pings, and is not for sub-agents.
        """
        site = self.site
        for segment in site.prompt:
            if not segment.adds or segment.breakpoints:
                continue
            yield {site.segment_slot(segment.name, "breakpoints"): "last_two"}
            if lifetime and not site.parts[0].parent:
                for slot in site.part_slots("long_after"):
                    no_pings = dict.fromkeys(site.part_slots("keep_alive"))
                    yield {slot: float(lifetime)} | no_pings

    def _shortest_lifetime(self, markers: list[Marker]) -> float | None:
        """Returns the lifetime for which pings would be timed, or None if they could not help."""
        if self.site.can_rent and any(markers):
            return None
        has_short = any(marker is True for marker in markers)
        lifetimes = []
        for rules in (model.rules for model in self.site.models):
            if not rules.has_breakpoints or has_short:
                lifetimes.append(rules.safe_age)
            elif any(markers):  # all of them are long
                lifetimes.append(rules.lifetimes[-1])
        return pingable(lifetimes)
