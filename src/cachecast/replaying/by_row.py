"""How each logged request is served."""

import numpy as np

from cachecast.cache.usage import READ, Outcomes
from cachecast.core.arrays import Ints
from cachecast.experiment.sample import simulate
from cachecast.simulation.engine import Watchers
from cachecast.simulation.pipeline import Served
from cachecast.simulation.plan import Plan


def reads_by_row(plan: Plan) -> Ints:
    """Returns the tokens that each logged request reads, in a plan that has no pings."""
    reads = np.zeros(int(plan.requests), np.int64)

    def note(served: Served) -> None:
        reads[served.batch.requests.log_row] = served.outcomes.tokens[:, READ]

    simulate(plan, range(1), watchers=Watchers(served=note))
    return reads


def outcomes_by_row(plan: Plan, with_pings: bool = False) -> Outcomes:
    """Returns how each logged request is served in the plan's first replication.

    `with_pings` adds the tokens of its pings to its own.
    """
    outcomes = Outcomes.blank(int(plan.requests))

    def note(served: Served) -> None:
        requests = served.batch.requests
        logged = np.flatnonzero(~requests.is_ping)
        without_pings = Outcomes._make(column[logged] for column in served.outcomes)
        outcomes.put(requests.log_row[logged], without_pings)
        if with_pings:
            pings = requests.is_ping
            np.add.at(outcomes.tokens, requests.log_row[pings], served.outcomes.tokens[pings])

    simulate(plan, range(1), watchers=Watchers(served=note))
    return outcomes
