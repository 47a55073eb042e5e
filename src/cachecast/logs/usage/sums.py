"""Tables whose rows are totals of many requests, such as a day's."""

from dataclasses import replace

import numpy as np

from cachecast.core.arrays import Ints
from cachecast.core.quantities import DAY, HOUR
from cachecast.io.time_column import is_day_name
from cachecast.logs.rows import Log, keys_of
from cachecast.logs.usage.audit import Audit
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.normalise import ABSENT
from cachecast.logs.usage.numbers import MOST_IN_A_SUM

# Rows at whole days are totals where that can change their price, and rows at whole hours where no
# prompt could be so long.
_LONGEST_REQUEST = {"days": 100_000, "hours": 2_100_000}
_QUARTER_HOUR = HOUR / 4
# As in "200k - 1M", against "≤ 200k" and "0-200k".
_LONG_WINDOW = r"(?i)^(>|[1-9]\d*k ?[-\u2013+])"
# Rows that failed leave gaps in a count that runs on.
_SHARE_IN_STEP = 0.8


def with_sums(log: Log, columns: UsageColumns, audit: Audit) -> Log:
    """Returns the log, with the columns of totals filled in if the table's rows are such."""
    requests = log.requests
    summed = audit.numbers.counts("requests").clip(0) % MOST_IN_A_SUM  # infinity is no count
    if not _are_sums(log, columns, audit, has_counts=_counts_requests(summed)):
        return _with_unknown_gaps(log, columns, audit)
    requests.is_sum = np.ones(requests.size, np.bool_)
    requests.summed = summed
    requests.scope = keys_of(columns.text("scope"))  # a sum has its key apart
    requests.is_long = columns.matches("context_window", _LONG_WINDOW)
    requests.states_length = columns.matches("context_window", r"\d")
    requests.lacks_cache_counts = audit.numbers.reported.any_read == ABSENT
    if audit.layout.host:
        requests.cost_is_bill = requests.lacks_cache_counts & (requests.cost > 0)
    if columns.has("key"):
        names = columns.text("key")
        requests.api_key = np.array([audit.reading.api_keys[name] for name in names])
    return replace(log, is_export=True)


def _with_unknown_gaps(log: Log, columns: UsageColumns, audit: Audit) -> Log:
    """Returns the log, but not to be replayed at its times if those are only dates.

    A day's requests would come at one instant, at which the shortest lifetime is always enough.
    """
    requests = log.requests
    if _period_of_rows(log, columns) != "days" or len(np.unique(requests.micros)) == requests.size:
        return log
    if "gap" in audit.reading.options.model_fields_set:
        return replace(log, has_dates=False, has_times=False)
    reason = "file(s) without times of day, billed but not replayed unless log.gap is set"
    audit.reading.doubted.add(reason, log.file)
    requests.is_sum = np.ones(requests.size, np.bool_)
    requests.summed = np.ones(requests.size, np.int64)
    requests.states_length = np.ones(requests.size, np.bool_)
    return log


def _counts_requests(counts: Ints) -> bool:
    """Returns whether these say that rows sum several requests, and do not just number the rows."""
    if not (counts > 1).any():
        return False
    for in_order in (counts, counts[::-1]):
        in_step = np.count_nonzero((np.diff(in_order) == 1) & (in_order[1:] > 1))
        if in_step >= max(2, _SHARE_IN_STEP * np.count_nonzero(counts > 1)):
            return False
    return True


def _are_sums(log: Log, columns: UsageColumns, audit: Audit, has_counts: bool) -> bool:
    """Returns whether the rows are totals. If only their sizes and times show it, that is noted."""
    if audit.layout.is_totals is not None:
        return audit.layout.is_totals
    if has_counts:
        return True
    if log.requests.id.any() or log.requests.thread.any():  # no sum has an id
        return False
    unit = _period_of_rows(log, columns)
    if unit is None or log.requests.prompt_tokens.max() <= _LONGEST_REQUEST[unit]:
        return False
    reason = f"file(s) with large counts by whole {unit}, priced as totals unless log.format=usage"
    audit.reading.doubted.add_loss(reason, log.file)
    return True


def _period_of_rows(log: Log, columns: UsageColumns) -> str | None:
    """Returns "days" or "hours" if all the times are whole ones, in any one zone."""
    micros = log.requests.micros
    if not log.has_dates or (micros / 1e6 % _QUARTER_HOUR).any():
        return None
    seconds = np.unique(micros) / 1e6
    if len(seconds) == 1:  # one time shows no period, unless its column is named for days
        is_day = any(map(is_day_name, columns.table.frame.columns)) and not seconds[0] % DAY
        return "days" if is_day else None
    for unit, length in {"days": DAY, "hours": HOUR}.items():
        if not (np.diff(seconds) % length).any():
            return unit
    return None
