"""What some replications of a plan came to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cachecast.cache import usage
from cachecast.cache.causes import NO_CAUSE
from cachecast.core.arrays import Array, Floats, Ints, owners
from cachecast.core.errors import InputError
from cachecast.core.quantities import MOST_TOKENS
from cachecast.core.streams import Control, Streams
from cachecast.experiment.balance import Balance, balance, unbalanced
from cachecast.experiment.blocks import Blocks, block_starts, summed_totals
from cachecast.experiment.intervals import UNSEEN, cost_margin, widened
from cachecast.experiment.load import Load, Meter
from cachecast.simulation.caches import Counts
from cachecast.simulation.engine import Engine, Watchers
from cachecast.simulation.pipeline import empty_counts
from cachecast.simulation.plan import Plan

# The figures that are kept for each replication, from which intervals come.
COST, PLAIN_COST, READ, CACHEABLE = range(4)
_REQUESTS, _PINGS = 0, 1
# A prompt that is yet to come may be so many times the longest so far.
_REACH = 1.5


@dataclass(frozen=True)
class Sample:
    """The counts of some replications, and the main figures of each."""

    blocks: Blocks
    by_group: Floats
    """By replication, group and figure. Each slice, scaled up, counts as a replication."""
    elapsed: Floats
    queued: Floats
    """Seconds that requests waited to be sent, in each replication."""
    random: bool
    was_cut: bool
    coverage: Counter[str]
    """For each quantity with rare values, its draws as a share of those that it needs."""
    steps: dict[int, float]
    """For each length at which prices rise, the most that a prompt of that length can cost."""
    loads: tuple[Load, ...] = ()
    """For each replication that was metered."""
    whole: "Sample | None" = None
    """The sample of all groups, if this is of one."""

    @property
    def count(self) -> int:
        """Returns the number of replications."""
        return len(self.elapsed)

    @cached_property
    def balance(self) -> Balance | None:
        """Returns the weights of the replications, or None if they all count alike."""
        if self.whole:
            return self.whole.balance
        if len(self.by_group) != self.count:
            return None
        blocks = self.blocks
        sums = {
            control: blocks.sums(values)
            for control, values in blocks.surpluses.items()
            if all(self.coverage.get(name, 1) >= 1 for name in control.quantities)
        }
        return balance(blocks.sizes, sums)

    def mean_of(self, values: Floats) -> Floats:
        """Returns the mean of values that are given by replication, or as `by_group` is."""
        if self.balance is None:
            return np.asarray(values.mean(axis=0))
        return self._mean_of_blocks(self.blocks.sums(values))

    def _mean_of_blocks(self, sums: Array) -> Floats:
        if self.balance is None:
            return np.asarray(sums.sum(axis=0) / self.count)
        return np.tensordot(self.balance.shares / self.blocks.sizes, sums, 1)

    @cached_property
    def totals(self) -> Ints:
        """Returns the counts of all replications: by group, requests or pings, band and column."""
        return np.asarray(summed_totals(self.blocks.totals, [0])[0])

    @cached_property
    def mean_totals(self) -> Floats:
        """Returns the requests' totals in a mean replication, by band and column."""
        return self._mean_of_blocks(self.blocks.totals[:, :, _REQUESTS].sum(axis=1))

    @property
    def mean_ping_totals(self) -> Floats:
        """Returns the same for the pings."""
        return self._mean_of_blocks(self.blocks.totals[:, :, _PINGS].sum(axis=1))

    @property
    def mean_misses(self) -> Floats:
        """Returns the misses in a mean replication, by band, cause, segment and column."""
        return self._mean_of_blocks(self.blocks.misses.sum(axis=1))

    @property
    def requests(self) -> float:
        """Returns the requests in a mean replication."""
        return float(self.mean_totals[:, usage.REQUESTS].sum())

    @property
    def bills(self) -> Floats:
        """Returns the cost of each replication, as chance had it."""
        return np.asarray(self.by_group[..., COST].sum(axis=1))

    @cached_property
    def series(self) -> Floats:
        """Returns independent observations of the figures, from which means and intervals come.

        Samples of the same replications have the same rows, so their differences are paired.
        """
        figures: Floats = self.by_group.sum(axis=1)
        if len(figures) != self.count:  # it is sliced, or not random
            return figures
        sizes = self.blocks.sizes
        means = self.blocks.sums(figures) / sizes[:, None]
        return (self.balance or unbalanced(sizes)).observations(means)

    @property
    def costs(self) -> Floats:
        """Returns the observations of the cost."""
        return self.series[:, COST]

    @property
    def mean_cost(self) -> float:
        """Returns the cost of a mean replication."""
        return float(self.costs.mean())

    @cached_property
    def unseen_cost(self) -> float:
        """Returns what events too rare to have been seen yet could add to the mean cost.

        They are misses, and prompts that pass a step in the prices.
        """
        dearest = 0.0
        if self.mean_totals[:, usage.CACHEABLE].any():
            dearest = self.series[:, PLAIN_COST].mean() / self.requests
        longest = self.blocks.totals[..., usage.LONGEST].reshape(len(self.blocks.totals), -1)
        longest = longest.max(axis=1)
        if np.ptp(longest):  # lengths that never vary pass no step by chance
            reach = _REACH * longest.max()
            dearest = max([dearest, *(cost for step, cost in self.steps.items() if step < reach)])
        return float(UNSEEN * dearest / self.count)

    @property
    def cost_margin(self) -> float | None:
        """Returns half the width of a random cost's interval.

        That is None for a single replication, and if there were no requests.
        """
        half = cost_margin(self.costs, trials=len(self.by_group))
        if half is None or not self.requests:
            return None
        return widened(half, self.unseen_cost)

    @property
    def least_coverage(self) -> float:
        """Returns 1 or more once the rare values of every quantity have had their chance."""
        return min(self.coverage.values(), default=1)

    def group(self, index: int) -> "Sample":
        """Returns the sample of one group alone."""
        return replace(
            self,
            blocks=self.blocks.group(index),
            by_group=self.by_group[:, index : index + 1],
            loads=tuple(load.group(index) for load in self.loads),
            whole=self,
        )

    def __add__(self, later: "Sample") -> "Sample":
        return Sample(
            blocks=self.blocks + later.blocks,
            by_group=np.concatenate([self.by_group, later.by_group]),
            elapsed=np.concatenate([self.elapsed, later.elapsed]),
            queued=np.concatenate([self.queued, later.queued]),
            random=self.random or later.random,
            was_cut=self.was_cut or later.was_cut,
            coverage=self.coverage + later.coverage,
            steps=self.steps,
            loads=self.loads + later.loads,
        )


def simulate(
    plan: Plan,
    replications: range,
    slices: int = 1,
    metered: int = 0,
    watchers: Watchers | None = None,
) -> Sample:
    """Runs these replications in this process, each counted in so many slices of its period.

    The load is measured in those whose number is below `metered`.
    """
    watchers = watchers or Watchers()
    totals = np.zeros((len(replications), slices, plan.tally_rows, usage.TOTALS_WIDTH), np.int64)
    starts = block_starts(replications)
    misses = np.stack([empty_counts(plan).misses] * len(starts))
    block_of = owners(np.diff(starts, append=len(replications)))
    endings, loads = [], []
    surpluses: defaultdict[Control, Floats] = defaultdict(lambda: np.zeros(len(replications)))
    coverage: Counter[str] = Counter()
    for index, replication in enumerate(replications):
        streams = Streams(plan.seed, replication)
        counts = [Counts(each, misses[block_of[index]]) for each in totals[index]]
        if replication < metered:
            meter = Meter(plan)
            metering = watchers._replace(served=meter.watch)
            endings.append(Engine(plan, streams, counts, metering).run())
            loads.append(meter.load())
        else:
            endings.append(Engine(plan, streams, counts, watchers).run())
        coverage.update(streams.coverage)
        for control, surplus in streams.surpluses.items():
            surpluses[control][index] = surplus

    by_slice = totals.reshape(-1, *plan.tally_shape, usage.TOTALS_WIDTH)
    by_block = summed_totals(by_slice, starts * slices)
    _check_lengths(by_block)
    random = any(ending.is_random for ending in endings)
    if random:
        # Each slice stands for a whole replication.
        figures = _figures(plan, by_slice) * slices
    else:
        # Without chance there is no spread to show, so the mean is the only row.
        figures = _figures(plan, by_block.sum(axis=0)[None] / len(replications))
    misses_by_group = misses.reshape(len(starts), *plan.tally_shape, *misses.shape[2:])
    misses_of_requests = misses_by_group[:, :, _REQUESTS, :, :NO_CAUSE]  # without scratch space
    return Sample(
        blocks=Blocks(replications, by_block, misses_of_requests, dict(surpluses)),
        by_group=figures,
        elapsed=np.array([ending.elapsed for ending in endings]),
        queued=np.array([ending.queued for ending in endings]),
        random=random,
        was_cut=any(ending.was_cut for ending in endings),
        coverage=coverage,
        steps=plan.price_steps,
        loads=tuple(loads),
    )


def _check_lengths(totals: Ints) -> None:
    """Raises InputError if any prompt was longer than the limit.

    Planning checks only the mean length, so a prompt that is too long by chance shows only now.
    """
    if totals[..., usage.LONGEST].max() > MOST_TOKENS:
        raise InputError(
            f"a prompt grew past the limit of {MOST_TOKENS:,} tokens. Give its history a `trim` "
            "or a `compact`, or its lengths a shorter tail"
        )


def check_prefixes(plan: Plan, sample: Sample) -> None:
    """Raises InputError if a scenario has cached a longer prefix than its model can."""
    for planned in plan.models:
        if planned.model.longest_prefix and not plan.log_files:  # a log's breakpoints are within it
            cached = sample.totals[:, _REQUESTS, planned.bands, usage.LONGEST_CACHED]
            planned.model.check_prefix(cached.max())


def fits(plan: Plan, sample: Sample) -> bool:
    """Returns whether the plan's models can cache all the prefixes that the sample has."""
    try:
        check_prefixes(plan, sample)
    except InputError:
        return False
    return True


def _figures(plan: Plan, totals: Array) -> Floats:
    """Returns the figures by replication and group, given all their totals."""
    requests = totals[:, :, _REQUESTS]
    figures = np.empty((*requests.shape[:2], CACHEABLE + 1))
    figures[..., COST] = plan.prices.cost(totals.sum(axis=2))
    figures[..., PLAIN_COST] = plan.prices.cost_without_cache(requests)
    figures[..., READ] = requests[..., usage.READ].sum(axis=-1)
    figures[..., CACHEABLE] = requests[..., usage.CACHEABLE].sum(axis=-1)
    return figures
