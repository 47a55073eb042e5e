"""What the screen says of an estimate."""

from cachecast.core.money import money
from cachecast.core.quantities import rate_text
from cachecast.report.stories.bill import bill_sentence
from cachecast.report.stories.headline import answer, title
from cachecast.report.stories.ranges import RANGE_HEADER, cost_range, range_sentence
from cachecast.report.story import Story, Table
from cachecast.report.words import change, percent
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.estimate import Estimate
from cachecast.studies.results.findings import Row


def estimate_story(findings: Estimate) -> Story:
    """Returns whether the default lifetime pays, then every lifetime, and the default's bill."""
    rows = findings.rows
    default = rows[0]
    detail = f"With {default['variant']}: {bill_sentence(default)}"
    if default["assumed_hit_rate"] is not None and default["poisson_hit_rate"] is not None:
        detail += f" Poisson arrivals would hit {percent(default['poisson_hit_rate'])}."
    story = Story(
        title=title(findings, default),
        answer=answer(rows, findings),
    )
    story.add(_lifetimes_table(findings), range_sentence(rows, findings.doubts), detail)
    return story


def _lifetimes_table(findings: Estimate) -> Table:
    rows = findings.rows
    lines = [
        [
            row["variant"],
            percent(row["hit_rate"]),
            money(row["cost"], exact=True),
            cost_range(row),
            change(row["saving"]),
            _break_even_cell(row, findings.rate_period),
        ]
        for row in rows
    ]
    lines.append([NO_CACHE, "", money(rows[0]["cost_without_cache"], exact=True), "", "", ""])
    headers = ["lifetime", "hit rate", "cost", RANGE_HEADER, "vs no cache", "pays above"]
    return Table(headers, lines).without_empty_columns()


def _break_even_cell(row: Row, rate_period: float | None) -> str:
    """Returns the hit rate and the rate of requests above which this lifetime pays, if any."""
    hit_rate = row["break_even_hit_rate"]
    if hit_rate is None:
        return ""
    if hit_rate == 0:
        return "any hit"
    return f"{percent(hit_rate)} hits, {rate_text(row['break_even_rate'], rate_period)}"
