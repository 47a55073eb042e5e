"""What the screen says of results by group: who loses money, and how uneven the load is."""

from cachecast.core.money import money
from cachecast.core.quantities import figure
from cachecast.report.stories.misses import avoidable
from cachecast.report.stories.ranges import RANGE_HEADER, cost_range
from cachecast.report.story import Table
from cachecast.report.words import NEGLIGIBLE_SHARE, amount, change, paragraph, percent
from cachecast.simulation.grouping import UNLABELLED
from cachecast.studies.results.findings import Row
from cachecast.studies.run import Run

_MOST_LINES = 32
# Where there are more groups than lines, this many are shown from each extreme.
_EXTREMES = 8
# The load is uneven if the busiest group has more than this many times the mean.
_UNEVEN_LOAD = 1.05
# Nobody expects these to have equal shares of the requests.
_UNEVEN_BY_NATURE = ("turn", "workload", "model")


def groups_evidence(run: Run) -> list[Table | str]:
    """Returns a summary and a table of the baseline's groups, or nothing if it has none."""
    by = run.by
    if not by:
        return []
    variant = run.baseline["variant"]
    groups = [row for row in run.rows if row["variant"] == variant and by in row]
    if not groups:
        return []
    summary = paragraph(_losses(by, groups), _uneven_load(by, groups))
    return [summary, _groups_table(variant, by, groups)]


def _losses(by: str, groups: list[Row]) -> str:
    """Returns a sentence on the groups in which caching loses money."""
    losers = [group for group in groups if group["saving"] < -NEGLIGIBLE_SHARE]
    if not losers:
        return f"Split by {by}, caching loses money in no group."
    lost = sum(group["cost"] - group["cost_without_cache"] for group in losers)
    how_many = f"{len(losers):,} of {len(groups):,}"
    return f"Split by {by}, caching loses money in {how_many} groups, {money(lost)} in all."


def _uneven_load(by: str, groups: list[Row]) -> str | None:
    """Returns a sentence on the busiest group, or None if its load is no surprise."""
    groups = [group for group in groups if group[by] != UNLABELLED] or groups
    requests = [group["requests"] for group in groups]
    busiest = max(requests)
    total = sum(requests)
    if by in _UNEVEN_BY_NATURE or busiest * len(groups) <= _UNEVEN_LOAD * total:
        return None
    share = percent(busiest / total, 0)
    times = figure(busiest * len(groups) / total, 2)
    return f"The busiest has {share} of the requests, {times} times the mean."


def _groups_table(variant: str, by: str, groups: list[Row]) -> Table:
    caption = f"{variant} by {by}"
    if len(groups) > _MOST_LINES:
        groups = _extremes(groups)
        caption += ": the dearest, and those that gain least (CSV format has all)"
    lines = [
        [
            "none" if group[by] == UNLABELLED else str(group[by]),
            amount(group["requests"]),
            "" if group["hit_rate"] is None else percent(group["hit_rate"]),
            money(group["cost"]),
            cost_range(group),
            change(group["saving"]),
            _dearest_cause(group),
        ]
        for group in groups
    ]
    headers = [by, "requests", "hit rate", "cost", RANGE_HEADER, "vs no cache", "dearest miss"]
    return Table(headers, lines, text_columns=(0, 6), caption=caption).without_empty_columns()


def _extremes(groups: list[Row]) -> list[Row]:
    """Returns the dearest groups and those that gain least, in the order that they had."""
    dearest = sorted(groups, key=lambda group: group["cost"], reverse=True)
    least_gain = sorted(groups, key=lambda group: group["cost_without_cache"] - group["cost"])
    chosen = dearest[:_EXTREMES] + least_gain[:_EXTREMES]
    return [group for group in groups if group in chosen]


def _dearest_cause(group: Row) -> str:
    return next((miss["cause"] for miss in avoidable(group["misses"])), "")
