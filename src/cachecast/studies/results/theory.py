"""Theory's columns, for the row of a simulated scenario."""

from dataclasses import replace

import numpy as np

from cachecast.analytic.theory import Expected, theory
from cachecast.core.quantities import StatedRate
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.results.findings import Row
from cachecast.traffic.arrivals.poisson import Poisson
from cachecast.traffic.base import OpenTraffic


def analytic_cost(scenario: Scenario, plan: Plan) -> float | None:
    """Returns what a replication costs in the long run, or None where no form is exact."""
    if not _is_simple(plan):
        return None
    return _cost(plan, theory(parts_of(scenario)[0], plan.models[0].model))


def theory_columns(scenario: Scenario, plan: Plan, elapsed: float) -> Row:
    """Returns those of theory's columns for which a form is exact."""
    if not _is_simple(plan):
        return {}
    part, model = parts_of(scenario)[0], plan.models[0].model
    columns = {}
    if expected := theory(part, model):
        columns = {"analytic_hit_rate": expected.hit_rate, "analytic_cost": _cost(plan, expected)}
    if not (isinstance(part.traffic, OpenTraffic) and elapsed and plan.requests):
        return columns
    # `poisson_hit_rate` is what the same mean rate would give with plain Poisson arrivals.
    if not isinstance(part.traffic, Poisson) or part.traffic.profile:
        expected = theory(_with_poisson_arrivals(part, plan.requests / elapsed), model)
    if expected:
        columns["poisson_hit_rate"] = expected.hit_rate
    return columns


def _is_simple(plan: Plan) -> bool:
    return len(plan.workloads) == len(plan.models) == 1


def _cost(plan: Plan, expected: Expected | None) -> float | None:
    """Returns what a replication costs if each request uses what theory expects.

    Returns None if theory has no form, or if the prompts' lengths fall in different bands.
    """
    if expected is None:
        return None
    tariff = plan.models[0].tariff
    shortest, longest = expected.lengths
    if tariff.steps_for(shortest) != tariff.steps_for(longest):
        return None
    return plan.requests * float(tariff.mean_prices(longest).cost(np.array([expected.tokens])))


def _with_poisson_arrivals(part: Part, rate: float) -> Part:
    traffic = Poisson.model_construct(kind="poisson", rate=StatedRate(rate, 1.0))
    return replace(part, settings=part.settings.model_copy(update={"traffic": traffic, "scale": 1}))
