"""Finds the cheapest configuration, and then the simplest that ties with it."""

import math
from collections.abc import Iterable

from cachecast.studies.optimize.config import NO_CHANGE, Choices, Config, trouble
from cachecast.studies.optimize.judge import Judge, ties
from cachecast.studies.optimize.space import Area, Moves

# After a glance, a candidate is still in if it is within this factor of the cheapest.
_STILL_IN = 1.03
_CHEAPEST_FINALISTS, _SIMPLEST_FINALISTS = 8, 3
_PINGED_STARTS = 2


class Search:
    """One search of a space. With `may_change_content` it reorders and pads prompts too."""

    def __init__(self, judge: Judge, moves: Moves, may_change_content: bool) -> None:
        self._judge = judge
        self._space = judge.space
        self._moves = moves
        self._may_change_content = may_change_content
        self.seen: dict[Config, float] = {}
        """Every candidate so far, with its rough cost."""

    def best(self) -> Config:
        """Returns the simplest configuration that is as cheap as any."""
        space, moves = self._space, self._moves
        # Priming and sticky routing may be what makes caching pay at all, so they are there first.
        primed = space.with_(NO_CHANGE, dict.fromkeys(moves.primers, True))
        starts = [space.with_(primed, routing) for routing in moves.routings]
        if len(moves.areas) > 1:
            starts = self._ranked(starts)[:1]
        found = [self._descend(start) for start in starts]
        found.append(self._tried(found[0], moves.routings)[0])
        self._tried(self._ranked(found)[0], [dict.fromkeys(moves.primers, False)])
        return self._simplest(self._finalists())

    def _ranked(self, configs: Iterable[Config]) -> list[Config]:
        configs = list(configs)
        self.seen |= self._judge.costs(configs)
        return self._judge.ranked(configs)

    def _tried(self, start: Config, options: Iterable[Choices]) -> list[Config]:
        """Returns the start and all that these options make of it, the cheapest first."""
        return self._ranked([start, *(self._space.with_(start, choices) for choices in options)])

    def _descend(self, config: Config) -> Config:
        """Returns the best that can be reached by choosing in each area in turn."""
        for area in self._moves.areas:
            leaders = self._tried(config, area.openings(self._may_change_content))
            # Another number of pings may turn the order of the leaders round.
            pinged = [leader for leader in leaders if area.is_pinged(leader)]
            starts = dict.fromkeys(leaders[:1] + pinged[:_PINGED_STARTS])
            config = self._ranked(self._refined(area, start) for start in starts)[0]
        return config

    def _refined(self, area: Area, config: Config) -> Config:
        for _ in range(self._moves.rounds):
            better = self._tried(config, area.refinements(config))[0]
            if better == config:
                break
            config = better
        return config

    def _finalists(self) -> list[Config]:
        always = [NO_CHANGE, self._space.with_(NO_CHANGE, self._moves.caching_off)]
        ranked = self._ranked([*self.seen, *always])
        bound = _STILL_IN * self.seen[ranked[0]]
        close = [c for c in ranked if self.seen[c] <= bound and math.isfinite(self.seen[c])]
        simplest = sorted(close, key=trouble)
        return [*close[:_CHEAPEST_FINALISTS], *simplest[:_SIMPLEST_FINALISTS], *always]

    def _simplest(self, finalists: list[Config]) -> Config:
        """Drops changes from the winner for as long as what is left ties with the cheapest."""
        samples = self._judge.closely(dict.fromkeys(finalists))
        tried = set(finalists)
        while True:
            cheapest = min(samples.values(), key=lambda sample: sample.mean_cost)
            config = min((each for each in samples if ties(samples[each], cheapest)), key=trouble)
            costs = self._judge.costs([config, *_simpler(config)])
            bound = _STILL_IN * costs[config]
            untried = [each for each, cost in costs.items() if each not in tried and cost <= bound]
            if not untried:
                return config
            tried.update(untried)
            samples |= self._judge.closely(untried)


def _simpler(config: Config) -> list[Config]:
    """Returns the configuration without each of its changes, and without each kind of them."""
    simpler = [config - {item} for item in sorted(config, key=repr)]
    for kind in sorted({slot.kind for slot, _ in config}):
        simpler.append(Config(item for item in config if item[0].kind != kind))
    return simpler
