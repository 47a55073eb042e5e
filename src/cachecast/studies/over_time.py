"""What a run's plans cost in each hour or day, from simulating them again."""

import math
from dataclasses import replace
from typing import NamedTuple

from cachecast.core.quantities import DAY, HOUR
from cachecast.experiment import budget
from cachecast.experiment.sample import COST, Sample, simulate
from cachecast.simulation.grouping import MOST_GROUPS, Grouping
from cachecast.simulation.plan import Plan
from cachecast.studies.results.columns import bill_columns
from cachecast.studies.results.findings import Row
from cachecast.studies.run import Run

_FEWEST_STEPS = 4
_LONGEST_IN_HOURS = 3 * DAY
_MOST_REPLICATIONS = 100
# Costs are even if their deviation is under this share of their mean, or their variance is under
# so many times what chance alone would give.
_EVEN_SHARE = 0.05
_TIMES_CHANCE = 3


class OverTime(NamedTuple):
    """The cost of some variants, step by step from the start."""

    unit: str
    """The length of a step: "hour" or "day"."""
    steps: dict[str, list[Row]]
    """For each variant, a row for each step, with its cost by class."""
    later: dict[str, float]
    """For each variant, what is spent after the last step, as by conversations that go on."""
    replications: int
    """How many the costs are the mean of. They are the first of the run's own."""


def over_time(run: Run, variants: list[str]) -> OverTime | None:
    """Returns the variants' costs over time.

    Returns None if the run is too short, would take long, or is even in its first variant.
    """
    seconds = run.period or run.baseline["elapsed"]
    unit, size = ("hour", HOUR) if seconds <= _LONGEST_IN_HOURS else ("day", DAY)
    count = math.ceil(seconds / size)
    if not _FEWEST_STEPS <= count < MOST_GROUPS:
        return None
    grouping = Grouping(unit, list(range(count + 1)))  # the last group takes all that is later
    plans = {name: replace(run.plans[name], grouping=grouping) for name in variants}
    affordable = int(budget.SPEND_OVER_TIME // budget.total_effort(plans.values()))
    replications = min(affordable, run.baseline["replications"], _MOST_REPLICATIONS)
    if not replications:
        return None
    steps: dict[str, list[Row]] = {}
    later = {}
    for name, plan in plans.items():
        sample = simulate(plan, range(replications))
        if not steps and _is_even(sample, whole_steps=int(seconds // size)):
            return None
        steps[name] = [_row(plan, sample.group(step)) for step in range(count)]
        later[name] = _row(plan, sample.group(count))["cost"]
    return OverTime(unit, steps, later, replications)


def _is_even(sample: Sample, whole_steps: int) -> bool:
    """Returns whether the steps' costs differ by little, or by no more than chance."""
    costs = sample.by_group[:, :whole_steps, COST]
    means = costs.mean(axis=0)
    by_chance = 0.0
    if len(costs) > 1:
        by_chance = costs.var(axis=0, ddof=1).mean() / len(costs)
    return bool(means.var() <= max((_EVEN_SHARE * means.mean()) ** 2, _TIMES_CHANCE * by_chance))


def _row(plan: Plan, step: Sample) -> Row:
    return bill_columns(step.mean_totals, step.mean_ping_totals, plan.prices, assumed_hit_rate=None)
