"""What the screen says of a run."""

from cachecast.core.errors import either
from cachecast.core.money import money
from cachecast.report.stories.against import led_by_change
from cachecast.report.stories.bill import bill_sentence
from cachecast.report.stories.bodies import advice_evidence, root_cause
from cachecast.report.stories.capacity import capacity_evidence, first_token_table
from cachecast.report.stories.comparison import comparison_table
from cachecast.report.stories.expect import expect_table
from cachecast.report.stories.groups import groups_evidence
from cachecast.report.stories.headline import answer, title
from cachecast.report.stories.misses import waste_evidence
from cachecast.report.stories.ranges import range_sentence
from cachecast.report.stories.workloads import workloads_table
from cachecast.report.story import Section, Story
from cachecast.report.words import paragraph, percent, quoted
from cachecast.studies.results.findings import Row, same_work
from cachecast.studies.run import Run

# A variant that costs within this share of the cheapest is about a tie.
_TIE_SHARE = 0.01
# A hit rate that is known within so much needs no interval.
_NARROW = 0.01
# If less of the input than this is cacheable, the hit rate alone would mislead.
_MOST_OF_THE_INPUT = 0.8


def run_story(run: Run) -> Story:
    """Returns what the traffic costs, then the variants, the bill, the misses and the load."""
    rows = run.totals
    baseline = rows[0]
    by_cost = sorted(rows, key=lambda row: row["cost"])
    story = Story(title(run, baseline), paragraph(answer(rows, run), root_cause(baseline)))
    story.add(
        comparison_table(rows, baseline, run.period, trade_offs=run.trade_offs),
        paragraph(range_sentence(rows, run.doubts), _near_ties(by_cost)) or None,
        Section.WORKLOADS,
        workloads_table(run, baseline),
        Section.MISSES,
        paragraph(
            _hit_rates(baseline, len(rows) > 1), _break_even(baseline), bill_sentence(baseline)
        ),
        *waste_evidence(baseline, run.is_logged),
        *advice_evidence(baseline),
        Section.LOAD,
        *capacity_evidence(rows, run.models, run.period),
        first_token_table(by_cost, baseline),
        Section.BREAKDOWN,
        *groups_evidence(run),
        Section.CHECKS,
        expect_table(run),
    )
    return led_by_change(story, run)


def _near_ties(by_cost: list[Row]) -> str | None:
    """Returns a sentence on the variants that cost barely more than the cheapest, if any do."""
    best, *others = by_cost
    names = [
        quoted(row["variant"])
        for row in others
        if same_work(row, best) and 0 < row["cost"] - best["cost"] < _TIE_SHARE * best["cost"]
    ]
    if not names:
        return None
    verb = "costs" if len(names) == 1 else "cost"
    within = f"within {percent(_TIE_SHARE, 0)} of {quoted(best['variant'])}"
    return f"{either(names, 'and')} {verb} {within}, which is about a tie."


def _hit_rates(row: Row, has_variants: bool) -> str:
    """Returns the simulated hit rate, beside what the user assumed and what theory gives."""
    subject = "The baseline's" if has_variants else "The"
    simulated = f"{subject} hit rate is {percent(row['hit_rate'])}"
    low, high = row["hit_rate_low"], row["hit_rate_high"]
    if low is not None and high - low > _NARROW:
        simulated += f" (95% interval {percent(low)} to {percent(high)})"
    if row["analytic_hit_rate"] is not None:
        simulated += f", and theory gives {percent(row['analytic_hit_rate'])}"
    sentences = [f"{simulated}."]
    if row["token_hit_rate"] < _MOST_OF_THE_INPUT * row["hit_rate"]:
        sentences.append(
            "That counts only the tokens that can be cached: of all input, "
            f"{percent(row['token_hit_rate'], 0)} is read."
        )
    if row["assumed_cost"] is not None:
        assumed = percent(row["assumed_hit_rate"], 0)
        sentences.append(f"You assumed {assumed}, which would cost {money(row['assumed_cost'])}.")
    if row["poisson_hit_rate"] not in (None, row["analytic_hit_rate"]):
        sentences.append(f"Poisson arrivals would give {percent(row['poisson_hit_rate'])}.")
    return paragraph(*sentences)


def _break_even(row: Row) -> str | None:
    """Returns a sentence on the hit rate above which caching pays, if there is such a rate."""
    hit_rate = row["break_even_hit_rate"]
    if hit_rate is None:
        return None
    if hit_rate == 0:
        return "Writes cost nothing extra, so any hit pays."
    return f"Caching pays at any hit rate above {percent(hit_rate)}."
