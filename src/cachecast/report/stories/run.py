"""What the screen says of a run."""

from cachecast.core.errors import either
from cachecast.report.stories.against import led_by_change
from cachecast.report.stories.bill import bill_sentence
from cachecast.report.stories.bodies import advice_evidence, root_cause
from cachecast.report.stories.comparison import comparison_table
from cachecast.report.stories.expect import expect_table
from cachecast.report.stories.groups import groups_evidence
from cachecast.report.stories.headline import answer, title
from cachecast.report.stories.misses import waste_table
from cachecast.report.stories.ranges import range_sentence
from cachecast.report.story import Story
from cachecast.report.words import money, paragraph, percent, quoted
from cachecast.studies.results.findings import Row, same_work
from cachecast.studies.run import Run

# A variant that costs within this share of the cheapest is about a tie.
_TIE_SHARE = 0.01


def run_story(run: Run) -> Story:
    """Returns whether caching pays, then the variants, the hit rate, the bill and the misses."""
    rows = run.totals
    baseline = rows[0]
    story = Story(title(run, baseline), paragraph(answer(rows, run), root_cause(baseline)))
    story.add(
        comparison_table(rows, baseline, run.period),
        range_sentence(rows, run.doubts),
        _near_ties(rows),
        paragraph(_hit_rates(baseline), _break_even(baseline), bill_sentence(baseline)),
        waste_table(baseline),
        *advice_evidence(baseline),
        *groups_evidence(run),
        expect_table(run),
    )
    return led_by_change(story, run)


def _near_ties(rows: list[Row]) -> str | None:
    """Returns a sentence on the variants that cost barely more than the cheapest, if any do."""
    best, *others = sorted(rows, key=lambda row: row["cost"])
    names = [
        quoted(row["variant"])
        for row in others
        if same_work(row, best) and 0 < row["cost"] - best["cost"] < _TIE_SHARE * best["cost"]
    ]
    if not names:
        return None
    within = f"Within {percent(_TIE_SHARE, 0)} of {quoted(best['variant'])}"
    return f"{within}, so about a tie: {either(names, 'and')}."


def _hit_rates(row: Row) -> str:
    """Returns the simulated hit rate, beside what the user assumed and what theory gives."""
    simulated = f"Simulated {percent(row['hit_rate'])}"
    if row["assumed_cost"] is None:
        text = f"{simulated} hits"
    else:
        assumed = percent(row["assumed_hit_rate"], 0)
        text = f"You assumed {assumed} hits ({money(row['assumed_cost'])}). {simulated}"

    if row["hit_rate_low"] is not None:
        low = percent(row["hit_rate_low"])
        high = percent(row["hit_rate_high"])
        if low != high:
            text += f" (95% interval {low} to {high})"
    if row["analytic_hit_rate"] is not None:
        text += f"; theory {percent(row['analytic_hit_rate'])}"
    if row["poisson_hit_rate"] not in (None, row["analytic_hit_rate"]):
        text += f"; Poisson arrivals would give {percent(row['poisson_hit_rate'])}"
    return f"{text}."


def _break_even(row: Row) -> str | None:
    """Returns a sentence on the hit rate above which caching pays, if there is such a rate."""
    hit_rate = row["break_even_hit_rate"]
    if hit_rate is None:
        return None
    if hit_rate == 0:
        return "Writes are free."
    return f"Caching pays above {percent(hit_rate)}."
