"""How often to run each comparison: until every cost's interval is narrow and can be trusted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cachecast.core.arrays import Floats
from cachecast.experiment import balance, budget
from cachecast.experiment.intervals import are_equal
from cachecast.experiment.runner import Runner, Task
from cachecast.experiment.sample import Sample, check_prefixes
from cachecast.simulation.plan import Plan

PRECISION = 0.005

# Fewer give a poor estimate of the spread, and `_PLENTY` give the range of one period's bill too.
_FEWEST, _PLENTY = 5, 40
_FEWEST_TO_SUFFICE = 8
# With this many requests in each, the interval is far inside the precision after three.
_BUSY, _FEWEST_IF_BUSY = 400_000, 3
# The spread is itself an estimate, so the count grows by steps, and aims a little beyond.
_LARGEST_STEP, _BEYOND = 10, 1.05
_SLICES = 10
_FEWEST_REQUESTS_IN_SLICE = 30


@dataclass
class Comparison:
    """Plans that are run on the same seeds, the same number of times."""

    plans: Sequence[Plan]
    wanted: int | None = None
    """The number of replications; None is as many as needed."""
    spare_effort: float = budget.AUTO_SPARE
    """What may be spent on each plan even if its interval needs less."""
    most_effort: float = budget.AUTO_MOST
    """What may be spent on all plans together, where the replications are as many as needed."""
    first_replication: int = 0
    metered: int = 0
    """The load is measured in so many of the first replications."""
    is_trial: bool = False
    """The plans are not the user's own, so a prefix that a model cannot cache is no error."""
    suffices: Callable[[Sample], bool] | None = None
    """Says whether a sample will do though it is not precise, since more is known of its cost."""
    count: int = 0
    """The replications that have been handed out so far."""
    samples: list[Sample] = field(default_factory=list)
    ends: dict[int, Floats] = field(default_factory=dict)
    """By the index of each plan with doubts: its costs by outlook, group, and cache or none."""
    jumps_with_tokens: bool = False
    """Some plan's cost is not in proportion to its token counts, within their range."""

    @property
    def relative_margin(self) -> float:
        """Returns the widest of the costs' margins, as a share of its cost."""
        return max(map(_relative_margin, self._random_samples), default=0)

    @property
    def least_coverage(self) -> float:
        """Returns 1 or more once the rare values in every plan have had their chance."""
        return min((sample.least_coverage for sample in self._random_samples), default=1)

    @property
    def capped(self) -> bool:
        """Returns whether the budget ran out before the costs were precise."""
        return self.wanted is None and self.relative_margin > PRECISION

    def next_tasks(self) -> dict[int, Task]:
        """Returns the work that is needed now, by the index of its plan, and counts it as done."""
        target = self._target()
        more = range(self.first_replication + self.count, self.first_replication + target)
        self.count = target
        if not more:
            return {}
        slices = 1
        if self._most_replications == 1 and all(map(_can_be_sliced, self.plans)):
            slices = _SLICES  # a lone replication gets its interval from its slices
        # A plan that has proved not to be random needs no second replication.
        return {
            index: Task(plan, more, slices, self.metered)
            for index, plan in enumerate(self.plans)
            if not self.samples or self.samples[index].random
        }

    def add(self, index: int, sample: Sample) -> None:
        """Adds what one of the tasks came to. Raises InputError if its model would refuse it."""
        if not self.is_trial:
            check_prefixes(self.plans[index], sample)
        if index == len(self.samples):
            self.samples.append(sample)
        else:
            self.samples[index] += sample

    @property
    def _random_samples(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.random]

    @cached_property
    def _most_replications(self) -> int:
        if self.wanted:
            return self.wanted
        affordable = int(self.most_effort / budget.total_effort(self.plans))
        if affordable >= balance.FEWEST / 2:  # just short of those, an interval is far wider
            affordable = max(affordable, balance.FEWEST)
        return max(min(affordable, budget.AUTO_MOST_REPLICATIONS), 1)

    def _target(self) -> int:
        """Returns how many replications there should be, on what is known so far."""
        # The first replication is run alone, to see whether there is any chance. That leaves the
        # other cores idle, so it is skipped where the answer is known.
        surely_random = not self.count and all(map(_always_draws, self.plans))
        if not (self._random_samples or surely_random):
            return 1
        if self.wanted:
            return self.wanted
        if self.count <= 1:
            return min(self._first_target(), self._most_replications)
        # How many times as many replications the rare values, or the least precise cost, need.
        shortfall = max(1 / self.least_coverage, *map(self._shortfall, self._random_samples))
        if shortfall <= 1:
            return self.count
        growth = min(shortfall * _BEYOND, _LARGEST_STEP)
        target = min(math.ceil(self.count * growth) + 1, self._most_replications)
        if self.count < balance.FEWEST:
            return min(target, balance.FEWEST)  # the intervals may narrow at a stroke there
        return target

    def _shortfall(self, sample: Sample) -> float:
        if self.suffices and self.suffices(sample):
            return 1
        return _shortfall(sample)

    def _first_target(self) -> int:
        """Returns how many replications `spare_effort` buys.

        That is at least enough for an interval, and at most `_PLENTY`.
        """
        fewest = _FEWEST
        if min(plan.requests for plan in self.plans) > _BUSY:
            fewest = _FEWEST_IF_BUSY
        elif self.suffices:
            fewest = _FEWEST_TO_SUFFICE
        affordable = int(self.spare_effort / max(map(budget.effort, self.plans)))
        return min(max(affordable, fewest), _PLENTY)


def _relative_margin(sample: Sample) -> float:
    margin = sample.cost_margin
    if margin is None or not sample.mean_cost:
        return math.inf
    return margin / sample.mean_cost


def _shortfall(sample: Sample) -> float:
    """Returns how many times as many replications the precision needs."""
    excess = _relative_margin(sample) / PRECISION
    # A margin falls with the root of the count. It falls with the count itself where it allows for
    # unseen events, and about so while more replications also bear more controls.
    is_mostly_unseen = 2 * sample.unseen_cost > (sample.cost_margin or math.inf)
    gains_controls = sample.balance is not None and sample.count < balance.ENOUGH
    if are_equal(sample.costs) or is_mostly_unseen or gains_controls:
        return excess
    return excess**2


def _always_draws(plan: Plan) -> bool:
    return any(workload.traffic.always_draws for workload in plan.workloads)


def _can_be_sliced(plan: Plan) -> bool:
    """Returns whether slices of one run can stand for independent replications.

    Each must be far longer than any memory in the run, and have enough requests.
    """
    if plan.period is None or any(workload.traffic.ends_by_itself for workload in plan.workloads):
        return False
    memory = max(plan.memory, *(w.traffic.memory(w.context) for w in plan.workloads))
    is_long = plan.period / _SLICES >= 2 * memory
    return is_long and plan.requests >= _FEWEST_REQUESTS_IN_SLICE * _SLICES


def replicate(comparisons: Sequence[Comparison], runner: Runner) -> None:
    """Fills in their samples. They advance together, so that all cores have work."""
    while True:
        tasks = [
            (comparison, index, task)
            for comparison in comparisons
            for index, task in comparison.next_tasks().items()
        ]
        if not tasks:
            return
        samples = runner.run([task for _, _, task in tasks])
        for (comparison, index, _), sample in zip(tasks, samples, strict=True):
            comparison.add(index, sample)


def sampled(
    plans: Sequence[Plan], count: int, runner: Runner, first_replication: int = 0
) -> list[Sample]:
    """Returns a sample of each plan, of so many replications if it is random."""
    if not plans:
        return []
    comparison = Comparison(plans, count, first_replication=first_replication, is_trial=True)
    replicate([comparison], runner)
    return comparison.samples
