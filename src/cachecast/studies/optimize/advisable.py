"""What can be simulated, but cannot be had by following advice."""

from collections.abc import Hashable

from cachecast.core.quantities import DAY
from cachecast.simulation.plan import Plan

Wish = Hashable
"""Something that a plan relies on, and that no client can bring about."""


def wishes_of_batches(plan: Plan) -> set[Wish]:
    """Returns what relies on the time at which a batch runs, which may be any within a day."""
    wishes: set[Wish] = set()
    for workload in plan.workloads:
        models = [plan.models[number] for number in workload.models]
        if not all(planned.model.identity.batch for planned in models):
            continue
        if workload.client.pings:
            wishes.add(("pings on time", workload.name))
        if any(each.rules.offer.is_rented and min(each.rules.lifetimes) < DAY for each in models):
            wishes.add(("a start before the rented cache ends", workload.name))
    return wishes
