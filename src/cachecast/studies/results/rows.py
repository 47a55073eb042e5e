"""Result rows and notes from the samples of a comparison."""

from collections.abc import Iterable, Sequence

import numpy as np

from cachecast.cache import records as r
from cachecast.core.arrays import Floats
from cachecast.core.errors import either
from cachecast.experiment.intervals import margin, ratio_margin
from cachecast.experiment.replications import PRECISION, Comparison
from cachecast.experiment.sample import CACHEABLE, COST, PLAIN_COST, READ, Sample
from cachecast.providers import price_list
from cachecast.simulation.plan import Plan
from cachecast.studies.results.columns import bill_columns, finished, miss_list, ratio
from cachecast.studies.results.findings import Row

_ENOUGH_FOR_PERCENTILES = 20


def measured_row(
    name: str, comparison: Comparison, index: int, assumed_hit_rate: float | None
) -> Row:
    """Differences are from the comparison's first plan."""
    plan, sample = comparison.plans[index], comparison.samples[index]
    row = _row(name, plan, sample, assumed_hit_rate) | {"replications": comparison.count}
    if any(getattr(workload.traffic, "concurrency", None) for workload in plan.workloads):
        row["queue_wait"] = ratio(sample.queued.mean(), row["requests"])
    return row | _intervals(row, sample, comparison.samples[0])


def grouped_rows(total: Row, comparison: Comparison, index: int) -> list[Row]:
    """The groups of `--by` that have any request. `total` is the row of them all."""
    plan, sample, first = comparison.plans[index], comparison.samples[index], comparison.samples[0]
    assert plan.grouping
    rows = []
    for number in np.flatnonzero(sample.totals[..., r.REQUESTS].any(axis=(1, 2))).tolist():
        part = sample.group(number)
        row = _row(total["variant"], plan, part, total["assumed_hit_rate"])
        alike = plan.grouping == comparison.plans[0].grouping
        row |= _intervals(row, part, (first.group(number) if index else part) if alike else None)
        label = {"variant": None, plan.grouping.by: plan.grouping.names[number]}
        rows.append(finished(label | row | {"replications": comparison.count}))
    return rows


def _row(name: str, plan: Plan, sample: Sample, assumed_hit_rate: float | None) -> Row:
    requests, pings = sample.totals.sum(axis=0) / sample.count
    row = bill_columns(requests, plan.prices, assumed_hit_rate, pings)
    lanes = zip(plan.lanes, np.add.reduceat(requests[:, r.REQUESTS], plan.first_bands), strict=True)
    used = [lane.model.name for lane, count in lanes if count or not row["requests"]]
    if plan.feeds_back:
        base = sum(w.requests * w.context.latency.first_token.mean for w in plan.workloads)
        waited = ratio(requests[:, r.WAITED].sum() / 1e6, row["requests"])
        row["first_token"] = ratio(base, plan.requests) + waited
    return row | {
        "variant": name,
        "model": ", ".join(used),
        "elapsed": sample.elapsed.mean(),
        "misses": miss_list(sample.misses.sum(axis=0) / sample.count, plan.prices, plan.segments),
    }


def _intervals(row: Row, sample: Sample, baseline: Sample | None) -> Row:
    def around(name: str, mean: float, half: float | None, low: float, high: float) -> Row:
        if half is None:
            return {}
        return {f"{name}_low": max(mean - half, low), f"{name}_high": min(mean + half, high)}

    def exactly(half: float | None, random: bool = sample.random) -> float | None:
        return half if random else 0.0

    series: Floats = sample.series
    hits = exactly(ratio_margin(series[:, READ], series[:, CACHEABLE]))
    if hits is not None and sample.random and row["cacheable_tokens"]:
        # An event that no replication met may still be as common as 3 in all their requests.
        hits = max(hits, 3 / (row["requests"] * sample.count))
    saving = exactly(ratio_margin(series[:, COST], series[:, PLAIN_COST]))
    columns: Row = {}
    if baseline is not None:
        differences = series[:, COST] - baseline.series[:, COST]
        paired = exactly(
            margin(differences), sample is not baseline and (sample.random or baseline.random)
        )
        columns["cost_difference"] = differences.mean()
        columns |= around("cost_difference", differences.mean(), paired, -np.inf, np.inf)
    columns |= around("hit_rate", row["hit_rate"], hits, 0.0, 1.0)
    columns |= around("cost", row["cost"], exactly(margin(series[:, COST])), 0.0, np.inf)
    columns |= around("saving", row["saving"], saving, -np.inf, 1.0)
    if not sample.random or sample.count >= _ENOUGH_FOR_PERCENTILES:
        # Of numpy's methods, this is the one that leaves 5% beyond each end on average.
        ends = np.quantile(series[:, COST], [0.05, 0.95], method="weibull")
        columns |= {"cost_p05": ends[0], "cost_p95": ends[1]}
    return columns


def run_notes(comparisons: Sequence[Comparison]) -> list[str]:
    """What the user should know of how these went."""
    notes = []
    for comparison in comparisons:
        for plan, sample in zip(comparison.plans, comparison.samples, strict=True):
            notes += plan.notes + _overlong(plan, sample)
            if not sample.totals[..., r.REQUESTS].any():
                notes.append("No request arrived. Raise the rate, or lengthen the duration.")
            if sample.was_cut:
                notes.append(
                    "The duration ended before the traffic did, so requests were left out."
                )
    capped = [c for c in comparisons if c.capped and np.isfinite(c.relative_margin)]
    if capped:
        worst = max(capped, key=lambda comparison: comparison.relative_margin)
        notes.append(
            f"The cap on work stopped at {worst.count:,} replications, with the cost known within "
            f"{worst.relative_margin:.1%} and not {PRECISION:.1%}. Set `replications` for more."
        )
    if any(sample.random and len(sample.series) == 1 for c in comparisons for sample in c.samples):
        notes.append(
            "One replication of this traffic gives no interval. Set `replications` for more."
        )
    return notes


def _overlong(plan: Plan, sample: Sample) -> list[str]:
    notes = []
    for lane, first in zip(plan.lanes, plan.first_bands, strict=True):
        longest = sample.totals[..., first : first + len(lane.tariff.prices), r.LONGEST].max()
        window = lane.model.listing and price_list.context_window(lane.model.listing)
        if window and longest > window and not plan.sources:
            notes.append(
                f"Some prompts exceed the {window:,} tokens that {lane.model.name} takes; "
                "they are billed as if it took them."
            )
    return notes


def tokenizer_note(plans: Iterable[Plan]) -> list[str]:
    kinds = {
        (plan.lanes[lane].model.tokenizer, workload.context.token_scale): plan.lanes[lane].model
        for plan in plans
        if not plan.sources
        for workload in plan.workloads[:1]
        for lane in workload.context.lanes
    }
    scales = [scale for _, scale in kinds]
    alike = [model.name for (_, scale), model in kinds.items() if scales.count(scale) > 1]
    if not alike:
        return []
    return [
        f"{either(alike, 'and')} have different tokenizers, but were given the same token counts. "
        "Set `token_scale` to correct for it."
    ]
