"""Finds the column of a table that says when each request was sent."""

import re
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError, either, shown, unknown
from cachecast.io.tables import LINE, Table, plain_name, read_table
from cachecast.io.times import Spelling, Times, Unit, parse_times

# The start of a request is preferred to a time that may be its end.
_NAMES = [
    "starttime|startedat|start|starttimestamp|requesttime|requestedat|requeststart|sentat",
    "arrival|arrivaltime|arrivedat|arrivals",
    "timestamp|time|datetime|ts|t|when",
    "createdat|created|eventtime|seconds|epoch|unixtime",
    "responsecreated|responsecreatedat|responsecreatetime|createtime|endtime",
    "date|day",
]
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], "s"),
    **dict.fromkeys(["ms", "millis", "milliseconds"], "ms"),
    **dict.fromkeys(["us", "micros"], "us"),
    **dict.fromkeys(["ns", "nano", "nanos"], "ns"),
}
_PATTERNS = [
    re.compile(f"({names})(?:utc|iso|unix|epoch)?({'|'.join(_UNITS)})?") for names in _NAMES
]


def is_time_name(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _PATTERNS)


def times_of(table: Table, column: str | None, spelling: Spelling, option: str) -> Times:
    """`option` is what the user sets to name the column."""
    if table.frame.is_empty():
        raise InputError(f"{table.path}: holds no requests")
    present = [name for name in table.frame.columns if name != LINE]
    if column and plain_name(column) not in present:
        raise InputError(f"{table.path}: {unknown('column', column, table.names)}")
    ranked = [[name for name in present if pattern.fullmatch(name)] for pattern in _PATTERNS]
    only = present if len(table.names) == 1 else []
    found = [plain_name(column)] if column else next(filter(None, ranked), only)
    if len(found) != 1:
        names = either(map(shown, (found or table.names)[:12]))
        raise InputError(f"{table.path}: which column holds the times? Set {option} to {names}")
    name, values = found[0], table.frame[found[0]]
    day = next((other for other in ranked[-1] if other != name), None)
    if day and re.match(r"\d\d?:\d\d", str(values[0])):
        values = table.frame[day].cast(pl.String) + " " + values.cast(pl.String)
    suffix = next((match[2] for p in _PATTERNS if (match := p.fullmatch(name))), None)
    if not spelling.unit and suffix and suffix != "s":  # a final s may be a plural
        spelling = spelling._replace(unit=_UNITS[suffix])
    return parse_times(values, spelling, table.fault)


@lru_cache(maxsize=4)
def read_arrivals(
    path: Path, column: str | None, spelling: Spelling, version: object
) -> tuple[Floats, datetime | None]:
    """Rising seconds from the first request, and its date. `version` changes when the file does."""
    chosen = plain_name(column or "")
    table = read_table(path, lambda name: is_time_name(name) or (bool(column) and name == chosen))
    if "hash_ids" in table.names:  # a Mooncake trace counts milliseconds
        spelling = spelling._replace(unit=spelling.unit or "ms")
    times = times_of(table, column, spelling, f"{spelling.prefix}column")
    return np.sort(times.seconds), times.start
