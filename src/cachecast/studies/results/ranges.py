"""`cost_best` and `cost_worst`: what plans cost at the two ends of all that is not known."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cachecast.core import progress
from cachecast.core.arrays import Floats
from cachecast.core.outlook import ENDS, Doubt, Outlook
from cachecast.experiment import budget
from cachecast.experiment.replications import Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import COST, PLAIN_COST, Sample
from cachecast.simulation.plan import Plan

Planner = Callable[[Outlook], Plan]
"""Makes one variant's plan under any outlook."""

# A cost grows with its tokens, except where a prefix crosses a minimum or a step of a grid. If
# three probes show such a jump, both ends are tried at token counts all across their range.
_PROBES = [Outlook.BEST.with_tokens_at(place) for place in (-1, 0, 1)]
_IN_PROPORTION = 0.02
_SCAN = np.linspace(-1, 1, 13).tolist()


def replicate_with_ends(
    comparison: Comparison, planners: Sequence[Planner | None], runner: Runner
) -> None:
    """Fills in the comparison's samples, and then its `ends`."""
    has_ends = any(plan.doubts for plan in comparison.plans)
    with progress.part(0.5 if has_ends else 1):
        replicate([comparison], runner)
    add_ends(comparison, planners, runner)


def add_ends(comparison: Comparison, planners: Sequence[Planner | None], runner: Runner) -> None:
    """Fills in the `ends` of a replicated comparison. `planners` has one for each of its plans.

    A plan whose planner is None needs no ends.
    """
    for index, planner in enumerate(progress.each(planners)):
        if planner is None:
            continue
        doubts = comparison.plans[index].doubts
        costs_under = partial(_costs_under, comparison, index, planner, runner)
        if Doubt.TOKEN_COUNTS in doubts:
            ends = costs_under([*_PROBES, Outlook.WORST])
            if _jumps(ends[: len(_PROBES)]):
                comparison.jumps_with_tokens = True
                ends = costs_under([end.with_tokens_at(place) for end in ENDS for place in _SCAN])
            comparison.ends[index] = ends
        elif doubts:
            comparison.ends[index] = costs_under(ENDS)


def _jumps(probes: Floats) -> bool:
    """Returns whether the cost is not in proportion to the token counts of these probes.

    Each group is judged by itself, since workloads' counts need not have the same range.
    """
    cost, plain_cost = np.moveaxis(probes, -1, 0)
    shares = np.divide(cost, plain_cost, out=np.ones_like(cost), where=plain_cost > 0)
    weights = plain_cost.min(axis=0)
    return bool(np.ptp(shares, axis=0) @ weights > _IN_PROPORTION * shares.max(axis=0) @ weights)


def _costs_under(
    comparison: Comparison,
    index: int,
    planner: Planner,
    runner: Runner,
    outlooks: Sequence[Outlook],
) -> Floats:
    """Returns a plan's costs by outlook, by group, and with its cache and without.

    The ends meet the same traffic as the first replications of the likely plan. How far they are
    from those is then known from far fewer replications than the cost itself needs.
    """
    likely = comparison.samples[index]
    affordable = budget.ENDS_OF_RANGE / len(outlooks) / budget.effort(comparison.plans[index])
    count = int(np.clip(affordable, 1, budget.MOST_AT_END_OF_RANGE))
    if likely.random:
        count = min(count, comparison.count)
    ends = Comparison(
        [planner(outlook) for outlook in outlooks],
        count,
        first_replication=comparison.first_replication,
        is_trial=True,
    )
    replicate([ends], runner)

    whole, paired = likely.mean_of(likely.by_group[..., [COST, PLAIN_COST]]), _costs(likely, count)
    scale = np.divide(whole, paired, out=np.ones_like(whole), where=paired > 0)
    # A small group may have no request in the paired replications.
    return np.array(
        [np.where(paired > 0, _costs(each, count) * scale, whole) for each in ends.samples]
    )


def _costs(sample: Sample, replications: int) -> Floats:
    """Returns each group's mean cost, and that with no cache, in the first so many replications."""
    rows_per_replication = max(len(sample.by_group) // sample.count, 1)  # several if it is sliced
    first = sample.by_group[: replications * rows_per_replication]
    return np.asarray(first[..., [COST, PLAIN_COST]].mean(axis=0))
