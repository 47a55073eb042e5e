"""What the screen says of a suite that was measured."""

from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.report.stories.against import led_by_change
from cachecast.report.stories.bodies import advice_evidence, root_cause
from cachecast.report.stories.capacity import capacity_evidence
from cachecast.report.stories.comparison import comparison_table
from cachecast.report.stories.expect import expect_table
from cachecast.report.stories.groups import groups_evidence
from cachecast.report.stories.headline import title
from cachecast.report.stories.misses import avoidable, waste_evidence
from cachecast.report.stories.ranges import range_sentence
from cachecast.report.story import Section, Story, Table
from cachecast.report.words import NEGLIGIBLE_SHARE, amount, paragraph, percent
from cachecast.studies.measure import Measurement
from cachecast.studies.results.findings import Row

_MOST_TESTS = 10


def measurement_story(found: Measurement) -> Story:
    """Returns what a run costs and what breaks its cache, then the misses, tests and errors."""
    row = found.baseline
    heading = f"{title(found, row)}, on {counted(found.workers, 'worker')}"
    story = Story(heading, paragraph(_cost(row), root_cause(row)))
    story.add(
        comparison_table(found.totals, row, period=None),
        range_sentence(found.totals, found.doubts),
        Section.MISSES,
        *waste_evidence(row, is_logged=True),
        *advice_evidence(row),
        Section.LOAD,
        *capacity_evidence([row], found.models, period=None),
        Section.BREAKDOWN,
        _tests_table(found.tests),
        *groups_evidence(found),
        Section.CHECKS,
        _errors_table(found.errors),
        expect_table(found),
    )
    if found.against and found.is_cut_short:
        story.answer = paragraph(
            f"The suite failed after {counted(row['requests'], 'request')}, where "
            f"{found.against['file']} has {found.against['requests']:,.0f}, so their costs cannot "
            "be compared.",
            story.answer,
        )
        return story
    return led_by_change(story, found, "the suite")


def _cost(row: Row) -> str:
    subject = "A run costs" if row["output_tokens"] else "The input of a run costs"
    cost = f"{subject} {money(row['cost'])}"
    if abs(row["saving"]) < NEGLIGIBLE_SHARE:
        return f"{cost}, the same as with no cache."
    direction = "less" if row["saving"] > 0 else "more"
    return f"{cost}, {percent(abs(row['saving']), 0)} {direction} than with no cache."


def _tests_table(tests: list[Row]) -> Table | None:
    if not tests:
        return None
    caption = "By test"
    if len(tests) > _MOST_TESTS:
        caption = f"The dearest {_MOST_TESTS} of {len(tests):,} tests (JSON format has all)"
    lines = [
        [
            test["test"],
            amount(test["requests"]),
            percent(test["hit_rate"]),
            money(test["cost"]),
            _dearest_miss(test["misses"]),
        ]
        for test in tests[:_MOST_TESTS]
    ]
    headers = ["test", "requests", "hit rate", "cost", "dearest miss"]
    return Table(headers, lines, text_columns=(0, 4), caption=caption).without_empty_columns()


def _dearest_miss(misses: list[Row]) -> str:
    return next((miss["kind"] or miss["cause"] for miss in avoidable(misses)), "")


def _errors_table(errors: list[Row]) -> Table | None:
    if not errors:
        return None
    lines = [
        [str(error["status"]), error["reason"], amount(error["requests"]), error["test"] or ""]
        for error in errors
    ]
    headers = ["status", "error", "requests", "first from"]
    caption = "Requests that got an error, and are not in the cost"
    return Table(headers, lines, text_columns=(0, 1, 3), caption=caption).without_empty_columns()
