"""What the screen says of a fit."""

from cachecast.core.quantities import counted, figure
from cachecast.report.story import Story, Table
from cachecast.report.words import amount, more_or_less, percent
from cachecast.studies.results.findings import Findings, Row

_INPUT_COLUMNS = ("read_tokens", "write_tokens", "long_write_tokens", "uncached_tokens")
# The columns that describe the log begin with this. Those of the scenario have no prefix.
_LOG = "billed_"
_SCENARIO = ""


def fit_story(fit: Findings) -> Story:
    """Returns how a request in the fitted scenario compares with one in the log."""
    row = fit.baseline
    excess = _cost_per_request(row, _SCENARIO) / _cost_per_request(row, _LOG) - 1
    table = Table(
        headers=["", "requests", "tokens a request", "read", "cost a request"],
        rows=[["log", *_cells(row, _LOG)], ["scenario", *_cells(row, _SCENARIO)]],
    )
    return Story(
        title=f"A scenario for {counted(row['billed_requests'], 'logged request')}",
        answer=f"A request in it costs {more_or_less(excess)} than in the log.",
        parts=[table],
    )


def _cost_per_request(row: Row, prefix: str) -> float:
    return float(row[f"{prefix}cost"] / row[f"{prefix}requests"])


def _cells(row: Row, prefix: str) -> list[str]:
    requests = row[f"{prefix}requests"]
    input_tokens = sum(row[prefix + column] for column in _INPUT_COLUMNS)
    return [
        amount(requests),
        amount(input_tokens / requests),
        percent(row[f"{prefix}read_tokens"] / input_tokens),
        f"${figure(_cost_per_request(row, prefix))}",
    ]
