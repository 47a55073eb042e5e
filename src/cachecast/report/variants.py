"""Which variants the stories and the charts compare."""

from cachecast.report.stories.headline import clear_winner
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Findings, Row


def cached_variants(rows: list[Row]) -> list[Row]:
    """Returns the rows without the one for no cache, which a replay has among its policies.

    The table of variants and the chart of the bill add their own, and would show it twice.
    """
    return [row for row in rows if row["variant"] != NO_CACHE]


def before_and_after(findings: Findings) -> list[Row]:
    """Returns the baseline's row and, if another variant is clearly cheaper, the cheapest's."""
    baseline = findings.baseline
    others = [row for row in cached_variants(findings.totals) if row is not baseline]
    winner = clear_winner(baseline, others)
    return [baseline, winner] if winner else [baseline]
