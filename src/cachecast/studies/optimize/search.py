"""Finds the safe configuration that is expected to cost least, and then the simplest as cheap."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from cachecast.core import progress
from cachecast.experiment.replications import PRECISION
from cachecast.studies.optimize.config import (
    LAYOUT,
    MARKING,
    NO_CHANGE,
    Choices,
    Config,
    changes_content,
    only,
    simpler,
    trouble,
)
from cachecast.studies.optimize.judge import Judge, ties
from cachecast.studies.optimize.outcome import BEST, SAME_PROMPT
from cachecast.studies.optimize.safety import Safety, Steadiness
from cachecast.studies.optimize.space import Area, Moves, OwnRoutings

# After a glance, a candidate is still in if it is within this factor of the cheapest.
_STILL_IN = 1.03
_CHEAPEST_FINALISTS, _SIMPLEST_FINALISTS = 8, 3
# So many of the cheapest openings with pings are refined, besides the cheapest of all.
_PINGED_STARTS = 2
# Schedules within this factor of the cheapest are tried with slower replies, up to so many.
_ABOUT_AS_CHEAP, _MOST_SCHEDULES = 1.01, 12


def best_configs(judge: Judge, moves: Moves) -> tuple[dict[str, Config], "Search"]:
    """Returns the best configuration by its name, with the search that found it.

    If that changes what the model reads, the best one that does not is there too.
    """
    search = Search(judge, moves, may_change_content=True)
    with progress.part(0.85):
        found = {BEST: search.best()}
    if changes_content(found[BEST]):
        found[SAME_PROMPT] = Search(judge, moves, may_change_content=False).best()
    return found, search


def _distinct(configs: list[Config], *kinds: str) -> list[Config]:
    """Returns the configurations that differ from all earlier ones in changes of these kinds."""
    first_with: dict[Config, Config] = {}
    for config in configs:
        first_with.setdefault(only(config, *kinds), config)
    return list(first_with.values())


class Search:
    """One search of a space. With `may_change_content` it reorders and pads prompts too."""

    def __init__(self, judge: Judge, moves: Moves, may_change_content: bool) -> None:
        self._judge = judge
        self._space = judge.space
        self._safety = Safety(judge)
        self._steadiness: Steadiness | None = None
        self._moves = moves
        self._may_change_content = may_change_content
        self.seen: dict[Config, float] = {}
        """Every candidate so far, with its rough cost."""
        self.gamble: Config | None = None
        """The configuration that is expected to cost least, if it was left out as unsafe."""

    def best(self) -> Config:
        """Returns the simplest configuration that is as cheap as any."""
        space, moves = self._space, self._moves
        # Priming and sticky routing may be what makes caching pay at all, so they are there first.
        primed = space.with_(NO_CHANGE, dict.fromkeys(moves.primers, True))
        starts = [space.with_(primed, routing) for routing in moves.routings]
        if len(moves.areas) > 1:  # a descent for every routing would take too long
            starts = self._ranked(starts)[:1]
        with progress.part(0.6):
            found = [self._descend(start) for start in progress.each(starts)]
            rerouted = self._tried(found[0], moves.routings)[0]
            if len(starts) < len(moves.routings) and rerouted != found[0]:
                # What was chosen for the other routing may not be the best for this one.
                rerouted = self._descend(rerouted)
            cheapest = self._ranked([*found, rerouted])[0]
            # Priming may not be needed after all. Trying that puts it in `seen`, for the finalists.
            self._tried(cheapest, [dict.fromkeys(moves.primers, False)])
        with progress.part(0.1):
            finalists = self._finalists()
        return self._simplest(finalists)

    def _ranked(self, configs: Iterable[Config]) -> list[Config]:
        """Returns the configurations from the cheapest on, and notes their costs in `seen`."""
        configs = list(configs)
        self.seen |= self._judge.costs(configs)
        return self._judge.ranked(configs)

    def _tried(self, start: Config, options: Iterable[Choices]) -> list[Config]:
        """Returns the start and all that these options make of it, the cheapest first."""
        return self._ranked([start, *(self._space.with_(start, choices) for choices in options)])

    def _descend(self, config: Config) -> Config:
        """Returns the best that can be reached by choosing in each area in turn."""
        for number, area in enumerate(progress.each(self._moves.areas)):
            own = self._moves.own_routings.get(number, OwnRoutings())
            config = self._best_in(area, self._routed(config, own.ways, own.markings))
            # The marking that has won may favour another way than those that cache the most.
            rerouted = self._routed(config, own.ways, markings=[{}])
            if rerouted != config:
                config = self._best_in(area, rerouted)
        return config

    def _routed(
        self, config: Config, ways: Sequence[Choices], markings: Sequence[Choices]
    ) -> Config:
        """Returns the configuration with the way of routing that clearly pays most, if any does.

        Each way is judged by the cheapest of the markings, which is not kept.
        """
        if not ways:
            return config
        costs = {}
        for way in [{}, *ways]:
            routed = self._space.with_(config, way)
            costs[routed] = self.seen[self._tried(routed, markings)[0]]
        cheapest = min(costs, key=costs.__getitem__)
        return cheapest if costs[cheapest] < (1 - PRECISION) * costs[config] else config

    def _best_in(self, area: Area, config: Config) -> Config:
        """Returns the best that can be reached by choosing in this area alone."""
        with progress.part(0.6):
            leaders = self._tried(config, area.openings(self._may_change_content))
        # Another number of pings may turn the order of the leaders round.
        pinged = [leader for leader in leaders if area.is_pinged(leader)]
        layouts = _distinct(leaders, *LAYOUT)[: self._moves.leaders]
        markings = _distinct(leaders, *LAYOUT, *MARKING)[: self._moves.leaders]
        starts = list(dict.fromkeys(layouts + markings + pinged[:_PINGED_STARTS]))
        return self._ranked(self._refined(area, start) for start in progress.each(starts))[0]

    def _refined(self, area: Area, config: Config) -> Config:
        """Returns the configuration after taking the area's best refinement, round by round."""
        for _ in range(self._moves.rounds):
            better = self._tried(config, area.refinements(config))[0]
            if better == config:
                break
            config = better
        return config

    def _finalists(self) -> list[Config]:
        """Returns the candidates that get a close look.

        They are the cheapest and the simplest of the safe ones that are still in, the present
        settings, and no caching.
        """
        always = [NO_CHANGE, self._space.with_(NO_CHANGE, self._moves.caching_off)]
        ranked = [c for c in self._ranked([*self.seen, *always]) if math.isfinite(self.seen[c])]
        (leader,) = self._first_safe(ranked, 1)
        if leader != ranked[0]:
            self.gamble = ranked[0]
        if self._moves.slower:
            alike = [c for c in ranked if self.seen[c] <= _ABOUT_AS_CHEAP * self.seen[leader]]
            schedules = _distinct([leader, *alike], "run_order", "prime")
            slower = self._judge.after(self._moves.slower)
            self._steadiness = Steadiness(slower, self._first_safe(schedules, _MOST_SCHEDULES))
        still_in = [c for c in ranked if self.seen[c] <= _STILL_IN * self.seen[leader]]
        return [
            *self._first_safe(still_in, _CHEAPEST_FINALISTS),
            *self._first_safe(sorted(still_in, key=trouble), _SIMPLEST_FINALISTS),
            *self._first_safe(always, len(always)),
        ]

    def _first_safe(self, configs: Iterable[Config], count: int) -> list[Config]:
        """Returns the first so many that are safe. That takes runs, so no more are tried."""
        if self._steadiness:
            configs = filter(self._steadiness.allows, configs)
        return list(islice(filter(self._safety.allows, configs), count))

    def _simplest(self, finalists: list[Config]) -> Config:
        """Returns the least troublesome configuration that ties with the cheapest finalist.

        Changes are dropped from it for as long as what is left still ties.
        """
        quotes = self._judge.closely(dict.fromkeys(finalists))
        tried = set(finalists)
        while True:
            cheapest = min(quotes.values(), key=lambda quote: quote.mean_cost)
            tied = [each for each in quotes if ties(quotes[each], cheapest)]
            config = min(tied, key=trouble)
            # A glance decides which simpler forms of it deserve a close look.
            costs = self._judge.costs([config, *simpler(config)])
            bound = _STILL_IN * costs[config]
            untried = [each for each, cost in costs.items() if each not in tried and cost <= bound]
            untried = self._first_safe(untried, len(untried))
            if not untried:
                return config
            tried.update(untried)
            quotes |= self._judge.closely(untried)
