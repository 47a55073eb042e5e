"""A scenario as islands: sets of workloads whose requests cannot affect those of any other."""

from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario


def islands_of(scenario: Scenario) -> list[Scenario]:
    """Returns a scenario for each island, with its workloads alone. Their costs add up."""
    parts = parts_of(scenario)
    changing = {segment.name for part in parts for segment in part.prompt if segment.changes}
    links: dict[str, set[str]] = {name: set() for name in scenario.workloads}
    for part in parts:
        links[(part.parent or part).name] |= _links(part, changing)

    islands: list[set[str]] = []
    for name, own in links.items():
        linked = [each for each in islands if any(own & links[other] for other in each)]
        islands = [each for each in islands if each not in linked]
        islands.append({name}.union(*linked))
    return [_only(scenario, names, parts) for names in islands]


def _links(part: Part, changing: set[str]) -> set[str]:
    """Returns all that the part could have in common with another, and that bears on its cost."""
    # Prompts share cache entries only from their first segment on.
    links = {f"prefix {part.prompt[0].name}"}
    links |= {f"revisions {each.name}" for each in part.prompt if each.name in changing}
    if part.settings.routing.by == "round_robin":
        links.add("turns of the balancer")
    if part.settings.cache_key:
        links.add("load on the machines")
    return links


def _only(scenario: Scenario, names: set[str], parts: list[Part]) -> Scenario:
    workloads = {name: each for name, each in scenario.workloads.items() if name in names}
    has_rate = any(part.has_rate for part in parts if part.name in names)
    scale = scenario.scale if has_rate else 1.0
    return scenario.model_copy(update={"workloads": workloads, "scale": scale})
