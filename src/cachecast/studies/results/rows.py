"""Rows of results from the samples of a comparison."""

import math

import numpy as np

from cachecast.cache import usage
from cachecast.experiment.intervals import (
    UNSEEN,
    are_equal,
    margin,
    ratio_margin,
    usual_range,
    widened,
)
from cachecast.experiment.replications import Comparison
from cachecast.experiment.sample import CACHEABLE, PLAIN_COST, READ, Sample
from cachecast.experiment.waits import Waits
from cachecast.simulation.plan import Plan
from cachecast.studies.results.capacity import capacity_columns
from cachecast.studies.results.columns import (
    COLUMNS,
    bill_columns,
    ends_columns,
    finished,
    ratio,
)
from cachecast.studies.results.findings import Row
from cachecast.studies.results.misses import miss_columns


def measured_row(
    name: str, comparison: Comparison, index: int, assumed_hit_rate: float | None
) -> Row:
    """Returns the row of one of the comparison's plans. Differences are from its first."""
    plan, sample = comparison.plans[index], comparison.samples[index]
    row = _means(name, plan, sample, assumed_hit_rate) | {"replications": comparison.count}
    threads = [workload.traffic.thread for workload in plan.workloads]
    if any(thread and thread.concurrency for thread in threads):
        row["queue_wait"] = ratio(float(sample.mean_of(sample.queued)), row["requests"])
    if index in comparison.ends:
        row |= ends_columns(row, comparison.ends[index].sum(axis=1))
    return finished(row | _intervals(row, sample) | _difference(sample, comparison.samples[0]))


def group_column(by: str) -> str:
    """Returns the column for the names of the groups, with a prefix if it would hide another."""
    if by in [*COLUMNS, "changes"] and by != "model":
        return f"population.{by}"
    return by


def grouped_rows(total: Row, comparison: Comparison, index: int) -> list[Row]:
    """Returns a row for each group that has any request. `total` is the row of them all."""
    plan, sample = comparison.plans[index], comparison.samples[index]
    assert plan.grouping
    column = group_column(plan.grouping.by)
    rows = []
    for number in np.flatnonzero(sample.totals[..., usage.REQUESTS].any(axis=(1, 2))).tolist():
        group = sample.group(number)
        row = _means(total["variant"], plan, group, total["assumed_hit_rate"])
        if len({workload.context.latency.first_token.mean for workload in plan.workloads}) > 1:
            # The tally does not say which workloads a group's requests are of.
            row["first_token"] = sum((load.first_tokens for load in group.loads), Waits()).mean()
        row |= _intervals(row, group) | {"replications": comparison.count}
        if index in comparison.ends:
            row |= ends_columns(row, comparison.ends[index][:, number])
        if index == 0:
            row |= _difference(group, group)
        elif plan.grouping == comparison.plans[0].grouping:  # the baseline has this group too
            row |= _difference(group, comparison.samples[0].group(number))
        label = {"variant": total["variant"], column: plan.grouping.names[number]}
        rows.append(finished(label | row))
    return rows


def _means(name: str, plan: Plan, sample: Sample, assumed_hit_rate: float | None) -> Row:
    """Returns a row of the sample's means over its replications, without intervals."""
    totals = sample.mean_totals
    rent_is_fixed = any(each.rules.offer.is_rented and each.rules.refresh for each in plan.models)
    row = bill_columns(
        totals, sample.mean_ping_totals, plan.prices, assumed_hit_rate, rent_is_fixed
    )
    used = [each for each in plan.models if totals[each.bands, usage.REQUESTS].any()]
    if plan.waits_for_prefill:
        delays = sum(w.requests * w.context.latency.first_token.mean for w in plan.workloads)
        prefill_seconds = totals[:, usage.WAITED].sum() / 1e6
        prefill = ratio(prefill_seconds, row["requests"])
        row["first_token"] = ratio(delays, plan.requests) + prefill
    row |= capacity_columns(sample) | miss_columns(sample.mean_misses, plan)
    return row | {
        "variant": name,
        "model": ", ".join(planned.model.name for planned in used or plan.models),
        "elapsed": float(sample.mean_of(sample.elapsed)),
    }


def _intervals(row: Row, sample: Sample) -> Row:
    """Returns the intervals of the row's hit rate, cost and saving, and the cost's percentiles.

    A margin is half an interval's width: 0 if nothing is random, and None if it is not known.
    """
    series, costs = sample.series, sample.costs
    hit_margin: float | None = 0.0
    cost_margin: float | None = 0.0
    saving_margin: float | None = 0.0
    if sample.random:
        hit_margin = ratio_margin(series[:, READ], series[:, CACHEABLE])
        if hit_margin is not None and row["cacheable_tokens"]:
            # Misses that are too rare to have been seen may still happen.
            hit_margin = max(hit_margin, UNSEEN / (row["requests"] * sample.count))
        cost_margin = sample.cost_margin
        saving_margin = ratio_margin(costs, series[:, PLAIN_COST])
        if cost_margin and are_equal(costs) and row["cacheable_tokens"]:
            # Equal costs show no spread, so the saving takes its doubt from the cost.
            saving_margin = ratio(cost_margin, row["cost_without_cache"])
    columns = _around("hit_rate", row["hit_rate"], hit_margin, lowest=0.0, highest=1.0)
    columns |= _around("cost", row["cost"], cost_margin, lowest=0.0)
    columns |= _around("saving", row["saving"], saving_margin, highest=1.0)
    if usual := usual_range(sample.bills, sample.random):
        columns["cost_p05"], columns["cost_p95"] = usual
    return columns


def _difference(sample: Sample, baseline: Sample) -> Row:
    """Returns how much more the sample costs than the baseline, with the paired interval."""
    differences = sample.costs - baseline.costs
    paired_margin: float | None = 0.0
    if sample is not baseline and (sample.random or baseline.random):
        paired_margin = margin(differences)
        if paired_margin is not None:
            unseen = max(sample.unseen_cost, baseline.unseen_cost)
            paired_margin = widened(paired_margin, unseen)
    mean = differences.mean()
    return {"cost_difference": mean} | _around("cost_difference", mean, paired_margin)


def _around(
    name: str, mean: float, half: float | None, lowest: float = -math.inf, highest: float = math.inf
) -> Row:
    """Returns the two ends of a column's interval, or nothing if it has none."""
    if half is None:
        return {}
    return {f"{name}_low": max(mean - half, lowest), f"{name}_high": min(mean + half, highest)}
