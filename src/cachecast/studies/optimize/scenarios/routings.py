"""The ways to route a scenario's traffic among its caches that are worth trying."""

from cachecast.scenario.parts import Part
from cachecast.studies.optimize.config import ROUTING, Choices
from cachecast.studies.optimize.scenarios.space import ScenarioSpace, routing_slot

_CONVERSATION = "conversation"


def routings_in(space: ScenarioSpace) -> list[Choices]:
    """Returns the present routing, and then all workloads routed by each label that they share.

    Where only some have conversations, each of those comes again with them routed by conversation.
    """
    parts = [part for site in space.sites for part in site.parts if not part.parent]
    spread = [part for part in parts if part.settings.routing.caches > 1]
    present = {slot: value for slot, value in space.present.items() if slot.kind == "by"}
    if not spread:
        return [present]
    labels = [*_shared_labels(space, parts), *space.setup.populations]
    # A workload that states a way of its own would not follow the scenario's.
    overriding = [
        routing_slot(part) for part in spread if part.name and present[routing_slot(part)]
    ]
    routings = [present]
    for label in labels:
        routings.append(present | dict.fromkeys([ROUTING, *overriding], label))
    if _CONVERSATION in labels:
        return routings
    return routings + _with_sticky_conversations(routings, spread)


def _with_sticky_conversations(routings: list[Choices], parts: list[Part]) -> list[Choices]:
    """Returns each routing with the parts that have conversations routed by those, if any has."""
    talking = [part for part in parts if _CONVERSATION in part.traffic.labels()]
    if not talking:
        return []
    sticky = dict.fromkeys(map(routing_slot, talking), _CONVERSATION)
    return [routing | sticky for routing in routings]


def _shared_labels(space: ScenarioSpace, parts: list[Part]) -> list[str]:
    """Returns the labels that all the workloads have, and whose values are sent more than once."""
    shared = set.intersection(*(set(part.traffic.labels()) for part in parts)) - {"run"}
    if not space.matrices:  # a case is sent only once in a run
        shared -= {"case"}
    return sorted(shared)
