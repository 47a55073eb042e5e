"""Quotes for many candidates. What they have in common is simulated only once.

Candidates mostly differ in one workload. So each is split into its islands, and the runner
remembers what every island costs.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from cachecast.core.outlook import Outlook
from cachecast.experiment.blocks import OTHER_SEEDS
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.quote import Quote
from cachecast.experiment.replications import sampled
from cachecast.experiment.runner import Runner
from cachecast.scenario.islands import islands_of
from cachecast.scenario.schema import Scenario, Setup
from cachecast.simulation.plan import Plan


class Candidate(NamedTuple):
    """Some settings, and their plan under an outlook."""

    setup: Setup
    plan: Plan
    outlook: Outlook = Outlook.LIKELY


def quoted(
    candidates: Sequence[Candidate], count: int, runner: Runner, first: int = OTHER_SEEDS
) -> list[Quote]:
    """Returns each candidate's quote, from so many replications that begin with the `first`."""
    plans: dict[Hashable, Plan] = {}
    keys_by_candidate: list[list[Hashable]] = []
    for number, candidate in enumerate(candidates):
        keys: list[Hashable] = []
        for island in _islands(candidate):
            stated = repr(island.model_dump(exclude_unset=True))
            key = stated, island.move, candidate.outlook, first, count
            if key not in runner.quotes and key not in plans:
                plans[key] = plan_scenario(island, outlook=candidate.outlook)
            keys.append(key)
        if not keys:
            plans[number] = candidate.plan
        keys_by_candidate.append(keys or [number])

    samples = sampled(list(plans.values()), count, runner, first)
    new = {key: Quote.of(plans[key], sample) for key, sample in zip(plans, samples, strict=True)}
    runner.quotes |= {key: quote for key, quote in new.items() if not isinstance(key, int)}
    return [
        reduce(add, [new.get(key) or runner.quotes[key] for key in keys])
        for keys in keys_by_candidate
    ]


def _islands(candidate: Candidate) -> Iterator[Scenario]:
    """Yields the candidate's islands, or nothing if it must be simulated whole."""
    setup, plan, _ = candidate
    if not isinstance(setup, Scenario) or len(setup.workloads) < 2:
        return
    # All workloads together settle when such a run ends, and at what hour it begins.
    if any(workload.traffic.ends_by_itself for workload in plan.workloads):
        return
    if any(np.ptp(planned.tariff.hourly) for planned in plan.models):
        return
    yield from islands_of(setup)
