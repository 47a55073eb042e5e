"""The title of a story, and the sentences of its answer."""

from cachecast.core.quantities import counted
from cachecast.report.stories.comparison import same_uncached_cost
from cachecast.report.words import money, per_period, percent, quoted, span
from cachecast.studies.results.findings import Findings, Row, same_work

_MOST_MODELS_NAMED = 2
# Costs that differ by a smaller share differ only by rounding.
_ROUNDING = 1e-9


def title(findings: Findings, row: Row) -> str:
    """Returns a title like "My endpoint: gpt-4o, 5,000 requests in 30 days"."""
    models = row["model"]
    model_count = len(models.split(", "))
    if model_count > _MOST_MODELS_NAMED:
        models = f"{model_count} models"
    subject = f"{models}, {counted(round(row['requests'], 1), 'request')}"
    if row["elapsed"]:
        subject += f" in {span(row['elapsed'])}"
    return with_name(findings, subject)


def with_name(findings: Findings, subject: str) -> str:
    """Returns the subject of a title, after the scenario's name if it has one."""
    if findings.name:
        return f"{findings.name}: {subject}"
    return subject


def verdict(row: Row, period: float | None) -> str:
    """Returns a sentence on whether caching saves money in this row, and how much."""
    if not row["requests"]:
        return "No request arrives."
    if not row["saving"]:
        if row["cacheable_tokens"]:
            return "Caching changes nothing."
        return "Nothing is cached."
    may_save_or_lose = row["saving_low"] is not None and row["saving_low"] < 0 < row["saving_high"]
    if may_save_or_lose:
        return "Caching about breaks even."

    saved = row["cost_without_cache"] - row["cost"]
    how_much = f"{percent(abs(row['saving']), 0)}: {money(abs(saved))}{per_period(period)}"
    verb = "saves" if saved > 0 else "loses"
    if not row["read_tokens"]:
        return f"Caching {verb} {how_much}. No write is ever read."
    return f"Caching {verb} {how_much}."


def better_choice(rows: list[Row], period: float | None, in_the_past: bool = False) -> str | None:
    """Returns a sentence that names a cheaper choice than the first row, or None if there is none.

    `in_the_past` is for logged traffic, of which it says what the choice would have cost.
    """
    baseline = rows[0]
    best = _clear_winner(baseline, rows[1:])
    if best is None:
        return None
    if best["cost"] > baseline["cost_without_cache"] and best["saving"] < 0:
        return "No cache is the cheapest choice."

    name = quoted(best["variant"])
    gain = f"{money(baseline['cost'] - best['cost'])}{per_period(period)} less"
    if in_the_past:
        return f"{name} would have cost {gain}."
    if not same_uncached_cost(best, baseline):  # its saving is a share of another bill
        return f"{name} would cost {gain}."
    return f"{name} would save {percent(best['saving'], 0)}: {gain}."


def _clear_winner(baseline: Row, others: list[Row]) -> Row | None:
    """Returns the cheapest row that does no less work, if it beats the baseline beyond doubt."""
    rivals = [
        row for row in others if same_work(row, baseline) or row["requests"] > baseline["requests"]
    ]
    if not rivals:
        return None
    best = min(rivals, key=lambda row: row["cost"])
    if baseline["cost"] - best["cost"] <= _ROUNDING * baseline["cost"]:
        return None
    # The top of the interval for its cost minus the baseline's. Above 0, it may be the dearer one.
    worst_case = best["cost_difference_high"]
    if worst_case is not None and worst_case > 0:
        return None
    return best
