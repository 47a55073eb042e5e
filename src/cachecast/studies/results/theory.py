"""Theory's columns, for the row of a simulated scenario."""

from dataclasses import replace

import numpy as np

from cachecast.analytic.theory import Expected, theory
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.results.findings import Row
from cachecast.traffic.arrivals.poisson import Poisson
from cachecast.traffic.base import OpenTraffic


def _expected(scenario: Scenario, plan: Plan) -> Expected | None:
    alone = len(plan.workloads) == len(plan.lanes) == 1
    return theory(parts_of(scenario)[0], plan.lanes[0].model) if alone else None


def _cost(plan: Plan, expected: Expected | None) -> float | None:
    """None too if some prompts are priced as long and others not."""
    if expected is None:
        return None
    tariff = plan.lanes[0].tariff
    shortest, longest = np.searchsorted(tariff.sizes, expected.lengths)
    return (
        float(plan.requests * (tariff.mean(longest) @ expected.tokens))
        if shortest == longest
        else None
    )


def analytic_cost(scenario: Scenario, plan: Plan) -> float | None:
    return _cost(plan, _expected(scenario, plan))


def predicted_columns(scenario: Scenario, plan: Plan, row: Row) -> Row:
    if len(plan.workloads) > 1 or len(plan.lanes) > 1:
        return {}
    part, model, expected = parts_of(scenario)[0], plan.lanes[0].model, _expected(scenario, plan)
    columns = {
        "analytic_hit_rate": expected and expected.hit_rate,
        "analytic_cost": _cost(plan, expected),
    }
    if isinstance(part.traffic, OpenTraffic) and row["elapsed"] and plan.requests:
        even = Poisson.model_construct(kind="poisson", rate=plan.requests / row["elapsed"])
        if not isinstance(part.traffic, Poisson) or part.traffic.profile:
            settings = part.settings.model_copy(update={"traffic": even})
            expected = theory(replace(part, settings=settings), model)
        columns["poisson_hit_rate"] = expected and expected.hit_rate
    return columns
