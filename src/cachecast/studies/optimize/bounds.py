"""How far advice goes: a bound that nothing can beat, and the rates at which the advice holds."""

import math
from collections.abc import Iterator
from typing import Any

from cachecast.billing import plain_prices
from cachecast.cache import records as r
from cachecast.core.errors import InputError
from cachecast.core.quantities import rate, seconds
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import Sample
from cachecast.scenario.document import Change
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.slots import Config
from cachecast.studies.optimize.space import Space

# Advice holds while it is within this of its best rival. Rates are tried to 4 ** _STRIDES times.
_HOLDS, _STRIDES, _HALVINGS = 1.01, 3, 3


def lower_bound(plan: Plan, sample: Sample) -> float:
    """Every token that was sent before is read, and the rest is sent plain, with no write."""
    totals, prices = sample.totals[:, 0].sum(axis=0), plan.prices
    missed = sample.misses[:, :, : r.COLD, :, r.WRITE :].sum(axis=(0, 2, 3, 4))
    saved = (totals[:, r.READ] + missed) @ (prices[:, r.UNCACHED] - prices[:, r.READ]).clip(0)
    return float(((totals[:, : r.CLASSES] * plain_prices(prices)).sum() - saved) / sample.count)


def _paces(node: Any, path: str) -> Iterator[tuple[str, str]]:
    """The keys under a traffic that say how often requests come."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if key in ("rate", "every"):
            yield f"{path}.{key}", value
        elif key in ("arrivals", "states") or isinstance(key, int):
            yield from _paces(value, f"{path}.{key}")


def _scaled(space: Space, factor: float) -> list[Change]:
    data = space.scenario.document.data
    traffics = {
        f"workloads.{n}.traffic": w.get("traffic") for n, w in data.get("workloads", {}).items()
    }
    return [
        Change(
            key,
            f"{rate(value) * factor!r}/s"
            if key.endswith("rate")
            else f"{seconds(value) / factor!r}s",
            "",
        )
        for path, traffic in (traffics | {"traffic": data.get("traffic")}).items()
        for key, value in _paces(traffic or {}, path)
    ]


def holding_range(
    space: Space, best: Config, rivals: list[Config], runner: Runner
) -> dict[str, Any] | None:
    """In multiples of the present rate. An end is open if the advice held as far as was tried."""
    if not _scaled(space, 1):
        return None

    def holds(factor: float) -> bool | None:
        try:
            costs = Judge(space, runner, _scaled(space, factor)).costs([best, *rivals])
        except InputError:  # past the limits
            return None
        return costs[best] <= _HOLDS * min(costs.values())

    def edge(stride: float) -> tuple[float, bool]:
        good = 1.0
        for _ in range(_STRIDES):
            if (verdict := holds(good * stride)) is None:
                break
            if not verdict:
                bad = good * stride
                for _ in range(_HALVINGS):
                    middle = math.sqrt(good * bad)
                    good, bad = (middle, bad) if holds(middle) else (good, middle)
                return good, False
            good *= stride
        return good, True

    (low, open_below), (high, open_above) = edge(1 / 4), edge(4)
    return {
        "from_factor": low,
        "to_factor": high,
        "open_below": open_below,
        "open_above": open_above,
    }
