"""Finds the column of a table that says when each request was sent."""

import re
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError, either, shown, unknown
from cachecast.io.inputs import InputFile
from cachecast.io.tables import LINE, Table, plain_name, read_table
from cachecast.io.times import Spelling, Times, Unit, parse_times

# The names of time columns, best first. The start of a request is preferred to a time that may be
# its end.
_RANKED_NAMES = [
    "starttime|startedat|startingat|start|starttimestamp|requesttime|requestedat|requeststart|sentat",
    "arrival|arrivaltime|arrivedat|arrivals",
    "timestamp|time|datetime|ts|t|when",
    "createdat|created|eventtime|seconds|epoch|unixtime",
    "responsecreated|responsecreatedat|responsecreatetime|createtime|endtime",
]
_DAY_NAMES = "date|day|usagedate"
_UNIT_SUFFIXES: dict[str, Unit] = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], "s"),
    **dict.fromkeys(["ms", "millis", "milliseconds"], "ms"),
    **dict.fromkeys(["us", "micros"], "us"),
    **dict.fromkeys(["ns", "nano", "nanos"], "ns"),
}
_MOST_COLUMNS_OFFERED = 12
_DAY_AS_DIGITS = r"^(20\d\d)([01]\d)([0-3]\d)$"


def _name_pattern(names: str) -> re.Pattern[str]:
    """Returns a pattern for these plain names with their usual suffixes, as in timeunixnano."""
    return re.compile(f"(?:{names})(?:utc|iso|unix|epoch)?(?P<unit>{'|'.join(_UNIT_SUFFIXES)})?")


_DAY_PATTERN = _name_pattern(_DAY_NAMES)
_RANKED_PATTERNS = [*map(_name_pattern, _RANKED_NAMES), _DAY_PATTERN]


@lru_cache(maxsize=10_000)
def is_time_name(name: str) -> bool:
    """Returns whether a column with this plain name may hold the times of requests."""
    return any(pattern.fullmatch(name) for pattern in _RANKED_PATTERNS)


def is_day_name(name: str) -> bool:
    """Returns whether a column with this plain name is named for whole days."""
    return bool(_DAY_PATTERN.fullmatch(name))


def times_of(table: Table, column: str | None, spelling: Spelling, option: str) -> Times:
    """Returns the times in the user's `column`, or else in the column whose name fits best.

    Raises InputError if the table is empty or its times cannot be read. If no one column fits best,
    the error tells the user to set the key `option`.
    """
    if table.frame.is_empty():
        raise InputError(f"{table.file}: holds no requests")
    if column:
        name = plain_name(column)
        if name not in table.frame.columns:
            raise InputError(f"{table.file}: {unknown('column', column, table.names)}")
    else:
        name = _guess_column(table, option)
    spelling = spelling._replace(unit=spelling.unit or _unit_in_name(name))
    times = _with_day(table, name)
    if is_day_name(name) and not times.dtype.is_nested():
        text = times.cast(pl.String)
        if text.str.contains(_DAY_AS_DIGITS).all():
            times = text.str.replace(_DAY_AS_DIGITS, "$1-$2-$3")
    return parse_times(times, spelling, table.fault)


def _guess_column(table: Table, option: str) -> str:
    """Returns the one column that is best named for times, or raises InputError to ask which."""
    candidates = _best_named_columns(table)
    if len(candidates) == 1:
        return candidates[0]
    offered = (candidates or table.names)[:_MOST_COLUMNS_OFFERED]
    names = either(map(shown, offered))
    raise InputError(f"{table.file}: which column holds the times? Set {option} to {names}")


def _best_named_columns(table: Table) -> list[str]:
    """Returns the columns whose names rank highest. A file's only column may have any name."""
    present = [name for name in table.frame.columns if name != LINE]
    for pattern in _RANKED_PATTERNS:
        matching = [name for name in present if pattern.fullmatch(name)]
        # As start_time_iso beside start_time, one that only adds to another's name says the same.
        if matching:
            return [
                name for name in matching if name.removesuffix("iso") not in {*matching} - {name}
            ]
    if len(table.names) == 1:
        return present
    return []


def _with_day(table: Table, name: str) -> pl.Series:
    """Returns the column, joined to the table's column of days if it holds only clock times."""
    frame = table.frame
    day_columns = [day for day in frame.columns if day != name and is_day_name(day)]
    if day_columns and re.match(r"\d\d?:\d\d", str(frame[name][0])):
        return frame[day_columns[0]].cast(pl.String) + " " + frame[name].cast(pl.String)
    return frame[name]


def _unit_in_name(name: str) -> Unit | None:
    """Returns the unit that ends a name like timestampms, or None."""
    for pattern in _RANKED_PATTERNS:
        match = pattern.fullmatch(name)
        if not match:
            continue
        if match["unit"] == "s":  # a final s may be a plural
            return None
        return _UNIT_SUFFIXES.get(match["unit"])
    return None


@lru_cache(maxsize=4)
def read_arrivals(
    path: Path, column: str | None, spelling: Spelling, version: object
) -> tuple[Floats, datetime | None]:
    """Returns a file's times as rising seconds from the first, and the first's date if it has one.

    The result is remembered, so `version` must be a value that changes when the file does.
    """

    def wanted(name: str) -> bool:
        if column and name == plain_name(column):
            return True
        return is_time_name(name)

    table = read_table(InputFile.at(path), wanted)
    if "hash_ids" in table.names:  # a Mooncake trace counts milliseconds
        spelling = spelling._replace(unit=spelling.unit or "ms")
    times = times_of(table, column, spelling, f"{spelling.prefix}column")
    return np.sort(times.seconds), times.start
