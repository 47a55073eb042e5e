"""The contest between a scenario's own variants, and no cache."""

from collections.abc import Collection

import numpy as np

from cachecast.experiment import budget
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.replications import OTHER_SEEDS, sampled
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import PLAIN_COST
from cachecast.scenario.schema import BASELINE, NO_CACHE, Scenario
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.results.findings import same_work
from cachecast.studies.sweep.space import Space


class VariantContest:
    """Compares the variants that send as many requests as the baseline, on the same traffic."""

    def __init__(self, scenario: Scenario, runner: Runner) -> None:
        self._scenario = scenario
        self._runner = runner
        self._costs_at: dict[tuple[str, float], dict[str, float]] = {}
        costs = self._costs(scenario.each_variant())
        self.choices = list(costs)
        self.favourite = min(costs, key=costs.__getitem__)

    def savings(
        self, guess: Guess, value: float, among: Collection[str] | None = None
    ) -> dict[str, float]:
        """Returns the share that each rival saves on the favourite, at a value of the guess."""
        if (guess.key, value) not in self._costs_at:
            self._costs_at[guess.key, value] = self._costs(self._variants_at(guess, value))
        costs = self._costs_at[guess.key, value]
        if not costs.get(self.favourite):  # it has its own value of the key, or no requests
            return dict.fromkeys(among or (), 0.0)
        names = [name for name in among or self.choices if name in costs]
        return {name: 1 - costs[name] / costs[self.favourite] for name in names}

    def _variants_at(self, guess: Guess, value: float) -> dict[str, Scenario]:
        """Returns the variants that follow the guess. One that sets its key meets other traffic."""
        space = Space(self._scenario, [guess])
        variants = space.variants_at((value,))
        return {
            name: each for name, each in variants.items() if name not in space.kept_key_by_variant
        }

    def _costs(self, variants: dict[str, Scenario]) -> dict[str, float]:
        """Returns the cost of each variant that does the baseline's work, and that of no cache."""
        plans = list(map(plan_scenario, variants.values()))
        affordable = budget.CLOSE_LOOK / max(map(budget.effort, plans))
        count = int(np.clip(affordable, 1, budget.MOST_CLOSE_REPLICATIONS))
        samples = dict(zip(variants, sampled(plans, count, self._runner, OTHER_SEEDS), strict=True))
        baseline = samples[BASELINE]
        costs = {
            name: sample.mean_cost
            for name, sample in samples.items()
            if same_work({"requests": sample.requests}, {"requests": baseline.requests})
        }
        return costs | {NO_CACHE: float(baseline.series[:, PLAIN_COST].mean())}
