"""What the screen says of the split by workload."""

from cachecast.core.money import money
from cachecast.report.story import Table
from cachecast.report.words import amount, name_words, per_period, percent
from cachecast.studies.results.findings import Findings, Row


def workloads_table(findings: Findings, first: Row, second: Row | None = None) -> Table | None:
    """Returns each workload's part of one row's bill and, beside it, its cost in a second row."""
    own = [row for row in findings.workloads if row["variant"] == first["variant"]]
    if not own:
        return None
    headers = ["workload", "requests", "hit rate", "cost", "share"]
    other_costs = {}
    if second and second is not first:
        rows = [row for row in findings.workloads if row["variant"] == second["variant"]]
        other_costs = {row["workload"]: money(row["cost"]) for row in rows}
    lines = [
        [
            row["workload"],
            amount(row["requests"]),
            percent(row["hit_rate"]),
            money(row["cost"]),
            percent(row["cost"] / first["cost"], 0) if first["cost"] else "",
            other_costs.get(row["workload"], ""),
        ]
        for row in sorted(own, key=lambda row: row["cost"], reverse=True)
    ]
    headers.append(f"cost when {second['variant']}" if second else "")
    caption = f"Cost{per_period(findings.period)} by workload, for {name_words(first['variant'])}"
    return Table(headers, lines, caption=caption).without_empty_columns()
