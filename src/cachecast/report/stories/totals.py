"""What the screen says of totals: the bill, and whether caching paid by model, key and day."""

from collections.abc import Callable

from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.report.stories.against import led_by_change
from cachecast.report.stories.bill import bill_sentence
from cachecast.report.stories.expect import expect_table
from cachecast.report.stories.headline import models_words, with_name
from cachecast.report.story import Section, Story, Table
from cachecast.report.words import NEGLIGIBLE_SHARE, change, paragraph, percent
from cachecast.studies.results.findings import Row
from cachecast.studies.totals import Totals

_MOST_LINES = 12
_NO_POLICY = (
    "Totals do not show when requests came or what they shared, so no other policy can be priced. "
    "A log with the time of each request can."
)


def totals_story(totals: Totals) -> Story:
    """Returns the bill and whether caching paid, and then the same for each group."""
    whole = totals.whole
    story = Story(_title(totals), paragraph(_verdict(whole), _hit_rate(whole)))
    if whole["hit_rate"] is not None and whole["cost"] is not None:
        story.add(bill_sentence(whole))
    story.add(_tokens_sentence(whole))
    for by, rows in totals.groups.items():
        if totals.by in (None, by):
            story.add(Section.BREAKDOWN, _losses(by, rows), _table(by, rows))
    story.add(Section.DECISION, _NO_POLICY if totals.are_sums else None)
    story.add(Section.CHECKS, expect_table(totals))
    return led_by_change(story, totals)


def _title(totals: Totals) -> str:
    whole = totals.whole
    words = [models_words(whole)]
    if whole["requests"]:
        words.append(counted(whole["requests"], "request"))
    if days := totals.groups.get("day"):
        words.append(f"{days[0]['day']} to {days[-1]['day']}")
    return with_name(totals, f"{'Totals: ' if totals.are_sums else ''}{', '.join(words)}")


def _verdict(row: Row) -> str:
    if row["cost"] is None:
        if row["logged_cost"]:
            return f"The log itself states {money(row['logged_cost'])}."
        return ""
    billed = (
        f"The bill was {money(row['cost'])}, "
        f"against {money(row['cost_without_cache'])} with no cache."
    )
    amount = money(abs(row["cost_without_cache"] - row["cost"]))
    if row["hit_rate"] is None or abs(row["saving"]) < NEGLIGIBLE_SHARE:
        return billed
    return f"{billed} Caching {'saved' if row['saving'] > 0 else 'lost'} {amount}."


def _hit_rate(row: Row) -> str:
    if row["hit_rate"] is None:
        return "It shows no hit rate."
    if not (row["read_tokens"] or row["write_tokens"] or row["long_write_tokens"]):
        return "Nothing was cached."
    sentence = f"The hit rate was {percent(row['hit_rate'])}"
    if row["break_even_hit_rate"]:
        return (
            f"{sentence}, and caching pays at any rate above {percent(row['break_even_hit_rate'])}."
        )
    return f"{sentence}."


def _tokens_sentence(row: Row) -> str:
    names = {
        "read": "read",
        "write": "written",
        "long_write": "written for long",
        "uncached": "uncached",
    }
    if row["token_hit_rate"] is None:
        names = {"uncached": "of input"}
    parts = [
        f"{row[f'{column}_tokens']:,.0f} {words}"
        for column, words in (names | {"output": "of output"}).items()
        if row[f"{column}_tokens"]
    ]
    return f"Tokens: {', '.join(parts) or 'none'}."


def _losers(rows: list[Row]) -> list[Row]:
    return [
        row
        for row in rows
        if row["hit_rate"] is not None and (row["saving"] or 0) < -NEGLIGIBLE_SHARE
    ]


def _losses(by: str, rows: list[Row]) -> str | None:
    """Returns a sentence on the groups in which caching lost money, if it did in any."""
    losers = _losers(rows)
    if not losers:
        return None
    lost = sum(row["cost"] - row["cost_without_cache"] for row in losers)
    return f"Caching lost money on {len(losers):,} of {len(rows):,} {by}s, {money(lost)} in all."


def _table(by: str, rows: list[Row]) -> Table:
    caption = f"By {by}"
    if len(rows) > _MOST_LINES:
        lost = ", and those that lost most" if _losers(rows) else ""
        caption += f", the dearest of {len(rows):,}{lost} (CSV format by {by} has all)"
        rows = _extremes(rows)
    lines = [
        [
            row[by],
            _cell(percent, row["hit_rate"]),
            _cell(percent, row["break_even_hit_rate"] or None),
            _cell(money, row["cost"]),
            _cell(change, row["saving"]),
            _cell(money, row["logged_cost"]),
        ]
        for row in rows
    ]
    headers = [by, "hit rate", "pays above", "cost", "vs no cache", "stated"]
    return Table(headers, lines, caption=caption).without_empty_columns()


def _cell(spelled: Callable[[float], str], value: float | None) -> str:
    return "" if value is None else spelled(value)


def _extremes(rows: list[Row]) -> list[Row]:
    """Returns the groups that lost most and the dearest, in the order that they had."""
    losers = sorted(_losers(rows), key=lambda row: row["cost_without_cache"] - row["cost"])
    dearest = sorted(rows, key=lambda row: row["cost"] or row["logged_cost"] or 0, reverse=True)
    chosen = {id(row): row for row in [*losers[: _MOST_LINES // 2], *dearest]}
    kept = list(chosen)[:_MOST_LINES]
    return [row for row in rows if id(row) in kept]
