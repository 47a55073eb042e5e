"""Keeps a suite's `order` in step with a change to its `across`."""

from collections.abc import Mapping
from typing import Any


def without_dropped_loops(before: Any, after: Any) -> Any:
    """Returns the traffic `after` a change, with the loops that this dropped out of its `order`.

    Any other name stays there, so that a misspelt one is still refused.
    """
    dropped = [name for name in _across(before) if name not in _across(after)]
    if not dropped or after.get("order") is None:
        return after
    order = after["order"] if isinstance(after["order"], list) else [after["order"]]
    return after | {"order": [name for name in order if name not in dropped] or None}


def _across(traffic: Any) -> Mapping[Any, Any]:
    """Returns the `across` of some traffic that has not been checked yet."""
    if isinstance(traffic, dict) and isinstance(traffic.get("across"), dict):
        return dict(traffic["across"])
    return {}
