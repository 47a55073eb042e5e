"""What the screen says of choices that have a catch, and so are shown but never advised."""

from cachecast.core import wording
from cachecast.core.money import money
from cachecast.report.words import paragraph, percent, quoted
from cachecast.studies.results.columns import ratio
from cachecast.studies.results.findings import Row

MARK = "*"


def as_marked_line(row: Row, baseline: Row) -> Row:
    """Returns a trade-off as a table shows it: against the same line for no cache as the rest."""
    without_cache = baseline["cost_without_cache"]
    return row | {
        "variant": f"{row['variant']} {MARK}",
        "requests": baseline["requests"],
        "elapsed": None,
        "cost_without_cache": without_cache,
        "saving": 1 - ratio(row["cost"], without_cache),
    }


def compaction_sentence(trade_offs: list[Row], other: Row) -> str | None:
    """Returns what a compaction among the trade-offs would have saved on the other row."""
    for row in filter(_is_compaction, trade_offs):
        sizes = row["settings"]["compact"]
        share = percent(1 - ratio(row["cost"], other["cost"]), 0)
        return (
            f"Compacting each conversation from {sizes['at']} tokens to {sizes['to']} would cut "
            f"{money(other['cost'])} to {money(row['cost'])}, or by {share}, but that changes what "
            "the model reads."
        )
    return None


def footnote(row: Row) -> str:
    """Returns the catch of a marked line, and how to take it further."""
    opening = f"{MARK} {quoted(row['variant'])} is not advice, since it has a catch."
    if _is_compaction(row):
        value = "{{at: {at}, to: {to}}}".format_map(row["settings"]["compact"])
        how = f"To try other sizes, use {wording.setting('compact', value)}."
        return paragraph(opening, row["catch"], how)
    steps = f"Its cost is after these steps: {' '.join(row['changes'])}" if row["changes"] else None
    return paragraph(opening, row["catch"], steps)


def _is_compaction(row: Row) -> bool:
    return "compact" in row.get("settings", {})
