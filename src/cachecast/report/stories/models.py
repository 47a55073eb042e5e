"""What the screen says of the models."""

from cachecast.core.errors import either
from cachecast.core.quantities import figure, time_text
from cachecast.report.story import Story, Table
from cachecast.report.words import percent
from cachecast.studies.results.findings import Findings, Row

_PRICES = {
    "input": "input",
    "read": "read",
    "write": "write",
    "long_write": "long",
    "output": "output",
}
_KINDS = {
    "blocks": "Caches at breakpoints, and looks back {lookback} blocks from each.",
    "messages": "Caches at breakpoints, sets one itself at the last message, and bills writes.",
    "grid": "Caches every prefix by itself, free, and reads {steps}.",
}


def _prices(card: Row) -> list[str]:
    prices = [card[f"{key}_price"] for key in _PRICES]
    return ["" if price is None else figure(price, 5) for price in prices]


def _lasts(row: Row) -> str:
    if row["survival"]:
        return f"{time_text(row['survival'][0][0])}-{time_text(row['survival'][-1][0])}"
    return ", ".join(map(time_text, row["lifetimes"]))


def _price_remarks(row: Row) -> list[str]:
    remarks = ["These are off-peak prices; peak hours cost more."] * row["prices_vary_by_hour"]
    if row["storage_price"]:
        rent = f"${row['storage_price']:.2f} per million tokens an hour"
        remarks.append(
            f"With `auto_cache: false` it uses an explicit cache, which rents at {rent}."
        )
    return remarks


def models_story(findings: Findings) -> Story:
    rows, first = findings.rows, findings.rows[0]
    dated = f"dollars per million tokens on {first['prices_as_of']}"
    if len(rows) > 1:
        lines = [[r["model"], f"{r['min_tokens']:,}", _lasts(r), *_prices(r)] for r in rows]
        table = Table(["model", "minimum", "lasts", *_PRICES.values()], lines, (0, 2))
        answer = "`cachecast models NAME` gives one model's rules, sources and assumptions."
        return Story(f"{len(rows)} models, in {dated}", answer, [table])
    cards = [["any", *_prices(first)]]
    cards += [[f"over {card['above']:,}", *_prices(card)] for card in first["long_context"]]
    alive = [f"{percent(share, 0)} at {time_text(age)}" for age, share in first["survival"]]
    lifetime = (
        f"Alive by idle time: {', '.join(alive)}." if alive else f"Lifetimes: {_lasts(first)}."
    )
    steps = (
        "to the token" if first["step"] in (None, 1) else f"in steps of {first['step']:,} tokens"
    )
    kind = _KINDS[first["kind"]].format(**first, steps=steps)
    minimum = f"Minimum: {first['min_tokens']:,} tokens."
    caption = f"Prices in {dated}, from genai-prices"
    return Story(
        first["model"],
        f"{kind} {minimum} {lifetime}",
        [
            Table(["prompt", *_PRICES.values()], cards, caption=caption).without_empty_columns(),
            *_price_remarks(first),
            *(f"Assumed: {text}." for text in first["assumed"]),
            f"Rules as of {first['rules_as_of']}, from {either(first['sources'], 'and')}",
        ],
    )
