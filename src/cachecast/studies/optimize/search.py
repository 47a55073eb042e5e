"""Finds the cheapest configuration, and then the simplest that ties with it."""

import math
from collections.abc import Iterable

from cachecast.experiment.sample import COST
from cachecast.studies.optimize import candidates
from cachecast.studies.optimize.judge import Judge, ties
from cachecast.studies.optimize.slots import CHANGES_CONTENT, Choices, Config

_FINALISTS, _STILL_IN = 8, 1.03
# What a kind of change asks of the user, where moving a breakpoint asks 1.
_TROUBLE = {
    "keep_alive": 6,
    "order": 4,
    "tokens": 4,
    "by": 3,
    "long_after": 3,
    "prime": 2,
    "refresh": 2,
}


def trouble(config: Config) -> float:
    return sum(
        _TROUBLE.get(slot.kind, 1) + getattr(value, "most", 0) / 1000 for slot, value in config
    )


class Search:
    """`free` lets it reorder and pad."""

    def __init__(self, judge: Judge, free: bool) -> None:
        self._judge, self._space, self._free = judge, judge.space, free
        self.seen: dict[Config, float] = {}

    def _ranked(self, configs: Iterable[Config]) -> list[Config]:
        costs = self._judge.costs(configs)
        self.seen |= costs
        return sorted(
            costs,
            key=lambda config: (
                float(f"{costs[config]:.9g}"),
                trouble(config),
                sorted(map(repr, config)),
            ),
        )

    def _tried(self, start: Config, options: Iterable[Choices]) -> list[Config]:
        return self._ranked([start, *(self._space.with_(start, choices) for choices in options)])

    def _descend(self, config: Config) -> Config:
        """Layout, breakpoints and pings are chosen together, since each needs the others."""
        space = self._space
        for site in space.sites:
            leaders = self._tried(config, candidates.prompts(space, site, self._free))
            # Another cap on pings may turn the order of the leaders round.
            pinged = [
                c for c in leaders if any(space.value(c, slot) for slot in site.key("keep_alive"))
            ]
            starts = dict.fromkeys(leaders[:1] + pinged[:2])
            config = self._ranked(
                self._tried(c, candidates.refinements(space, site, c))[0] for c in starts
            )[0]
        return config

    def best(self) -> Config:
        space, nothing = self._space, Config()
        # Priming and sticky routing may be what makes caching pay at all, so they are there first.
        primed = space.with_(nothing, candidates.priming(space, True))
        routed = [space.with_(primed, routing) for routing in candidates.routings(space)]
        if len(space.sites) > 1:
            routed = self._ranked(routed)[:1]
        found = [self._descend(start) for start in routed]
        found += [self._tried(found[0], candidates.routings(space))[0]]
        best = self._ranked(found)[0]
        self._tried(best, [candidates.priming(space, False)])
        ranked = [
            c
            for c in self._ranked([*self.seen, candidates.caching_off(space), nothing])
            if math.isfinite(self.seen[c])
        ]
        close = [
            config for config in ranked if self.seen[config] <= _STILL_IN * self.seen[ranked[0]]
        ]
        simplest = sorted(close, key=trouble)[:3]
        return self._simplest(
            [*close[:_FINALISTS], *simplest, nothing, candidates.caching_off(space)]
        )

    def _simplest(self, finalists: list[Config]) -> Config:
        samples = self._judge.closely(dict.fromkeys(finalists))
        while True:
            cheapest = min(samples.values(), key=lambda sample: sample.series[:, COST].mean())
            config = min((c for c in samples if ties(samples[c], cheapest)), key=trouble)
            kinds = {slot.kind for slot, _ in config}
            fewer = [config - {item} for item in sorted(config, key=repr)]
            fewer += [
                frozenset(item for item in config if item[0].kind != kind) for kind in sorted(kinds)
            ]
            costs = self._judge.costs([config, *fewer])
            untried = [
                c
                for c in dict.fromkeys(fewer)
                if c not in samples and costs[c] <= _STILL_IN * costs[config]
            ]
            if not untried:
                return config
            samples |= self._judge.closely(untried)


def changes_content(config: Config) -> bool:
    return any(slot.kind in CHANGES_CONTENT for slot, _ in config)
