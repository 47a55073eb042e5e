"""Says what configurations cost: by theory where it is exact, and otherwise by short runs.

All candidates meet the same traffic, on seeds that the final comparison does not use. A cost is
the one expected across the range of what is not known, unless another outlook is asked for.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cachecast.core.outlook import Outlook
from cachecast.core.quantities import HOUR, time_text
from cachecast.experiment import budget
from cachecast.experiment.intervals import margin
from cachecast.experiment.quote import Quote
from cachecast.experiment.quoting import Candidate, quoted
from cachecast.experiment.replications import PRECISION
from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.config import NO_CHANGE, Config, trouble
from cachecast.studies.optimize.space import Space

# A glance should last so many lifetimes, each counted as `_LONGEST_LIFETIME` at most.
_LIFETIMES_IN_GLANCE, _LONGEST_LIFETIME = 8, 2 * HOUR
# It should also last this share of the period.
_LEAST_SHARE = 1 / 500
_ROUNDING = 1e-9


class Glance(NamedTuple):
    """The short run by which candidates are first judged."""

    changes: Sequence[Change]
    replications: int
    effort: float


class Judge:
    """Prices the configurations of one space. `changes` make it judge under other traffic."""

    def __init__(
        self,
        space: Space[Any],
        runner: Runner,
        changes: Sequence[Change] = (),
        outlook: Outlook = Outlook.EXPECTED,
        glance: Glance | None = None,
    ) -> None:
        self.space = space
        self._changes = changes
        self._outlook = outlook
        self._runner = runner
        self._costs: dict[Config, float] = {}
        self._close_replications = 0
        self.glance = glance or self._planned_glance()

    def _planned_glance(self) -> Glance:
        whole = self._plan_after(self._changes)
        shortening = _shortening(whole)
        changes = [*self._changes, *shortening]
        effort = budget.effort(self._plan_after(changes) if shortening else whole)
        replications = math.ceil(budget.GLANCE / effort)
        return Glance(changes, replications, effort * replications)

    def under(self, outlook: Outlook) -> "Judge":
        """Returns a judge of the same traffic, who takes another outlook."""
        return Judge(self.space, self._runner, self._changes, outlook, self.glance)

    def after(self, changes: Sequence[Change]) -> "Judge":
        """Returns a judge of the traffic that these further changes make."""
        return Judge(self.space, self._runner, [*self._changes, *changes], self._outlook)

    def _plan_after(self, changes: Sequence[Change]) -> Plan:
        """Returns the baseline's plan with these changes made to its settings."""
        if not changes:
            return self.space.baseline
        return self.space.plan_of(self.space.configured(NO_CHANGE, changes))

    def costs(self, configs: Iterable[Config]) -> dict[Config, float]:
        """Returns each candidate's cost per request, from theory or a short run.

        That is good enough to drop clear losers. What cannot be advised costs infinity.
        """
        configs = list(dict.fromkeys(configs))
        new = [config for config in configs if config not in self._costs]
        self._costs |= dict.fromkeys(new, math.inf)
        for config, quote in self._quoted(self._in_need_of_a_run(new), self.glance.replications):
            self._costs[config] = quote.mean_cost / max(quote.requests, _ROUNDING)
        return {config: self._costs[config] for config in configs}

    def ranked(self, configs: Iterable[Config]) -> list[Config]:
        """Returns the configurations by `costs`. Of equals, the simplest comes first."""
        costs = self.costs(configs)

        def rank(config: Config) -> tuple[float, float, list[str]]:
            return float(f"{costs[config]:.9g}"), trouble(config), sorted(map(repr, config))

        return sorted(costs, key=rank)

    def closely(self, configs: Iterable[Config]) -> dict[Config, Quote]:
        """Returns a quote on the whole traffic for each candidate that would not be refused."""
        candidates = {
            config: candidate
            for config in configs
            if (candidate := self.space.candidate(config, self._outlook))
        }
        if candidates and not self._close_replications:  # settled once, so that all quotes pair up
            plans = [candidate.plan for candidate in candidates.values()]
            self._close_replications = self._affordable_count(plans)
        return dict(self._quoted(candidates.items(), self._close_replications))

    def _affordable_count(self, plans: list[Plan]) -> int:
        """Returns how many replications a close look at each of these plans can have."""
        mean_effort = budget.total_effort(plans) / len(plans)
        effort = max(budget.effort(self.space.baseline), mean_effort / budget.PING_ALLOWANCE)
        fewest = budget.FEWEST_CLOSE_REPLICATIONS
        if effort >= budget.ONE_LOOK_IS_ENOUGH:
            fewest = 1
        return int(np.clip(budget.CLOSE_LOOK / effort, fewest, budget.MOST_CLOSE_REPLICATIONS))

    def _in_need_of_a_run(self, configs: list[Config]) -> Iterator[tuple[Config, Candidate]]:
        """Yields the candidates that must be simulated, each as it is for a glance.

        The costs that theory gives are noted on the way, and refused candidates are passed over.
        """
        for config in configs:
            candidate = self.space.candidate(config, self._outlook, self.glance.changes)
            if candidate is None:
                continue
            exact = self.space.exact_cost(candidate.setup, candidate.plan)
            if exact is None:
                yield config, candidate
            else:
                self._costs[config] = exact / candidate.plan.requests

    def _quoted(
        self, candidates: Iterable[tuple[Config, Candidate]], count: int
    ) -> Iterator[tuple[Config, Quote]]:
        """Yields each candidate's quote, unless that shows that its model would refuse it."""
        for group in _in_groups(candidates):
            quotes = quoted(list(group.values()), count, self._runner)
            for config, quote in zip(group, quotes, strict=True):
                if not quote.refusal:
                    yield config, quote


def _in_groups(candidates: Iterable[tuple[Config, Candidate]]) -> Iterator[dict[Config, Candidate]]:
    """Yields the candidates in groups that are large enough to keep all cores busy.

    They are not all held at once, since the plans of a large log would fill memory.
    """
    group: dict[Config, Candidate] = {}
    effort = 0.0
    for config, candidate in candidates:
        group[config] = candidate
        effort += budget.effort(candidate.plan)
        if effort > budget.HELD_AT_A_TIME and len(group) > 1:
            yield group
            group, effort = {}, 0.0
    yield group


def _shortening(plan: Plan) -> list[Change]:
    """Returns the change that makes a long run short enough for a glance, if it needs one."""
    effort = budget.effort(plan)
    if plan.period is None or effort <= budget.WORTH_SHORTENING:
        return []
    seconds_per_effort = plan.period / effort
    # Long enough that the cold start does not decide, and that a profile is seen whole.
    lifetimes = _LIFETIMES_IN_GLANCE * min(plan.longest_lifetime, _LONGEST_LIFETIME)
    wanted = max(lifetimes, _LEAST_SHARE * plan.period)
    seconds = max(
        budget.GLANCE * seconds_per_effort,
        min(wanted, budget.LONG_GLANCE * seconds_per_effort),
        *(workload.traffic.season for workload in plan.workloads),
    )
    if seconds >= plan.period:
        return []
    return [Change("duration", time_text(seconds), origin="")]


def ties(quote: Quote, best: Quote) -> bool:
    """Returns whether the quote is dearer than the best by no more than chance explains.

    That doubt is the margin of their difference, kept between 1 and 1.5 times the precision to
    which costs are run.
    """
    excess = quote.costs - best.costs
    doubt = 0.0
    if quote.random or best.random:
        precision = PRECISION * best.mean_cost
        doubt = float(np.clip(margin(excess) or 0, precision, 1.5 * precision))
    return bool(excess.mean() <= doubt + _ROUNDING * best.mean_cost)
