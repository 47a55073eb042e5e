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
from cachecast.studies.optimize.config import Config
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.scenarios.space import ScenarioSpace
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Row

# Advice holds while it is within this factor of its best rival.
_HOLDS = 1.01
# The rate is moved by this factor so many times, and the last stride is then halved so often.
_STRIDE, _STRIDES, _HALVINGS = 4, 3, 3
_MOST_RIVALS = 10


def rivals_of(best: Config, seen: dict[Config, float]) -> list[Config]:
    """Returns what might win at another rate: the best of each way to mark and ping its prompt."""
    by_manner: dict[Config, Config] = {}
    for config in sorted(seen, key=seen.__getitem__):
        if _only(config, "order", "by") == _only(best, "order", "by"):
            pinged = Config((slot, bool(value)) for slot, value in _only(config, "keep_alive"))
            by_manner.setdefault(_only(config, "cache") | pinged, config)
    return list(by_manner.values())[:_MOST_RIVALS]


def _only(config: Config, *kinds: str) -> Config:
    return Config(item for item in config if item[0].kind in kinds)


def holding_range(
    space: ScenarioSpace, best: Config, rivals: list[Config], runner: Runner
) -> Row | None:
    """Returns the rates at which `best` is about as cheap as any rival, or None if it has no rate.

    An end is open if the advice held as far as was tried.
    """
    if not _scaled_rates(space.setup, 1):
        return None

    def holds(factor: float) -> bool:
        costs = Judge(space, runner, _scaled_rates(space.setup, factor)).costs([best, *rivals])
        return costs[best] <= _HOLDS * min(costs.values())

    low, open_below = _edge(holds, 1 / _STRIDE)
    high, open_above = _edge(holds, _STRIDE)
    found: Row = {}
    if present := _present_rate(space.baseline):
        found = {"from": present * low, "to": present * high}
    found |= {"from_factor": low, "to_factor": high}
    return finished(found | {"open_below": open_below, "open_above": open_above})


def _edge(holds: Callable[[float], bool], stride: float) -> tuple[float, bool]:
    """Returns the furthest factor in one direction at which advice holds, and if it is open."""
    good = 1.0
    for _ in range(_STRIDES):
        try:
            if not holds(good * stride):
                return _last_good(holds, good, good * stride), False
        except InputError:  # past the limits
            break
        good *= stride
    return good, True


def _last_good(holds: Callable[[float], bool], good: float, bad: float) -> float:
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
            yield Change(f"{path}.rate", f"{rate(value) * factor!r}/s", "")
        elif key == "every":
            yield Change(f"{path}.every", f"{seconds(value) / factor!r}s", "")
        elif key in ("arrivals", "states") or isinstance(key, int):
            yield from _scaled(value, f"{path}.{key}", factor)
