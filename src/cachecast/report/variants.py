"""Which variants the stories and the charts compare."""

from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Row


def cached_variants(rows: list[Row]) -> list[Row]:
    """Returns the rows without the one for no cache, which a replay has among its policies.

    The table of variants and the chart of the bill add their own, and would show it twice.
    """
    return [row for row in rows if row["variant"] != NO_CACHE]
