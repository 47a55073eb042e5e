"""The contest between the advice for a scenario and the configurations that come nearest to it."""

import math
from collections.abc import Collection, Iterator, Sequence

from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.scenario.schema import BASELINE, NO_CACHE
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.guesses.turning import CLEARLY
from cachecast.studies.optimize.advice import Advice
from cachecast.studies.optimize.config import LAYOUT, NO_CHANGE, Config, Slot, only
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.outcome import BEST
from cachecast.studies.optimize.safety import Safety
from cachecast.studies.optimize.scenarios.space import ScenarioSpace, Site
from cachecast.studies.optimize.scenarios.steps import steps_to
from cachecast.traffic.client_settings import MOST_PINGS

# They are shared out among the prompts, but each gets a few.
_MOST_RIVALS, _FEWEST_FOR_A_PROMPT = 10, 2
_PING_FACTORS = (0.5, 2, 5)
_UPKEEP = ("keep_alive", "long_after")


class ConfigContest:
    """A rival differs from the advice in one prompt's breakpoints and pings, or in one other step.

    No change at all and no cache are rivals too.
    """

    def __init__(self, advice: Advice[ScenarioSpace], runner: Runner) -> None:
        best, caching_off = advice.config, advice.caching_off
        self.space = advice.space
        self.favourite = BEST if best else BASELINE
        self._best = best
        self._runner = runner
        self._judges: dict[str, Judge] = {}
        self._site_by_rival: dict[Config, Site | None] = dict.fromkeys([NO_CHANGE, caching_off])
        """The rivals, each with the prompt in which it differs from the advice, if that is all."""
        for rival, site in self._other_markings(advice.seen):
            self._site_by_rival.setdefault(rival, site)
        for rival, site in self._other_ping_counts():
            self._site_by_rival.setdefault(rival, site)
        for site in self.space.sites:
            uncached = (best - _marking(best, site)) | _marking(caching_off, site)
            self._site_by_rival.setdefault(uncached, site)
        for rival in self._without_one_step():
            self._site_by_rival.setdefault(rival, None)
        # A short run may flatter a rival that a longer one has already turned down.
        for rival in [best, *self.cheaper_after([])]:
            self._site_by_rival.pop(rival, None)
        self._names = {caching_off: NO_CACHE, NO_CHANGE: BASELINE}

    def judge(self, changes: Sequence[Change]) -> Judge:
        """Returns the judge of the traffic that these changes make."""
        if repr(changes) not in self._judges:
            self._judges[repr(changes)] = Judge(self.space, self._runner, changes)
        return self._judges[repr(changes)]

    def cheaper_after(self, changes: Sequence[Change]) -> dict[Config, float]:
        """Returns the share that each rival saves after these changes, if it is safe and clear."""
        rivals = [
            each for each, site in self._site_by_rival.items() if self._bears_on(site, changes)
        ]
        savings = self._savings(changes, rivals)
        safety = Safety(self.judge(changes))
        return {c: saving for c, saving in savings.items() if saving > CLEARLY and safety.allows(c)}

    def savings(
        self, guess: Guess, value: float, among: Collection[str] | None = None
    ) -> dict[str, float]:
        """Returns the share that each rival saves on the advice, at a value of the guess."""
        changes = [guess.change(value)]
        if any(slot.key == guess.key for slot, _ in self._best):
            return {}  # the advice pads this segment to a length of its own
        if among is None:
            savings = self.cheaper_after(changes)
        else:
            savings = self._savings(changes, [c for c in self._names if self._names[c] in among])
        return {self._name(rival): saving for rival, saving in savings.items()}

    def _savings(self, changes: Sequence[Change], rivals: list[Config]) -> dict[Config, float]:
        costs = self.judge(changes).costs([self._best, *rivals])
        if not 0 < costs[self._best] < math.inf:
            return dict.fromkeys(rivals, 0.0)
        return {rival: 1 - costs[rival] / costs[self._best] for rival in rivals}

    def _bears_on(self, site: Site | None, changes: Sequence[Change]) -> bool:
        """Returns whether the changes can matter to a rival that differs only in this prompt."""
        if site is None or not changes:
            return True
        own = tuple(f"workloads.{(part.parent or part).name}." for part in site.parts)
        return any(c.key.startswith(own) or not c.key.startswith("workloads.") for c in changes)

    def _other_markings(self, seen: dict[Config, float]) -> Iterator[tuple[Config, Site]]:
        """Yields the advice with one prompt marked in another manner, the cheapest ones first."""
        best, sites = self._best, self.space.sites
        layout = only(best, *LAYOUT)
        alike = [c for c in sorted(seen, key=seen.__getitem__) if only(c, *LAYOUT) == layout]
        most = max(_MOST_RIVALS // len(sites), _FEWEST_FOR_A_PROMPT)
        for site in sites:
            advised = _marking(best, site)
            by_manner: dict[Config, Config] = {}
            for marking in (_marking(config, site) for config in alike):
                by_manner.setdefault(_manner(marking), marking)
            by_manner.pop(_manner(advised), None)
            for marking in list(by_manner.values())[:most]:
                yield (best - advised) | marking, site

    def _other_ping_counts(self) -> Iterator[tuple[Config, Site]]:
        """Yields the advice with fewer or more pings in one workload."""
        for site in self.space.sites:
            for slot in site.part_slots("keep_alive"):
                if pings := self.space.value(self._best, slot):
                    for factor in _PING_FACTORS:
                        other = pings._replace(most=min(math.ceil(pings.most * factor), MOST_PINGS))
                        yield self.space.with_(self._best, {slot: other}), site

    def _without_one_step(self) -> Iterator[Config]:
        """Yields the advice less each choice that is not about a prompt, such as its routing."""
        best = self._best
        markings = Config().union(*(_marking(best, site) for site in self.space.sites))
        for choice in sorted(best - markings - only(best, *LAYOUT), key=repr):
            yield best - {choice}

    def _name(self, rival: Config) -> str:
        """Returns the rival's name, which is what it does otherwise than the advice."""
        if rival not in self._names:
            advised = ScenarioSpace(self.space.configured(self._best))
            slots: set[Slot] = {slot for slot, _ in self._best ^ rival}
            change = advised.with_(NO_CHANGE, {s: self.space.value(rival, s) for s in slots})
            self._names[rival] = " ".join(step.words for step in steps_to(advised, change))
        return self._names[rival]


def _marking(config: Config, site: Site) -> Config:
    """Returns the part of a configuration that is about one prompt's breakpoints and pings."""
    return Config(item for item in config - only(config, *LAYOUT) if site.owns(item[0]))


def _manner(marking: Config) -> Config:
    """Returns a marking without the details of its upkeep, which differ by little."""
    return Config((slot, bool(value) if slot.kind in _UPKEEP else value) for slot, value in marking)
