"""The rates of traffic at which a piece of advice holds."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from cachecast.core.errors import InputError
from cachecast.core.quantities import rate, seconds
from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.config import Config, only
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.safety import Safety
from cachecast.studies.optimize.scenarios.space import ScenarioSpace
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Row

# Advice holds while it is within this factor of its best rival.
_HOLDS = 1.01
# The rate is multiplied or divided by this factor, at most so many times.
_STEP_FACTOR, _MOST_STEPS = 4, 3
# The step in which the advice ceased to hold is then halved so many times.
_HALVINGS = 3
_MOST_RIVALS = 10


def rivals_of(best: Config, seen: dict[Config, float]) -> list[Config]:
    """Returns configurations that might beat `best` at another rate.

    Among those seen with its order and routing, they are the cheapest for each set of breakpoints,
    with pings and without.
    """
    by_manner: dict[Config, Config] = {}
    for config in sorted(seen, key=seen.__getitem__):
        if only(config, "order", "by") == only(best, "order", "by"):
            pinged = Config((slot, bool(value)) for slot, value in only(config, "keep_alive"))
            by_manner.setdefault(only(config, "cache") | pinged, config)
    return list(by_manner.values())[:_MOST_RIVALS]


def holding_range(
    space: ScenarioSpace, best: Config, rivals: list[Config], runner: Runner
) -> Row | None:
    """Returns the rates at which `best` is about as cheap as any safe rival, if it has a rate.

    An end is open if the advice held as far as was tried.
    """
    if not _scaled_rates(space.setup, factor=1):
        return None

    def holds(factor: float) -> bool:
        judge = Judge(space, runner, _scaled_rates(space.setup, factor))
        costs, safety = judge.costs([best, *rivals]), Safety(judge)
        cheaper = (rival for rival in rivals if costs[best] > _HOLDS * costs[rival])
        return not any(map(safety.allows, cheaper))

    low, open_below = _edge(holds, 1 / _STEP_FACTOR)
    high, open_above = _edge(holds, _STEP_FACTOR)
    found: Row = {}
    if present := _present_rate(space.baseline):
        found = {"from": present * low, "to": present * high}
    found |= {"from_factor": low, "to_factor": high}
    return finished(found | {"open_below": open_below, "open_above": open_above})


def _edge(holds: Callable[[float], bool], step: float) -> tuple[float, bool]:
    """Returns the furthest factor at which the advice holds, going by `step` at a time.

    The second value is True if that end is open: no factor was found at which it fails.
    """
    good = 1.0
    for _ in range(_MOST_STEPS):
        try:
            if not holds(good * step):
                return _last_good(holds, good, good * step), False
        except InputError:  # past the limits
            break
        good *= step
    return good, True


def _last_good(holds: Callable[[float], bool], good: float, bad: float) -> float:
    """Returns the factor nearest to `bad` at which the advice is seen to hold, by bisection."""
    for _ in range(_HALVINGS):
        middle = math.sqrt(good * bad)
        if holds(middle):
            good = middle
        else:
            bad = middle
    return good


def _present_rate(plan: Plan) -> float | None:
    """Returns the conversations, or else the requests, that begin in a second."""
    if plan.period is None:
        return None
    begun = [
        workload.traffic.expected_conversations(workload.context) or workload.requests
        for workload in plan.workloads
        if workload.parent is None
    ]
    return sum(begun) / plan.period


def _scaled_rates(scenario: Scenario, factor: float) -> list[Change]:
    """Returns the changes that multiply the rate of all the scenario's traffic by the factor."""
    data = scenario.document.data
    changes = list(_scaled(data.get("traffic", {}), "traffic", factor))
    for name, workload in data.get("workloads", {}).items():
        changes += _scaled(workload.get("traffic", {}), f"workloads.{name}.traffic", factor)
    return changes


def _scaled(node: Any, path: str, factor: float) -> Iterator[Change]:
    """Yields a change for each key under a traffic that says how often requests come."""
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, value in children:
        if key == "rate":
            yield Change(f"{path}.rate", f"{rate(value) * factor!r}/s", origin="")
        elif key == "every":
            yield Change(f"{path}.every", f"{seconds(value) / factor!r}s", origin="")
        elif key in ("arrivals", "states") or isinstance(key, int):
            yield from _scaled(value, f"{path}.{key}", factor)
