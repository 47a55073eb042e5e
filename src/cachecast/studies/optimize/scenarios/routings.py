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
    own = [routing_slot(part) for part in spread if part.name and present[routing_slot(part)]]
    ways = [*_shared_labels(space, parts), *space.setup.populations]
    routings = [present, *(present | dict.fromkeys([ROUTING, *own], way) for way in ways)]
    talking = [part for part in spread if _CONVERSATION in part.traffic.labels()]
    if talking and _CONVERSATION not in ways:
        by_conversation = dict.fromkeys(map(routing_slot, talking), _CONVERSATION)
        routings += [each | by_conversation for each in routings]
    return routings


def _shared_labels(space: ScenarioSpace, parts: list[Part]) -> list[str]:
    """Returns the labels that all the workloads have, and whose values are sent more than once."""
    shared = set.intersection(*(set(part.traffic.labels()) for part in parts)) - {"run"}
    if not space.matrices:  # a case is sent only once in a run
        shared -= {"case"}
    return sorted(shared)
