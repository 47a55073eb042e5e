"""Theory's columns, for the row of a simulated scenario."""

import numpy as np

from cachecast.analytic.theory import theory
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.findings import Row
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.poisson import Poisson


def predicted_columns(scenario: Scenario, plan: Plan, row: Row) -> Row:
    model, tariff = plan.lanes[0].model, plan.lanes[0].tariff
    columns: Row = {}
    if expected := theory(scenario, model):
        columns["analytic_hit_rate"] = expected.hit_rate
        shortest, longest = np.searchsorted(tariff.sizes, expected.lengths)
        if shortest == longest and len(tariff.hourly) == 1:
            columns["analytic_cost"] = plan.requests * (tariff.prices[longest] @ expected.tokens)
    if isinstance(scenario.traffic, OpenTraffic) and row["elapsed"] and plan.requests:
        even = Poisson.model_construct(kind="poisson", rate=plan.requests / row["elapsed"])
        if not isinstance(scenario.traffic, Poisson) or scenario.traffic.profile:
            expected = theory(scenario.model_copy(update={"traffic": even}), model)
        columns["poisson_hit_rate"] = expected and expected.hit_rate
    return columns
