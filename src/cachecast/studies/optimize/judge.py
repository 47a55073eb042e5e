"""Says what configurations cost: by theory where it is exact, and otherwise by short runs.

All candidates meet the same traffic, on seeds that the final comparison does not use.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from cachecast.core.errors import InputError
from cachecast.core.quantities import time_text
from cachecast.experiment.intervals import margin
from cachecast.experiment.replications import OTHER_SEEDS, PRECISION, Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import COST, Sample
from cachecast.scenario.document import Change
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.simulation.planning import plan_for
from cachecast.studies.optimize.slots import Config
from cachecast.studies.optimize.space import Space
from cachecast.studies.results.theory import analytic_cost

# In Poisson requests for each candidate.
_GLANCE, _CLOSE_LOOK = 150_000, 4_000_000


class Judge:
    def __init__(self, space: Space, runner: Runner, changes: Sequence[Change] = ()) -> None:
        """`changes` make it judge under other traffic."""
        self.space, self._runner = space, runner
        self._costs: dict[Config, float] = {}
        self._close_count = 0
        whole = plan_for(space.scenario.changed(changes))
        self._changes, self._whole_effort = list(changes), whole.effort
        if whole.period and whole.effort > 2 * _GLANCE:
            # Long enough that the cold start does not decide.
            memory = 8 * min(max(lane.policy.long_lifetime for lane in whole.lanes), 7200)
            shortest = min(
                max(memory, whole.period / 500), whole.period * 20 * _GLANCE / whole.effort
            )
            short = max(whole.period * _GLANCE / whole.effort, shortest)
            # A profile has to be seen whole.
            short = max([short, *(w.traffic.season for w in whole.workloads)])
            self._changes += [Change("duration", time_text(short), "")] * (short < whole.period)
        self._count = math.ceil(_GLANCE / plan_for(self._scenario(frozenset())).effort)

    def _scenario(self, config: Config) -> Scenario:
        return self.space.scenario.changed([*self.space.changes(config), *self._changes])

    def costs(self, configs: Iterable[Config]) -> dict[Config, float]:
        """Per request, and rough. What a provider would refuse costs infinitely much."""
        configs, plans = list(dict.fromkeys(configs)), dict[Config, Plan]()
        for config in (config for config in configs if config not in self._costs):
            self._costs[config] = math.inf
            with suppress(InputError):
                scenario = self._scenario(config)
                plan = plan_for(scenario)
                if (exact := _by_theory(scenario, plan)) is None:
                    plans[config] = plan
                else:
                    self._costs[config] = exact / plan.requests
        for config, sample in zip(plans, self._run(list(plans.values()), self._count), strict=True):
            self._costs[config] = sample.series[:, COST].mean() / max(sample.requests, 1e-9)
        return {config: self._costs[config] for config in configs}

    def _run(self, plans: list[Plan], count: int) -> list[Sample]:
        comparison = Comparison(plans, count, first_replication=OTHER_SEEDS)
        replicate([comparison] if plans else [], self._runner)
        return comparison.samples

    def closely(self, configs: Iterable[Config]) -> dict[Config, Sample]:
        """On the whole traffic."""
        plans = {config: plan for config in configs if (plan := self.space.plan(config))}
        if not self._close_count:
            # Settled once, so that all samples pair up. Pings can multiply the work.
            effort = max(self._whole_effort, np.mean([plan.effort for plan in plans.values()]) / 5)
            self._close_count = int(np.clip(_CLOSE_LOOK / effort, 3 if effort < 2e7 else 1, 200))
        return dict(zip(plans, self._run(list(plans.values()), self._close_count), strict=True))


def _by_theory(scenario: Scenario, plan: Plan) -> float | None:
    """Theory is for the long run, so only where the cold start is a small part of the whole."""
    pings = plan.workloads[0].keep_alive
    memory = plan.lanes[0].policy.long_lifetime + (pings.every * pings.max_pings if pings else 0)
    if not plan.period or plan.period < 100 * memory or plan.requests < 500 or plan.slots > 10_000:
        return None
    return analytic_cost(scenario, plan)


def ties(sample: Sample, best: Sample) -> bool:
    """Whether it is dearer than the best by no more than the interval of a cost."""
    costs, least = sample.series[:, COST], best.series[:, COST]
    doubt = (
        max(margin(costs - least) or 0, PRECISION * least.mean())
        if sample.random or best.random
        else 0
    )
    return bool(
        (costs - least).mean() <= min(doubt, 1.5 * PRECISION * least.mean()) + 1e-9 * least.mean()
    )
