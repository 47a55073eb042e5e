"""What the screen says of `--by`: who loses money, and how uneven the load is."""

from cachecast.core.quantities import figure
from cachecast.report.story import Table
from cachecast.report.words import amount, change, money, percent
from cachecast.studies.results.findings import Findings, Row

_MOST_LINES = 32


def _summary(by: str, rows: list[Row]) -> str:
    losers = [row for row in rows if row["saving"] < -0.0005]
    lost = sum(row["cost"] - row["cost_without_cache"] for row in losers)
    some = f"{len(losers):,} of {len(rows):,}: {money(lost)} in all" if losers else "none"
    words = f"By {by}, caching loses money in {some}."
    busiest, total = max(row["requests"] for row in rows), sum(row["requests"] for row in rows)
    if busiest * len(rows) > 1.05 * total and by not in ("turn", "workload", "model"):
        times = figure(busiest * len(rows) / total, 2)
        share = percent(busiest / total, 0)
        words += f" The busiest has {share} of the requests, {times} times the mean."
    return words


def groups_evidence(findings: Findings) -> list[Table | str]:
    by, name = getattr(findings, "by", None), findings.baseline["variant"]
    rows = [row for row in findings.rows if row["variant"] == name and by in row]
    if not by or not rows:
        return []
    shown, caption = rows, f"{name} by {by}"
    if len(rows) > _MOST_LINES:
        dearest = sorted(rows, key=lambda row: -row["cost"])[:8]
        worst = sorted(rows, key=lambda row: row["cost_without_cache"] - row["cost"])[:8]
        shown = [row for row in rows if any(row is other for other in dearest + worst)]
        caption += ": the dearest, and those that gain least (--format csv has all)"
    lines = [
        [
            str(row[by]),
            amount(row["requests"]),
            percent(row["hit_rate"]),
            money(row["cost"]),
            change(row["saving"]),
            row["misses"][0]["cause"] if row["misses"] else "",
        ]
        for row in shown
    ]
    headers = [by, "requests", "hit rate", "cost", "vs no cache", "dearest miss"]
    return [_summary(by, rows), Table(headers, lines, (0, 5), caption)]
