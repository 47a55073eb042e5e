"""What the screen says of a run."""

import math

from cachecast.core.errors import either
from cachecast.core.quantities import MONTH, counted, figure, time_text
from cachecast.report.stories.groups import groups_evidence
from cachecast.report.story import Story, Table
from cachecast.report.words import amount, change, money, per_period, percent, quoted, span
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Findings, Row, same_work

_MOST_MISSES, _NEAR = 6, 0.01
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


def title(findings: Findings, row: Row) -> str:
    models = row["model"].split(", ")
    model = f"{len(models)} models" if len(models) > 2 else row["model"]
    during = f" in {span(row['elapsed'])}" if row["elapsed"] else ""
    requests = counted(round(row["requests"], 1), "request")
    return f"{f'{findings.name}: ' if findings.name else ''}{model}, {requests}{during}"


def verdict(row: Row, period: float | None) -> str:
    saved = row["cost_without_cache"] - row["cost"]
    if not row["requests"]:
        return "No request arrives."
    if not row["saving"]:
        return "Caching changes nothing." if row["cacheable_tokens"] else "Nothing is cached."
    if row["saving_low"] is not None and row["saving_low"] < 0 < row["saving_high"]:
        return "Caching about breaks even."
    verb = "saves" if saved > 0 else "loses"
    how_much = f"{percent(abs(row['saving']), 0)}: {money(abs(saved))}{per_period(period)}"
    return f"Caching {verb} {how_much}.{'' if row['read_tokens'] else ' No write is ever read.'}"


def _same_plain(row: Row, baseline: Row) -> bool:
    """Whether their savings are shares of the same bill."""
    return math.isclose(row["cost_without_cache"], baseline["cost_without_cache"], rel_tol=0.005)


def better_choice(rows: list[Row], period: float | None, verb: str = "") -> str:
    """Names the cheapest other row, if it is cheaper beyond doubt."""
    baseline = rows[0]
    rivals = [
        row
        for row in rows[1:]
        if same_work(row, baseline) or row["requests"] > baseline["requests"]
    ]
    best = min(rivals, key=lambda row: row["cost"], default=baseline)
    less = baseline["cost"] - best["cost"]
    if less <= 1e-9 * baseline["cost"] or (best["cost_difference_high"] or 0) > 0:
        return ""
    name, gain = quoted(best["variant"]), f"{money(less)}{per_period(period)} less"
    if best["cost"] > baseline["cost_without_cache"] and best["saving"] < 0:
        return " No cache is the cheapest choice."
    if verb or not _same_plain(best, baseline):
        return f" {name} {verb or 'would cost'} {gain}."
    return f" {name} would save {percent(best['saving'], 0)}: {gain}."


def _near_ties(rows: list[Row]) -> list[str]:
    best, *others = sorted(rows, key=lambda row: row["cost"])
    close = [
        quoted(row["variant"])
        for row in others
        if same_work(row, best) and 0 < row["cost"] - best["cost"] < _NEAR * best["cost"]
    ]
    within = f"Within {percent(_NEAR, 0)} of {quoted(best['variant'])}, so about a tie"
    return [f"{within}: {either(close, 'and')}."] if close else []


def comparison_table(rows: list[Row], baseline: Row, period: float | None) -> Table:
    """Cheapest first, with caching off among them."""

    def spread(row: Row) -> str:
        low, high = row["cost_p05"], row["cost_p95"]
        return "" if low is None or low == high else f"{money(low)} to {money(high)}"

    def differs(row: Row) -> str:
        return amount(row["requests"]) if not all(same_work(r, baseline) for r in rows) else ""

    def takes(row: Row) -> str:
        same = all(other["elapsed"] == row["elapsed"] for other in rows)
        return "" if same else time_text(row["elapsed"])

    def own_plain(row: Row) -> str:
        return money(row["cost_without_cache"]) * any(not _same_plain(r, baseline) for r in rows)

    lines = [
        (
            row["cost"],
            [
                row["variant"],
                differs(row),
                percent(row["hit_rate"]),
                money(row["cost"]),
                spread(row),
                own_plain(row),
                change(row["saving"]),
                takes(row),
                amount(row["pings"]) if row["pings"] else "",
                "" if row["first_token"] is None else time_text(row["first_token"]),
                "" if row["queue_wait"] is None else time_text(row["queue_wait"]),
            ],
        )
        for row in rows
    ]
    plain = baseline["cost_without_cache"]
    lines.append((plain, [NO_CACHE, differs(baseline), "", money(plain), *[""] * 7]))
    usually = "9 months in 10" if period == MONTH else "9 times in 10"
    headers = ["variant", "requests", "hit rate", "cost", usually, "uncached", "vs no cache"]
    headers += ["takes", "pings", "first token", "queued"]
    cells = [cells for _, cells in sorted(lines, key=lambda line: line[0])]
    return Table(headers, cells).without_empty_columns()


def hit_rate_sentence(row: Row) -> str:
    words = []
    if row["assumed_cost"] is not None:
        assumed = percent(row["assumed_hit_rate"], 0)
        words.append(f"You assumed {assumed} hits ({money(row['assumed_cost'])}).")
    simulated = f"Simulated {percent(row['hit_rate'])}{'' if words else ' hits'}"
    low, high = (row[f"hit_rate_{end}"] for end in ("low", "high"))
    if low is not None and percent(low) != percent(high):
        simulated += f" (95% interval {percent(low)} to {percent(high)})"
    if row["analytic_hit_rate"] is not None:
        simulated += f"; theory {percent(row['analytic_hit_rate'])}"
    if row["poisson_hit_rate"] not in (None, row["analytic_hit_rate"]):
        simulated += f"; Poisson arrivals would give {percent(row['poisson_hit_rate'])}"
    words.append(f"{simulated}.")
    if (pays := row["break_even_hit_rate"]) is not None:
        words.append(f"Caching pays above {percent(pays)}." if pays else "Writes are free.")
    return " ".join(words)


def bill_sentence(row: Row) -> str:
    names = {
        "read": "reads",
        "write": "writes",
        "long_write": "long writes",
        "uncached": "uncached",
        "storage": "storage",
    }
    parts = [
        f"{name} {money(row[f'{key}_cost'])}" for key, name in names.items() if row[f"{key}_cost"]
    ]
    detail = f" ({', '.join(parts)})" if len(parts) > 1 else ""
    output = f"output {money(row['output_cost'])}" if row["output_cost"] else "no output counted"
    return f"Input {money(row['input_cost'])}{detail}; {output}."


def misses_table(row: Row) -> list[Table]:
    lines = [
        [
            miss["cause"],
            ("" if miss["cause"] == "changed" else "from ") + miss["segment"]
            if miss["segment"]
            else "",
            amount(miss["requests"]),
            money(miss["cost"]),
            _MEANINGS[miss["cause"]],
        ]
        for miss in row["misses"][:_MOST_MISSES]
    ]
    headers = ["cause", "segment", "requests", "cost", "meaning"]
    caption = f"Misses in {row['variant']}, and what they cost above a read"
    return [Table(headers, lines, (0, 1, 4), caption).without_empty_columns()] if lines else []


def _value(check: Row) -> str:
    value = check["value"]
    if value is None:
        return "null"
    return f"{value * 100:.6g}%" if "%" in check["expected"] else figure(value, 6)


def expect_table(findings: Findings) -> list[Table]:
    lines = [
        [check["column"], check["expected"], _value(check), "met" if check["met"] else "FAILED"]
        for check in findings.expect
    ]
    return [Table(["expected", "", "actual", ""], lines, (0, 1, 3))] if lines else []


def failures(findings: Findings) -> list[str]:
    """Each failed expectation, and then the likeliest reason."""
    lines = [
        f"expect failed: {check['column']} is {_value(check)}, not {check['expected']}"
        for check in findings.expect
        if not check["met"]
    ]
    for miss in findings.baseline["misses"][:1] if lines else []:
        where = f" at {quoted(miss['segment'])}" if miss["segment"] else ""
        lines.append(
            f"The dearest cause of misses is {miss['cause']}{where} ({_MEANINGS[miss['cause']]}): "
            f"{money(miss['cost'])} in {counted(miss['requests'], 'request')}."
        )
    return lines


def run_story(findings: Findings) -> Story:
    rows, period = findings.totals, findings.period
    baseline = rows[0]
    return Story(
        title(findings, baseline),
        verdict(baseline, period) + better_choice(rows, period),
        [
            comparison_table(rows, baseline, period),
            *_near_ties(rows),
            f"{hit_rate_sentence(baseline)} {bill_sentence(baseline)}",
            *misses_table(baseline),
            *groups_evidence(findings),
            *expect_table(findings),
        ],
    )
