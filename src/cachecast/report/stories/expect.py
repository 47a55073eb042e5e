"""What the screen says of the conditions in `expect`."""

from cachecast.core.quantities import figure
from cachecast.report.stories.misses import dearest_miss_sentence
from cachecast.report.story import Table
from cachecast.studies.results.findings import Findings, Row

_DIGITS = 6


def expect_table(findings: Findings) -> Table | None:
    """Returns a table of the conditions and whether each was met, or None if there are none."""
    if not findings.expect:
        return None
    lines = [
        [check["column"], check["expected"], _actual_value(check), _outcome(check)]
        for check in findings.expect
    ]
    return Table(["expected", "", "actual", ""], lines, text_columns=(0, 1, 3))


def failures(findings: Findings) -> list[str]:
    """Returns a line for each condition that failed, and then one on the likeliest reason."""
    lines = [
        f"expect failed: {check['column']} is {_actual_value(check)}, not {check['expected']}"
        for check in findings.expect
        if not check["met"]
    ]
    if lines and findings.baseline["misses"]:
        lines.append(dearest_miss_sentence(findings.baseline, findings.is_logged))
    return lines


def _outcome(check: Row) -> str:
    if check["met"]:
        return "met"
    return "FAILED"


def _actual_value(check: Row) -> str:
    """Returns the value that was checked, in percent if the condition was written so."""
    value = check["value"]
    if value is None:
        return "null"
    if "%" in check["expected"]:
        return f"{value * 100:.{_DIGITS}g}%"
    return figure(value, _DIGITS)
