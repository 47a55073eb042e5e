"""Turns a table with a row per request into logged requests. Logs of bodies come this way too."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cachecast.core import keys, wording
from cachecast.core.arrays import Bools, Ints, first_true
from cachecast.io.nested import parsed
from cachecast.io.tables import LINE, Table
from cachecast.io.time_column import is_time_name, times_of
from cachecast.io.times import Times
from cachecast.logs.reading import Reading
from cachecast.logs.rows import LoggedModel, LoggedRequests, keys_of
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.normalise import (
    ABSENT,
    ReportedUsage,
    add_compaction,
    normalised,
    tier_of,
)
from cachecast.logs.usage.skips import not_requests
from cachecast.providers.prices import ServiceTier

# A row's number is not an id: it comes again in the next file.
_ROW_NUMBER = r"^\d{0,9}$"


class TableRequests(NamedTuple):
    """The rows of a table that are requests. They have no times yet."""

    columns: UsageColumns
    requests: LoggedRequests
    is_request: Bools
    """For each row of the whole table."""
    notes: list[str]


def requests_in(columns: UsageColumns, has_body: Bools, reading: Reading) -> TableRequests:
    """Returns the rows that are requests, and counts the others as skipped."""
    reading.has_read_table = True
    reported = columns.reported_usage()
    is_billed = _is_billed(columns, reported)
    is_request = np.ones(columns.size, np.bool_)
    for reason, applies in not_requests(columns, reported, is_billed, has_body).items():
        skipped = is_request & applies
        if skipped.any():
            line = int(columns.lines[skipped.argmax()])
            reading.skipped.add(reason, columns.table.path, line, int(skipped.sum()))
            is_request &= ~skipped
    if not is_request.all():
        columns = UsageColumns(columns.table.filtered(is_request), reading.options.columns)
        reported = ReportedUsage._make(counts[is_request] for counts in reported)
    requests, notes = logged_requests(columns, reported, reading)
    return TableRequests(columns, requests, is_request, notes)


def logged_requests(
    columns: UsageColumns, reported: ReportedUsage, reading: Reading
) -> tuple[LoggedRequests, list[str]]:
    """Returns every row as a request, and notes on how their usage was read."""
    fault = columns.table.fault
    usage, doubt = normalised(reported, reading.options.cached, fault)
    add_compaction(usage, _iterations(columns, reported), fault)
    is_billed = np.count_nonzero(usage, axis=1) > 0
    requests = LoggedRequests(
        line=columns.lines,
        model=_models(columns, reading),
        usage=usage,
        is_billed=is_billed,
        has_output=is_billed,
    )
    if columns.has("id"):
        requests.id = keys_of(columns.text("id"))
        requests.id[columns.matches("id", _ROW_NUMBER)] = 0
    if columns.has("conversation"):
        requests.thread = keys_of(columns.text("conversation"))
    return requests, _doubts(columns.table.path.name, doubt)


def has_time_column(table: Table, reading: Reading) -> bool:
    """Returns whether the table says when its requests were sent."""
    named = reading.options.columns.time
    return bool(named) or any(map(is_time_name, _with_request_times(table).frame.columns))


def times_in(table: Table, reading: Reading) -> Times:
    """Returns when each row's request was sent, or raises InputError if that cannot be read."""
    named = reading.options.columns.time
    if not named:
        table = _with_request_times(table)
    return times_of(table, named, reading.spelling, "log.columns.time")


def _with_request_times(table: Table) -> Table:
    """Returns the table with a column like request.timestamp renamed to timestamp.

    It replaces any column that had that name.
    """
    frame = table.frame
    for name in frame.columns:
        inner = name.removeprefix("request")
        if name != LINE and not is_time_name(name) and is_time_name(inner):
            frame = frame.drop(inner, strict=False).rename({name: inner})
    return Table(table.path, frame, table.names)


def _is_billed(columns: UsageColumns, reported: ReportedUsage) -> Bools:
    """Returns which rows have usage, or raises InputError for one with counts but no input."""
    has_counts = np.max(reported, axis=0, initial=0) > 0
    row = first_true(has_counts & (reported.given_input == ABSENT))
    if row is not None:
        raise columns.table.fault(
            row, "has other token counts but none for the input; give it, or 0"
        )
    return np.asarray(has_counts | _has_compaction(columns, reported))


def _has_compaction(columns: UsageColumns, reported: ReportedUsage) -> Bools:
    """Returns which rows list a compaction whose tokens are still to be added to their counts.

    A gateway that gives the whole input has added them already.
    """
    return np.asarray(
        columns.matches("iterations", "compaction") & (reported.whole_input == ABSENT)
    )


def _iterations(columns: UsageColumns, reported: ReportedUsage) -> dict[int, list[Any]]:
    """Returns, by row, the list of steps of each request that has a compaction to add."""
    rows = np.flatnonzero(_has_compaction(columns, reported)).tolist()
    if not rows:
        return {}
    iterations = {}
    for row, text in zip(rows, columns.text("iterations").gather(rows), strict=True):
        iterations[row] = parsed(text)
        if not isinstance(iterations[row], list):
            raise columns.table.fault(row, "iterations is not a JSON list")
    return iterations


def _models(columns: UsageColumns, reading: Reading) -> Ints:
    """Returns each row's number in `reading.models`, which stands for a name and a service tier."""
    names = columns.model()
    tiers: dict[str, pl.Series] = {
        f: columns.text(f) for f in ServiceTier._fields if columns.has(f)
    }
    # Each distinct combination of name and tier is looked up once, at its first row.
    combinations = keys_of(names)
    for tier in tiers.values():
        combinations = keys.mix(combinations, keys_of(tier))
    _, first_rows, which = np.unique(combinations, return_index=True, return_inverse=True)
    numbers = []
    for row in first_rows.tolist():
        words = dict.fromkeys(ServiceTier._fields) | {field: tiers[field][row] for field in tiers}
        numbers.append(reading.models[LoggedModel(names[row], tier_of(**words))])
    return np.array(numbers, np.int64)[which]


def _doubts(file: str, doubt: str | None) -> list[str]:
    """Returns the note for a `Normalised.doubt`, if there is one."""
    if doubt == "too small":
        return [
            f"In {file} some inputs are smaller than their cached tokens, so all were taken to "
            "leave them out."
        ]
    if doubt == "large enough":
        return [
            f"In {file} the input was taken to leave cached tokens out, as its column names say, "
            "yet it is always large enough to hold them. If it does, add "
            f"{wording.setting('log.cached', 'included')}."
        ]
    return []
