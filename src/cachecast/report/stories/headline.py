"""The title of a story, and the sentences of its answer."""

from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.report.stories.ranges import doubts_words, gain_range, gains, has_range
from cachecast.report.words import NEGLIGIBLE_SHARE, paragraph, per_period, percent, quoted, span
from cachecast.studies.results.findings import Findings, Row, same_work

_MOST_MODELS_NAMED = 2
# Costs that differ by a smaller share differ only by rounding.
_ROUNDING = 1e-9
_WORTH_A_MENTION = 0.01
_ABOUT_THE_SAME = 0.02


def title(findings: Findings, row: Row) -> str:
    """Returns a title like "My endpoint: gpt-4o, 5,000 requests in 30 days"."""
    return with_name(findings, f"{models_words(row)}, {traffic_words(row)}")


def traffic_words(row: Row) -> str:
    """Returns words like "5,000 requests in 30 days"."""
    requests = counted(round(row["requests"], 1), "request")
    return f"{requests} in {span(row['elapsed'])}" if row["elapsed"] else requests


def models_words(row: Row) -> str:
    """Returns the names of a row's models, or else how many there are."""
    count = len(row["model"].split(", "))
    return f"{count} models" if count > _MOST_MODELS_NAMED else str(row["model"])


def with_name(findings: Findings, subject: str) -> str:
    """Returns the subject of a title, after the scenario's name if it has one."""
    if findings.name:
        return f"{findings.name}: {subject}"
    return subject


def answer(rows: list[Row], findings: Findings) -> str:
    """Returns whether caching pays in the first row, and which of the others would pay more."""
    return paragraph(
        _verdict(rows[0], findings.period),
        _other_verdict(rows[0], findings),
        better_choice(rows, findings),
    )


def _other_verdict(row: Row, findings: Findings) -> str | None:
    """Returns a sentence if caching pays at one end of the row's range, and loses at the other."""
    if not row["saving_worst"] < -NEGLIGIBLE_SHARE or not row["saving_best"] > NEGLIGIBLE_SHARE:
        return None
    best, worst = percent(row["saving_best"], 0), percent(-row["saving_worst"], 0)
    return (
        f"Depending on {doubts_words(findings.doubts)}, caching could save {best} or lose {worst}."
    )


def _verdict(row: Row, period: float | None) -> str:
    """Returns a sentence on whether caching saves money in this row, and how much."""
    if not row["requests"]:
        return "No request arrives."
    cost = f"This costs {money(row['cost'])}{per_period(period)}"
    if not row["saving"]:
        reason = "Caching changes nothing" if row["cacheable_tokens"] else "Nothing is cached"
        return f"{cost}. {reason}."
    may_save_or_lose = row["saving_low"] is not None and row["saving_low"] < 0 < row["saving_high"]
    if may_save_or_lose and abs(row["saving"]) > _ABOUT_THE_SAME:
        return f"{cost}. The runs are too few to tell whether caching saves. Raise `replications`."
    if may_save_or_lose:
        return f"{cost}, about the same as with no cache."
    direction = "less" if row["saving"] > 0 else "more"
    verdict = f"{cost}, {percent(abs(row['saving']), 0)} {direction} than with no cache."
    return verdict if row["read_tokens"] else f"{verdict} No write is ever read."


def better_choice(rows: list[Row], findings: Findings, in_the_past: bool = False) -> str | None:
    """Returns a sentence that names a cheaper choice than the first row, or None if there is none.

    `in_the_past` is for logged traffic, of which it says what the choice would have cost.
    """
    baseline = rows[0]
    best = clear_winner(baseline, rows[1:])
    if best is None:
        return _possible_winner(baseline, rows[1:], findings)
    if best["cost"] > baseline["cost_without_cache"] and best["saving"] < 0:
        return "The cheapest choice is not to cache."

    choice = _gain_sentence(best, baseline, findings.period, in_the_past)
    return paragraph(choice, gain_range(best, baseline, findings.doubts))


def _gain_sentence(best: Row, baseline: Row, period: float | None, in_the_past: bool) -> str:
    name = quoted(best["variant"])
    gain = f"{money(baseline['cost'] - best['cost'])}{per_period(period)}"
    if in_the_past:
        cost, before = money(best["cost"]), money(baseline["cost"])
        if cost == before:
            return f"{name} would have saved {gain} of the {before}."
        return f"{name} would have cut {before} to {cost}, and saved {gain}."
    return f"With {name} it would cost {money(best['cost'])}, which saves {gain}."


def _rivals(baseline: Row, others: list[Row]) -> list[Row]:
    """Returns the rows that do no less work than the baseline."""
    return [
        row for row in others if same_work(row, baseline) or row["requests"] > baseline["requests"]
    ]


def _possible_winner(baseline: Row, others: list[Row], findings: Findings) -> str | None:
    """Returns a sentence on a row that is cheaper only at an end of its range, if any is."""
    doubtful = [row for row in _rivals(baseline, others) if has_range(row) or has_range(baseline)]
    if not doubtful:
        return None
    row = max(doubtful, key=lambda row: gains(row, baseline)[1])
    _, most = gains(row, baseline)
    if most <= _WORTH_A_MENTION * baseline["cost"]:
        return None
    depending = f"depending on {doubts_words(findings.doubts)}"
    return (
        f"No other choice is likely to be cheaper. But {depending}, "
        f"{quoted(row['variant'])} could save {money(most)}{per_period(findings.period)}."
    )


def clear_winner(baseline: Row, others: list[Row]) -> Row | None:
    """Returns the cheapest row that does no less work, and beats the baseline beyond doubt."""
    winners = [row for row in _rivals(baseline, others) if _is_surely_cheaper(row, baseline)]
    return min(winners, key=lambda row: row["cost"], default=None)


def _is_surely_cheaper(row: Row, baseline: Row) -> bool:
    if baseline["cost"] - row["cost"] <= _ROUNDING * baseline["cost"]:
        return False
    # The top of the interval for its cost minus the baseline's. Above 0, it may be the dearer one.
    worst_case = row["cost_difference_high"]
    return worst_case is None or worst_case <= 0
