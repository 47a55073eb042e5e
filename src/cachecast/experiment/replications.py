"""How often to run each comparison: until the interval of every cost is narrow enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from cachecast.experiment.intervals import margin
from cachecast.experiment.runner import Runner, Task
from cachecast.experiment.sample import COST, Sample
from cachecast.simulation.plan import Plan

PRECISION = 0.005
# The cap on work, in Poisson requests for all variants together, and in replications.
MOST_EFFORT, MOST_REPLICATIONS = 400_000_000, 20_000
# Fewer give a poor estimate of the spread; `_PLENTY` give the range of one period's bill too.
_FEWEST, _PLENTY = 5, 40
# With this many requests in each, the interval is far inside the precision after three.
_BUSY = 400_000
_SLICES = 10
# Choices are made on replications from here on, and then measured on those from 0.
OTHER_SEEDS = 1 << 20


@dataclass
class Comparison:
    """Plans that are run on the same seeds, the same number of times."""

    plans: Sequence[Plan]
    wanted: int | None = None
    """The number of replications; None is as many as needed."""
    spare_effort: float = 10_000_000
    """Work that is spent on each plan even if the interval needs less."""
    first_replication: int = 0
    count: int = 0
    samples: list[Sample] = field(default_factory=list)

    @property
    def random(self) -> bool:
        return any(sample.random for sample in self.samples)

    @property
    def relative_margin(self) -> float:
        """The widest of the costs' intervals, as a share of the cost."""
        costs = [sample.series[:, COST] for sample in self.samples if sample.random]
        margins = [(margin(cost), cost.mean()) for cost in costs]
        return max(
            (m / mean if m is not None and mean else math.inf for m, mean in margins), default=0
        )

    @property
    def capped(self) -> bool:
        return self.wanted is None and self.relative_margin > PRECISION

    @property
    def _effort(self) -> float:
        return max(plan.effort for plan in self.plans)

    @property
    def _most(self) -> int:
        return self.wanted or max(
            min(int(MOST_EFFORT / sum(plan.effort for plan in self.plans)), MOST_REPLICATIONS), 1
        )

    def _target(self) -> int:
        """How many replications there should be, on what is known so far."""
        # One replication shows whether there is chance, but leaves the other cores idle.
        known = all(any(w.traffic.always_draws for w in plan.workloads) for plan in self.plans)
        if not (self.random or (known and not self.count)):
            return 1
        if self.wanted:
            return self.wanted
        if self.count <= 1:
            fewest = 3 if min(plan.requests for plan in self.plans) > _BUSY else _FEWEST
            return min(max(int(self.spare_effort / self._effort), fewest), _PLENTY, self._most)
        excess = self.relative_margin / PRECISION
        if excess <= 1:
            return self.count
        # The spread is itself an estimate, so grow by steps, and aim a little beyond.
        return min(math.ceil(self.count * min(excess**2 * 1.05, 10)) + 1, self._most)

    def next_tasks(self) -> dict[int, Task]:
        target = self._target()
        more = range(self.first_replication + self.count, self.first_replication + target)
        self.count = target
        lone = self._most == 1
        slices = _SLICES if lone and all(map(_can_be_sliced, self.plans)) else 1
        return {
            index: Task(plan, more, slices)
            for index, plan in enumerate(self.plans)
            if more and (not self.samples or self.samples[index].random)
        }

    def add(self, index: int, sample: Sample) -> None:
        if index == len(self.samples):
            self.samples.append(sample)
        else:
            self.samples[index] += sample


def _can_be_sliced(plan: Plan) -> bool:
    """Slices of one run are nearly independent if each is far longer than any memory in it."""
    if any(workload.traffic.ends_by_itself for workload in plan.workloads):
        return False
    lifetime = max(lane.policy.long_lifetime for lane in plan.lanes)
    lifetime += max(
        w.keep_alive.every * w.keep_alive.max_pings if w.keep_alive else 0 for w in plan.workloads
    )
    memory = max(lifetime, *(w.traffic.memory(w.context) for w in plan.workloads))
    return (plan.period or 0) / _SLICES >= 2 * memory and plan.requests >= 30 * _SLICES


def replicate(comparisons: Sequence[Comparison], runner: Runner) -> None:
    """Fills in their samples. They advance together, so that all cores have work."""
    while True:
        tasks = [(c, index, task) for c in comparisons for index, task in c.next_tasks().items()]
        if not tasks:
            return
        samples = runner.run([task for _, _, task in tasks])
        for (comparison, index, _), sample in zip(tasks, samples, strict=True):
            comparison.add(index, sample)
