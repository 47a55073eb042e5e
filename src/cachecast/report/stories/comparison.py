"""The table that compares variants."""

import math
from collections.abc import Sequence

from cachecast.core.money import money
from cachecast.core.quantities import time_text
from cachecast.report.stories.ranges import RANGE_HEADER, cost_range, has_range
from cachecast.report.stories.trade_offs import as_marked_line
from cachecast.report.story import Table
from cachecast.report.words import amount, amount_or_blank, change, percent, period_noun
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Row, same_work

_SAME_COST_TOLERANCE = 0.005
# The headers, in their order, by the names that the cells go by.
_HEADERS = {
    "variant": "variant",
    "requests": "requests",
    "hit_rate": "hit rate",
    "cost": "cost",
    "range": RANGE_HEADER,
    "usual_range": "9 runs in 10",
    "uncached": "with no cache",
    "change": "vs no cache",
    "elapsed": "takes",
    "pings": "pings",
    "queue_wait": "queued",
}


def _same_uncached_cost(row: Row, baseline: Row) -> bool:
    """Returns whether the savings of the two rows are shares of the same bill."""
    return math.isclose(
        row["cost_without_cache"], baseline["cost_without_cache"], rel_tol=_SAME_COST_TOLERANCE
    )


def comparison_table(
    rows: list[Row],
    baseline: Row,
    period: float | None,
    caption: str = "",
    trade_offs: Sequence[Row] = (),
) -> Table:
    """Returns a line for each row and one for no cache, with the cheapest first.

    The trade-offs are among them, each with a star.
    """
    rows = [*rows, *(as_marked_line(row, baseline) for row in trade_offs)]
    costed_cells = [(row["cost"], _variant_cells(row)) for row in rows]
    costed_cells.append((baseline["cost_without_cache"], _no_cache_cells(baseline)))
    costed_cells.sort(key=lambda pair: pair[0])

    headers = dict(_HEADERS)
    headers["usual_range"] = f"9 {period_noun(period)}s in 10"
    for column in _columns_without_differences(rows, baseline):
        del headers[column]
    if trade_offs or ("uncached" in headers and any(map(has_range, rows))):
        del headers["usual_range"]  # there is no room for it
    lines = [[cells.get(column, "") for column in headers] for _, cells in costed_cells]
    return Table(list(headers.values()), lines, caption=caption).without_empty_columns()


def _columns_without_differences(rows: list[Row], baseline: Row) -> list[str]:
    """Returns which of the columns `requests`, `uncached` and `elapsed` are alike in all rows.

    Those three are worth showing only where the variants differ in them.
    """
    columns = []
    if all(same_work(row, baseline) for row in rows):
        columns.append("requests")
    if all(_same_uncached_cost(row, baseline) for row in rows):
        columns.append("uncached")
    if all(row["elapsed"] in (rows[0]["elapsed"], None) for row in rows):
        columns.append("elapsed")
    return columns


def _variant_cells(row: Row) -> dict[str, str]:
    cells = {
        "variant": row["variant"],
        "requests": amount(row["requests"]),
        "hit_rate": percent(row["hit_rate"]),
        "cost": money(row["cost"]),
        "range": cost_range(row),
        "uncached": money(row["cost_without_cache"]),
        "change": change(row["saving"]),
        "pings": amount_or_blank(row["pings"]),
    }
    if row["cost_p05"] is not None and row["cost_p05"] != row["cost_p95"]:
        cells["usual_range"] = f"{money(row['cost_p05'])} to {money(row['cost_p95'])}"
    for column in ("elapsed", "queue_wait"):
        if row[column] is not None:
            cells[column] = time_text(row[column])
    return cells


def _no_cache_cells(baseline: Row) -> dict[str, str]:
    return {
        "variant": NO_CACHE,
        "requests": amount(baseline["requests"]),
        "cost": money(baseline["cost_without_cache"]),
    }
