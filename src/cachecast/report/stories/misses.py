"""Why requests missed the cache, which writes were never read, and what that cost."""

from cachecast.cache.causes import IN_A_PAUSE
from cachecast.core.quantities import counted
from cachecast.report.stories.bodies import miss_words, varying_words
from cachecast.report.story import Table
from cachecast.report.words import NEGLIGIBLE_SHARE, amount, money, quoted
from cachecast.studies.results.findings import Row

_MOST_LINES = 6
_MOST_OCCASIONS = 6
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


def waste_table(row: Row) -> Table | None:
    """Returns a table of the row's dearest misses and its unread writes, if it has any."""
    costed_lines = [(miss["cost"], _line(miss)) for miss in _joined(row["misses"])[:_MOST_LINES]]
    caption = f"Misses in {row['variant']}, and what they cost above a read"
    unread = row["unread_write_cost"]
    if unread > NEGLIGIBLE_SHARE * row["input_cost"]:
        line = ["unread writes", "", "", money(unread), "paid above plain input"]
        costed_lines.append((unread, line))
        caption = f"Waste in {row['variant']}. A miss is priced above a read, and may go unread too"
    if not costed_lines:
        return None
    costed_lines.sort(key=lambda pair: pair[0], reverse=True)
    return Table(
        headers=[
            "cause",
            "at" if any(miss["path"] for miss in row["misses"]) else "segment",
            "requests",
            "cost",
            "meaning",
        ],
        rows=[line for _, line in costed_lines],
        text_columns=(0, 1, 4),
        caption=caption,
    ).without_empty_columns()


def _joined(misses: list[Row]) -> list[Row]:
    """Returns the misses, dearest first, with one row for a cause, whatever it came after."""
    named = {(miss["cause"], miss["segment"]) for miss in misses if miss["after"]}
    occasioned = [miss for miss in misses if (miss["cause"], miss["segment"]) in named]
    if not occasioned:
        return misses
    # An estimate is a share of many requests, most of which lost nothing.
    seen = [miss for miss in occasioned if miss["after"] != IN_A_PAUSE]
    sums = {
        "cost": sum(miss["cost"] for miss in occasioned),
        "requests": sum(miss["requests"] for miss in seen),
    }
    others = [miss for miss in misses if miss not in occasioned]
    return sorted([occasioned[0] | sums, *others], key=lambda miss: miss["cost"], reverse=True)


def _line(miss: Row) -> list[str]:
    requests = amount(miss["requests"]) if miss["requests"] else ""
    cause = miss["cause"]
    meaning = varying_words(miss["kind"]) if miss["kind"] else _MEANINGS[cause]
    return [cause, _segment_cell(miss), requests, money(miss["cost"]), meaning]


def _segment_cell(miss: Row) -> str:
    """Returns the segment that changed or, for other causes, the one at which the miss starts."""
    if miss["path"]:
        return str(miss["path"])
    if not miss["segment"]:
        return ""
    if miss["cause"] == "changed":
        return str(miss["segment"])
    return f"from {miss['segment']}"


def occasions_sentence(row: Row) -> str | None:
    """Returns a sentence on what the changes to a history came after, where the log shows that."""
    occasioned = [miss for miss in row["misses"] if miss["after"]]
    if not occasioned:
        return None
    parts = [f"after {m['after']}, {money(m['cost'])}" for m in occasioned[:_MOST_OCCASIONS]]
    if rest := occasioned[_MOST_OCCASIONS:]:
        parts.append(f"others, {money(sum(miss['cost'] for miss in rest))}")
    return f"The history changed: {'; '.join(parts)}."


def dearest_miss_sentence(row: Row) -> str:
    """Returns a sentence on the dearest cause of misses in a row that has some."""
    miss = _joined(row["misses"])[0]
    cause = miss["cause"]
    if miss["segment"]:
        cause += f" at {quoted(miss['segment'])}"
    cause = miss_words(miss) if miss["path"] else f"{cause} ({_MEANINGS[miss['cause']]})"
    return (
        f"The dearest cause of misses is {cause}: "
        f"{money(miss['cost'])} in {counted(miss['requests'], 'request')}."
    )
