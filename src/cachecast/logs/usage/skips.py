"""Rows that are not requests to a model that caches prompts, whether or not they hold a body."""

import numpy as np

from cachecast.core.arrays import Bools, Ints
from cachecast.io.csv_cells import TOTAL_ROW
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.normalise import ReportedUsage
from cachecast.logs.usage.spans import repeated_spans

WITHOUT_USAGE = "row(s) without usage"
ONLY_A_CHARGE = "row(s) with a charge but no tokens"
ID_OF_A_PROVIDER = r"^(msg_|resp_|req_|chatcmpl-|gen-)"

# No request has just the input and the output of so many others, unless a benchmark set them.
_BEYOND_CHANCE = 8
_ROUND_COUNT = 500
_FAILED_STATUS = r"(?i)^([45]\d\d|error|errored|failed|failure)$"
_NO_ERROR = r"(?i)^(false|0|none|null|\{\}|\[\])$"


def not_requests(
    columns: UsageColumns, reported: ReportedUsage, summed: Ints, is_billed: Bools, has_body: Bools
) -> dict[str, Bools]:
    """Returns the rows to skip for each reason. A row may have several; the first is reported.

    `summed` says how many other rows each has the tokens of.
    """
    empty = WITHOUT_USAGE
    if has_body.any():
        empty = "empty request(s)"
    return {
        "failed request(s)": ~is_billed & _has_failed(columns),
        "row(s) marked as not charged": columns.matches("billing", "(?i)not? charge"),
        TOTAL_ROW: _is_total(columns, reported, summed),
        empty: ~is_billed & ~has_body,
        "span(s) with the sum of other spans": repeated_spans(columns, reported),
        "row(s) answered from a gateway's response cache": _is_from_response_cache(columns),
        "embedding row(s)": columns.matches("operation", "(?i)embed")
        | columns.matches("model", r"(?i)\bembed(ding)?s?\b"),
        "row(s) of other work than text": columns.matches(
            "operation", "^a?(rerank|transcription|speech|image_(generation|edit)|moderation)"
        ),
    }


def _is_total(columns: UsageColumns, reported: ReportedUsage, summed: Ints) -> Bools:
    """Returns which rows sum others, and are not requests that do so by chance."""
    if not summed.any():
        return np.asarray(summed > 0)
    is_total = (summed > 0) & ~columns.matches("id", ID_OF_A_PROVIDER)
    may_be_chance = (summed < _BEYOND_CHANCE) | (reported.given_input % _ROUND_COUNT == 0)
    for row in np.flatnonzero(is_total & may_be_chance).tolist():
        is_total[row] = not columns.has_time(row)
    return np.asarray(is_total)


def _has_failed(columns: UsageColumns) -> Bools:
    """Returns which rows have a failed status or an error."""
    failed = np.zeros(columns.size, np.bool_)
    for status in columns.texts("status"):
        failed |= status.str.contains(_FAILED_STATUS).fill_null(False).to_numpy()
    for error in columns.texts("error"):
        failed |= ~error.str.contains(_NO_ERROR).fill_null(True).to_numpy()
    return failed


def _is_from_response_cache(columns: UsageColumns) -> Bools:
    """Returns which rows LiteLLM answered from its own cache of responses.

    Outside LiteLLM, cache_hit may mean the prompt cache, and such a request is billed.
    """
    is_hit = columns.is_true("cache_hit")
    if not is_hit.any():
        return is_hit
    is_litellm = columns.matches("operation", "completion|responses|messages|content|embed")
    return np.asarray(is_hit & (is_litellm | columns.matches("id", "_cache_hit")))
