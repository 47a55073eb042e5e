"""Rows that are not requests to a model that caches prompts, whether or not they hold a body."""

import numpy as np
import polars as pl

from cachecast.core.arrays import Bools
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.normalise import ReportedUsage

_FAILED_STATUS = r"(?i)^([45]\d\d|error|errored|failed|failure)$"
_NO_ERROR = r"(?i)^(false|0|none|null|\{\}|\[\])$"


def not_requests(
    columns: UsageColumns, reported: ReportedUsage, is_billed: Bools, has_body: Bools
) -> dict[str, Bools]:
    """Returns the rows to skip for each reason. A row may have several; the first is reported."""
    empty = "row(s) without usage"
    if has_body.any():
        empty = "empty request(s)"
    return {
        "failed request(s)": ~is_billed & _has_failed(columns),
        empty: ~is_billed & ~has_body,
        "span(s) with the sum of other spans": _sums_its_children(columns, reported)
        | columns.matches("operation", "^invoke_(agent|workflow)$"),
        "row(s) answered from a gateway's response cache": _is_from_response_cache(columns),
        "embedding row(s)": columns.matches("operation", "(?i)embed")
        | columns.matches("model", r"(?i)\bembed(ding)?s?\b"),
    }


def _has_failed(columns: UsageColumns) -> Bools:
    """Returns which rows have a failed status or an error."""
    failed = np.zeros(columns.size, np.bool_)
    for status in columns.texts("status"):
        failed |= status.str.contains(_FAILED_STATUS).fill_null(False).to_numpy()
    for error in columns.texts("error"):
        failed |= ~error.str.contains(_NO_ERROR).fill_null(True).to_numpy()
    return failed


def _sums_its_children(columns: UsageColumns, reported: ReportedUsage) -> Bools:
    """Returns which rows are spans whose input is just the sum of their child spans' inputs.

    To have children is not enough, since such a span may be a request of its own.
    """
    frame = columns.table.frame
    if not (columns.has("parent_span") and "spanid" in frame.columns):
        return np.zeros(columns.size, np.bool_)
    # The row's id may be its response's, but a span's children name the span's own.
    span = frame["spanid"].cast(pl.String).str.strip_chars()
    tokens = reported.given_input.clip(0)
    children = pl.DataFrame({"span": columns.text("parent_span"), "sum": tokens})
    sums = children.drop_nulls().group_by("span").sum()
    of_children = span.replace_strict(sums["span"], sums["sum"], default=-1, return_dtype=pl.Int64)
    return np.asarray(of_children.to_numpy() == tokens)


def _is_from_response_cache(columns: UsageColumns) -> Bools:
    """Returns which rows LiteLLM answered from its own cache of responses.

    Outside LiteLLM, cache_hit may mean the prompt cache, and such a request is billed.
    """
    is_hit = columns.matches("cache_hit", "(?i)^(true|t|1)$")
    if not is_hit.any():
        return is_hit
    is_litellm = columns.matches("operation", "completion|responses|messages|content|embed")
    return np.asarray(is_hit & (is_litellm | columns.matches("id", "_cache_hit")))
