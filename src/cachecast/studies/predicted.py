"""Theory's columns, for the row of a simulated scenario."""

from dataclasses import replace

import numpy as np

from cachecast.analytic.theory import theory
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.findings import Row
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.poisson import Poisson


def predicted_columns(scenario: Scenario, plan: Plan, row: Row) -> Row:
    if len(plan.workloads) > 1 or len(plan.lanes) > 1:
        return {}
    part, model, tariff = parts_of(scenario)[0], plan.lanes[0].model, plan.lanes[0].tariff
    columns: Row = {}
    if expected := theory(part, model):
        columns["analytic_hit_rate"] = expected.hit_rate
        shortest, longest = np.searchsorted(tariff.sizes, expected.lengths)
        if shortest == longest:
            columns["analytic_cost"] = plan.requests * (tariff.mean(longest) @ expected.tokens)
    if isinstance(part.traffic, OpenTraffic) and row["elapsed"] and plan.requests:
        even = Poisson.model_construct(kind="poisson", rate=plan.requests / row["elapsed"])
        if not isinstance(part.traffic, Poisson) or part.traffic.profile:
            settings = part.settings.model_copy(update={"traffic": even})
            expected = theory(replace(part, settings=settings), model)
        columns["poisson_hit_rate"] = expected and expected.hit_rate
    return columns
