"""Why requests missed the cache, and what that cost."""

from cachecast.core.quantities import counted
from cachecast.report.story import Table
from cachecast.report.words import amount, money, quoted
from cachecast.studies.results.findings import Row

_MOST_LINES = 6
_MEANINGS = {
    "too_short": "under the minimum, or rounded off",
    "changed": "it differs from what was cached",
    "unmarked": "repeats, but has no breakpoint",
    "lookback": "the entry is too many blocks back",
    "race": "sent before the write was readable",
    "routed": "warm in another cache",
    "evicted": "dropped by chance",
    "expired": "idle past the lifetime",
    "cold": "first use",
}


def misses_table(row: Row) -> Table | None:
    """Returns a table of the row's dearest misses, or None if it has none."""
    if not row["misses"]:
        return None
    lines = [
        [
            miss["cause"],
            _segment_cell(miss),
            amount(miss["requests"]),
            money(miss["cost"]),
            _MEANINGS[miss["cause"]],
        ]
        for miss in row["misses"][:_MOST_LINES]
    ]
    return Table(
        headers=["cause", "segment", "requests", "cost", "meaning"],
        rows=lines,
        text_columns=(0, 1, 4),
        caption=f"Misses in {row['variant']}, and what they cost above a read",
    ).without_empty_columns()


def _segment_cell(miss: Row) -> str:
    """Returns the segment that changed or, for other causes, the one at which the miss starts."""
    if not miss["segment"]:
        return ""
    if miss["cause"] == "changed":
        return str(miss["segment"])
    return f"from {miss['segment']}"


def dearest_miss_sentence(row: Row) -> str:
    """Returns a sentence on the dearest cause of misses in a row that has some."""
    miss = row["misses"][0]
    cause = miss["cause"]
    if miss["segment"]:
        cause += f" at {quoted(miss['segment'])}"
    return (
        f"The dearest cause of misses is {cause} ({_MEANINGS[miss['cause']]}): "
        f"{money(miss['cost'])} in {counted(miss['requests'], 'request')}."
    )
