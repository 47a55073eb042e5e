"""The ways to route a scenario's traffic among its caches that are worth trying."""

from cachecast.scenario.parts import Part
from cachecast.studies.optimize.config import ROUTING, Choices
from cachecast.studies.optimize.scenarios.space import ScenarioSpace, Site, routing_slot

_CONVERSATION = "conversation"


def routings_in(space: ScenarioSpace) -> list[Choices]:
    """Returns the present routing, and then all workloads routed by each label that they share."""
    parts = [part for part in space.parts if not part.parent]
    spread = [part for part in parts if part.settings.routing.caches > 1]
    present = {slot: value for slot, value in space.present.items() if slot.kind == "by"}
    if not spread:
        return [present]
    # A workload that states a way of its own would not follow the scenario's.
    overriding = [
        routing_slot(part) for part in spread if part.name and present[routing_slot(part)]
    ]
    routings = [present]
    for label in [*_shared_labels(space, parts), *space.setup.populations]:
        routings.append(present | dict.fromkeys([ROUTING, *overriding], label))
    return routings


def _shared_labels(space: ScenarioSpace, parts: list[Part]) -> list[str]:
    """Returns the labels that all the workloads have, and whose values are sent more than once."""
    shared = set.intersection(*(set(part.traffic.labels()) for part in parts)) - {"run"}
    if not space.matrices:  # a case is sent only once in a run
        shared -= {"case"}
    return sorted(shared)


def routings_of(site: Site) -> list[Choices]:
    """Returns the prompt's own workloads routed by each label that the prompt varies by."""
    labels = [label for segment in site.prompt for label in segment.per]
    # A sub-agent's requests are routed as its parent's are.
    parts = [part.parent or part for part in site.parts]
    spread = [part for part in parts if part.settings.routing.caches > 1]
    routings = []
    for label in dict.fromkeys([*labels, _CONVERSATION]):
        if having := [part for part in spread if _has_label(part, label)]:
            routings.append(dict.fromkeys(map(routing_slot, having), label))
    return routings


def _has_label(part: Part, label: str) -> bool:
    return label in part.traffic.labels() or label in part.settings.populations
