"""What the screen says of an estimate."""

from cachecast.core.quantities import rate_text
from cachecast.report.stories.run import better_choice, bill_sentence, title, verdict
from cachecast.report.story import Story, Table
from cachecast.report.words import change, money, percent
from cachecast.studies.results.findings import Findings, Row


def _pays(row: Row) -> str:
    hits = row["break_even_hit_rate"]
    if not hits:
        return "" if hits is None else "any hit"
    return f"{percent(hits)} hits, {rate_text(row['break_even_rate'])}"


def estimate_story(findings: Findings) -> Story:
    rows, default = findings.rows, findings.rows[0]
    lines = [
        [
            row["variant"],
            percent(row["hit_rate"]),
            money(row["cost"], exact=True),
            change(row["saving"]),
            _pays(row),
        ]
        for row in rows
    ]
    lines.append(["no cache", "", money(default["cost_without_cache"], exact=True), "", ""])
    table = Table(["lifetime", "hit rate", "cost", "vs no cache", "pays above"], lines)
    detail = f"With {default['variant']}: {bill_sentence(default)}"
    if default["assumed_hit_rate"] is not None and default["poisson_hit_rate"] is not None:
        detail += f" Poisson arrivals would hit {percent(default['poisson_hit_rate'])}."
    return Story(
        title(findings, default),
        verdict(default, findings.period) + better_choice(rows, findings.period),
        [table.without_empty_columns(), detail],
    )
