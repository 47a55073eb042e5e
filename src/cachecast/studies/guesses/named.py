"""Contests between choices that are whole scenarios, such as a scenario's own variants."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from cachecast.core.errors import either, shown
from cachecast.experiment import budget
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.quote import Quote
from cachecast.experiment.quoting import Candidate, quoted
from cachecast.experiment.runner import Runner
from cachecast.scenario.schema import BASELINE, NO_CACHE, Scenario
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.results.findings import same_work
from cachecast.studies.sweep.space import Space, sets_key

Costs = dict[str, float]
"""By the name of the choice."""


class NamedContest:
    """Compares a fixed set of choices, all on the same traffic."""

    def __init__(self, favourite: str, costs_at: Callable[[Guess, float], Costs]) -> None:
        self.favourite = favourite
        self._costs_at = costs_at
        self._known: dict[tuple[str, float], Costs] = {}

    def savings(
        self, guess: Guess, value: float, among: Collection[str] | None = None
    ) -> dict[str, float]:
        """Returns the share that each rival saves on the favourite, at a value of the guess."""
        if (guess.key, value) not in self._known:
            self._known[guess.key, value] = self._costs_at(guess, value)
        costs = self._known[guess.key, value]
        if not costs.get(self.favourite):  # it has its own value of the key, or no requests
            return dict.fromkeys(among or (), 0.0)
        names = [name for name in among or costs if name in costs]
        return {name: 1 - costs[name] / costs[self.favourite] for name in names}


def variant_contest(scenario: Scenario, runner: Runner) -> NamedContest:
    """Returns the contest of no cache and the variants that do the baseline's work."""
    present = _costs_of_variants(scenario.each_variant(), runner)

    def costs_at(guess: Guess, value: float) -> Costs:
        space = Space(scenario, [guess])
        # A variant's own value of the key was chosen for the present one, and would win unfairly.
        following = {
            name: variant
            for name, variant in space.variants_at((value,)).items()
            if name not in space.kept_key_by_variant
        }
        costs = _costs_of_variants(following, runner)
        return {name: cost for name, cost in costs.items() if name in present}

    return NamedContest(min(present, key=present.__getitem__), costs_at)


def on_variants_left_out(scenario: Scenario, guesses: list[Guess]) -> Iterator[str]:
    """Yields a sentence on each variant that takes no part while some guess is varied."""
    for name, changes in scenario.variants.items():
        if keys := [f"`{guess.key}`" for guess in guesses if sets_key(changes, guess.key)]:
            yield (
                f"The variant {shown(name)} has its own {either(keys, 'and')}, so it is not "
                "compared with the others when that is varied."
            )


def _costs_of_variants(variants: dict[str, Scenario], runner: Runner) -> Costs:
    quotes = quoted_alike(variants, runner)
    baseline = quotes[BASELINE]
    costs = {
        name: quote.mean_cost
        for name, quote in quotes.items()
        if same_work({"requests": quote.requests}, {"requests": baseline.requests})
    }
    return costs | {NO_CACHE: baseline.cost_without_cache}


def quoted_alike(scenarios: dict[str, Scenario], runner: Runner) -> dict[str, Quote]:
    """Returns each scenario's quote from a short run, all on the same random streams.

    Raises InputError if a model would refuse one.
    """
    candidates = [Candidate(each, plan_scenario(each)) for each in scenarios.values()]
    affordable = budget.CLOSE_LOOK / max(budget.effort(each.plan) for each in candidates)
    count = int(np.clip(affordable, 1, budget.MOST_CLOSE_REPLICATIONS))
    quotes = quoted(candidates, count, runner)
    for quote in quotes:
        if quote.refusal:
            raise quote.refusal
    return dict(zip(scenarios, quotes, strict=True))
