"""What a log says was billed."""

from typing import cast

import numpy as np

from cachecast import billing
from cachecast.cache import records as r
from cachecast.core.arrays import Columns
from cachecast.logs.usage import TOKENS
from cachecast.scenario.schema import Replay
from cachecast.simulation.plan import Plan
from cachecast.simulation.recorded import Recorded
from cachecast.studies.logged import Logs
from cachecast.studies.results.columns import finished, input_columns
from cachecast.studies.results.findings import Row
from cachecast.traffic.port import A_MONDAY

COLUMNS = [
    *(f"billed_{name}_tokens" for name in TOKENS[:-1]),
    *(f"billed_{name}" for name in ("effective_input_tokens", "input_cost", "cost")),
]


def billed_columns(logs: Logs, plan: Plan | None, setup: Replay) -> tuple[Row, dict[object, Row]]:
    """For the whole, and for each group of `--by`. Each request has its own model and date."""
    calls, start = logs.content.calls, logs.content.start
    tokens = np.zeros((len(calls["time"]), r.CLASSES))
    tokens[:, : r.STORAGE] = np.stack([calls[name] for name in TOKENS], axis=1).clip(0)
    prices = np.empty_like(tokens)
    for index, model in enumerate(logs.models):
        rows = np.flatnonzero(calls["model"] == index)
        tariff = billing.tariff(
            model, start or A_MONDAY, float(calls["time"][-1]) if start else None
        )
        tiers = tariff.sizes.searchsorted(tokens[rows, : r.OUTPUT].sum(axis=1))
        prices[rows] = tariff.prices[tariff.bands(calls["time"][rows]) + tiers]

    def columns(rows: np.ndarray | slice) -> Row:
        row = input_columns(tokens[rows], prices[rows]) | {
            "cost": (tokens[rows] * prices[rows]).sum()
        }
        return finished({f"billed_{name}": value for name, value in row.items()})

    groups: dict[object, Row] = {}
    if plan and plan.grouping and (plan.grouping.by != "cache" or setup.routing.caches == 1):
        numbers = plan.grouping.groups(_labels(calls, plan))
        order = numbers.argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            groups[plan.grouping.names[numbers[rows[0]]]] = columns(rows)
    return columns(slice(None)), groups


def _labels(calls: Columns, plan: Plan) -> Columns:
    sub = calls.get("subagent", np.zeros(len(calls["time"]), np.bool_))
    labels = calls | {
        "workload": sub * (len(plan.workloads) - 1),
        "lane": np.zeros(len(sub), np.int64),
    }
    for number, workload in enumerate(plan.workloads):
        labels["lane"][labels["workload"] == number] = cast(Recorded, workload.traffic).calls[
            "lane"
        ]
    return labels
