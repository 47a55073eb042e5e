"""What a page says of the inputs, for a reader who has not seen the command or its files."""

from datetime import UTC

from cachecast.core.quantities import counted, rate_text
from cachecast.report.stories.headline import traffic_words
from cachecast.report.stories.scenario_inputs import scenario_inputs
from cachecast.report.stories.stated import value_words
from cachecast.report.story import Prose, Table
from cachecast.report.words import amount, paragraph, percent, span
from cachecast.scenario.schema import Scenario
from cachecast.studies.compare.findings import Compared
from cachecast.studies.diff.study import Diff
from cachecast.studies.estimate import Estimate
from cachecast.studies.measure import Measurement
from cachecast.studies.optimize.optimum import Optimum
from cachecast.studies.replay import Replay
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.findings import Sweep
from cachecast.studies.totals import Totals
from cachecast.traffic.context import A_MONDAY

_MOST_VALUES_NAMED = 8
_INPUT_CLASSES = ("read", "write", "long_write", "uncached")
_NO_INPUTS = ("name", "expect")


def inputs_of(findings: Findings) -> list[Prose]:
    """Returns what the findings rest on, without any prompt's text or any file's path."""
    parts: list[Table | str | None] = []
    if isinstance(findings.setup, Scenario):
        with_variants = not isinstance(findings, Optimum)  # which does not try them
        parts = [_simulated(findings), *scenario_inputs(findings.setup, with_variants)]
    elif isinstance(findings, Estimate):
        parts = [_estimate_table(findings)]
    elif isinstance(findings, Diff):
        parts = [f"Two request bodies, sent one after the other to {findings.rows[0]['model']}."]
    elif findings.setup or isinstance(findings, Totals):
        parts = [_logs_table(findings)]
    return [part for part in parts if part]


def _as_it_is(findings: Findings) -> Row:
    """Returns the row of the traffic with nothing changed, or else the nearest to that."""
    if isinstance(findings, Compared) and findings.today:
        return findings.today
    return findings.baseline


def _simulated(findings: Findings) -> str:
    opening = "The costs come from simulated traffic, and not from a bill."
    if isinstance(findings, Sweep):
        period = f"Each is for {span(findings.period)}." if findings.period else None
        varied = map(_varied, findings.axes)
        return paragraph(opening, period, *varied, "All else is as below.")
    row = _as_it_is(findings)
    runs = row["replications"]
    return paragraph(
        opening,
        f"The scenario below makes {traffic_words(row)}.",
        f"Its cost is the mean of {runs:,} such runs." if runs > 1 else None,
    )


def _varied(axis: Axis) -> str:
    values = [axis.text(value) for value in axis.values]
    if axis.ordered and len(values) > _MOST_VALUES_NAMED:
        return f"`{axis.key}` takes {len(values)} values from {values[0]} to {values[-1]}."
    return f"`{axis.key}` takes the values {'; '.join(values)}."


def _estimate_table(estimate: Estimate) -> Table:
    row = estimate.rows[0]
    requests = row["requests"]
    traffic = counted(requests, "request")
    if estimate.period:
        traffic += f" in {span(estimate.period)}"
        traffic += f", or {rate_text(requests / estimate.period, estimate.rate_period)}"
    hit_rate = "by a formula, for requests at random times"
    if row["assumed_hit_rate"] is not None:
        hit_rate = f"assumed to be {percent(row['assumed_hit_rate'])}"
    input_tokens = sum(row[f"{name}_tokens"] for name in _INPUT_CLASSES)
    facts = {
        "model": row["model"],
        "traffic": traffic,
        "tokens in a prompt": amount(input_tokens / requests),
        "of those, can be cached": amount(row["cacheable_tokens"] / requests),
        "tokens in a reply": amount(row["output_tokens"] / requests),
        "hit rate": hit_rate,
    }
    return _facts_table(facts)


def _logs_table(findings: Findings) -> Table:
    row = _as_it_is(findings)
    facts = {
        "source": _source(findings),
        "dates": _dates(findings),
        "traffic": traffic_words(row) if row["requests"] else None,
        "models": row["model"],
    }
    stated = findings.setup.document.data if findings.setup else {}
    for key, value in stated.items():
        if key not in _NO_INPUTS:
            facts[f"setting `{key}`"] = value_words(value, key)
    return _facts_table(facts)


def _source(findings: Findings) -> str:
    if isinstance(findings, Measurement):
        workers = counted(findings.workers, "worker")
        return f"the requests that a program sent to a simulated endpoint, on {workers}"
    if isinstance(findings, Totals) and findings.are_sums:
        return f"{counted(len(findings.inputs), 'file')} of totals"
    files = counted(len(findings.inputs), "log file")
    if isinstance(findings, Replay) and findings.method == "trace":
        return f"{files} with no bill, so the costs are simulated"
    return files


def _dates(findings: Findings) -> str | None:
    dates = []
    if isinstance(findings, Replay) and findings.spending:
        dates = [row["date"] for row in findings.spending.by_day if row["date"]]
    elif isinstance(findings, Totals):
        dates = [row["day"] for row in findings.groups.get("day", [])]
    elif isinstance(findings, Optimum):
        start = findings.best_plan.workloads[0].context.start
        if start != A_MONDAY:  # which stands in where a log has no dates
            dates = [f"from {start.astimezone(UTC).date()}"]
    return " to ".join(dict.fromkeys(dates[:1] + dates[-1:])) or None


def _facts_table(facts: dict[str, str | None]) -> Table:
    return Table(["", ""], [[name, words] for name, words in facts.items() if words], (0, 1))
