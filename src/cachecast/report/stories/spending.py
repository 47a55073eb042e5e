"""What the screen says of where the money in a log went."""

from cachecast.core.money import money
from cachecast.core.quantities import tokens_text
from cachecast.replaying.groups import REST
from cachecast.report.story import Table
from cachecast.report.words import amount_or_blank, paragraph, percent
from cachecast.studies.results.findings import Row
from cachecast.studies.results.spending import Spending

_DOMINATES = 0.5
_MOST_NAMED = 3
# A conversation or a day is worth naming if it costs this share of the whole.
_STANDS_OUT = 0.02
# What each kind of spending is, by the classes that make it up.
_KINDS = {
    ("read",): "reading cached prompts again",
    ("write", "long_write"): "writing prompts to the cache",
    ("uncached",): "input that was not cached",
    ("output",): "the model's output",
    ("storage",): "rent for the cache",
    ("search",): "web searches",
}


def main_part(spending: Spending, whole: str) -> str | None:
    """Returns a sentence on what is most of the money, if anything is. `whole` names all of it."""
    total = _total(spending.by_class)
    for classes, words in _KINDS.items():
        rows = [row for row in spending.by_class if row["class"] in classes]
        if _total(rows) <= _DOMINATES * total:
            continue
        sentence = f"{money(_total(rows))} of {whole} is {words}"
        if classes == ("read",) and rows[0]["mean_prompt"]:
            sentence += f", which average {tokens_text(rows[0]['mean_prompt'])} tokens"
        return f"{sentence}."
    return None


def spending_evidence(spending: Spending, whole: str) -> list[Table | str | None]:
    """Returns the table by size, and sentences on the dearest conversations and day."""
    dearest = paragraph(
        _dearest_conversations(spending.by_conversation), _dearest_day(spending.by_day)
    )
    return [_size_table(spending.by_size, whole), dearest or None]


def _total(rows: list[Row]) -> float:
    return float(sum(row["cost"] for row in rows))


def _size_table(rows: list[Row], whole: str) -> Table | None:
    if sum(row["size"] != REST for row in rows) < 2 or not _total(rows):
        return None
    lines = [
        [
            row["size"],
            amount_or_blank(row["requests"]),
            tokens_text(row["mean_prompt"]) if row["mean_prompt"] else "",
            money(row["cost"]),
            percent(row["cost"] / _total(rows), 0),
            money(row["read_cost"]) if row["read_cost"] else "",
        ]
        for row in rows
    ]
    headers = ["tokens", "requests", "mean prompt", "cost", "share", "of it, reads"]
    caption = f"{whole.capitalize()}, by size of prompt"
    return Table(headers, lines, caption=caption).without_empty_columns()


def _dearest_conversations(rows: list[Row]) -> str | None:
    named = [row for row in rows if row["conversation"] != REST]
    if len(rows) < 2 or not named or named[0]["cost"] <= _STANDS_OUT * _total(rows):
        return None
    first = named[0]
    sentence = (
        f"The dearest conversation cost {money(first['cost'])}, and begins at "
        f"{first['source']}:{first['line']}."
    )
    if len(named) <= _MOST_NAMED:
        return sentence
    cost = _total(named[:_MOST_NAMED])
    share = percent(cost / _total(rows), 0)
    return f"{sentence} The dearest {_MOST_NAMED} cost {money(cost)}, or {share}."


def _dearest_day(rows: list[Row]) -> str | None:
    days = [row for row in rows if row["day"] != REST]
    if len(days) < 2:
        return None
    dearest = max(days, key=lambda row: row["cost"])
    if dearest["cost"] <= _STANDS_OUT * _total(rows):
        return None
    name = dearest["date"] or f"day {dearest['day']}"
    return f"Of {len(days):,} days in use, the dearest was {name}, at {money(dearest['cost'])}."
