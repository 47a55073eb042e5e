"""The rates of traffic at which a piece of advice holds."""

import math
from collections.abc import Callable

from cachecast.core.errors import InputError
from cachecast.core.quantities import StatedRate
from cachecast.experiment import budget
from cachecast.scenario.document import Change
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.guesses.finding import guesses_in
from cachecast.studies.optimize.scenarios.contest import ConfigContest
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Row

# The rate is multiplied or divided by this factor, at most so many times.
_STEP_FACTOR, _MOST_STEPS = 4, 3
# The step in which the advice ceased to hold is then halved so many times.
_HALVINGS = 5

_Holds = Callable[[float], bool | None]
"""Says whether the advice holds at a multiple of the rate, or None if that cannot be tried."""


def holding_range(contest: ConfigContest) -> Row | None:
    """Returns the rates at which the advice is about as cheap as any safe rival, if it has a rate.

    An end is open if the advice held as far as was tried.
    """
    scenario = contest.space.setup
    if not any(part.has_rate for part in parts_of(scenario)):
        return None

    def holds(factor: float) -> bool | None:
        changes = [Change("scale", scenario.scale * factor, origin="")]
        try:
            effort = contest.judge(changes).glance.effort
            if factor > _STEP_FACTOR and effort > budget.GLANCE_AT_HIGHER_RATE:
                return None
            return not contest.cheaper_after(changes)
        except InputError:  # past the limits
            return None

    low, open_below = _edge(holds, 1 / _STEP_FACTOR)
    high, open_above = _edge(holds, _STEP_FACTOR)
    found: Row = {}
    if present := _present_rate(contest.space.baseline):
        found = {"from": present * low, "to": present * high}
    found |= {"from_factor": low, "to_factor": high}
    return finished(found | {"open_below": open_below, "open_above": open_above})


def stated_rate(scenario: Scenario) -> StatedRate | None:
    """Returns the scenario's rate after any `scale`, or None unless it has just one."""
    rates = [guess for guess in guesses_in(scenario) if guess.kind == "rate"]
    if len(rates) != 1 or len(scenario.workloads) > 1 or not rates[0].present:
        return None
    period = rates[0].rate_period
    return StatedRate(rates[0].present * scenario.scale * period, period)


def _edge(holds: _Holds, step: float) -> tuple[float, bool]:
    """Returns the furthest factor at which the advice holds, going by `step` at a time.

    The second value is True if that end is open: no factor was found at which it fails.
    """
    good = 1.0
    for _ in range(_MOST_STEPS):
        verdict = holds(good * step)
        if verdict is None:
            break
        if not verdict:
            return _last_good(holds, good, good * step), False
        good *= step
    return good, True


def _last_good(holds: _Holds, good: float, bad: float) -> float:
    """Returns the factor nearest to `bad` at which the advice is seen to hold, by bisection."""
    for _ in range(_HALVINGS):
        middle = math.sqrt(good * bad)
        if holds(middle):
            good = middle
        else:
            bad = middle
    return good


def _present_rate(plan: Plan) -> float | None:
    """Returns the conversations, or else the requests, that begin in a second and that scale."""
    if plan.period is None:
        return None
    begun = [
        workload.traffic.expected_conversations(workload.context) or workload.requests
        for workload in plan.workloads
        if workload.parent is None and workload.traffic.scaled(1)
    ]
    return sum(begun) / plan.period
