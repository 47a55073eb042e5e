"""A column of times, however they are spelled, as whole microseconds.

Times that are numbers are read here, and dates and clock times in `dates`.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from cachecast.core.arrays import Floats, Ints
from cachecast.core.errors import shown
from cachecast.core.quantities import LONGEST_TIME
from cachecast.io.dates import MICROS_IN_DAY, parse_dates
from cachecast.io.dates import DateOrder as DateOrder
from cachecast.io.rows import Fault as Fault
from cachecast.io.rows import refuse_rows

Unit = Literal["d", "s", "ms", "us", "ns"]

_MICROS_IN = {"d": MICROS_IN_DAY, "s": 1_000_000, "ms": 1000, "us": 1, "ns": 0.001}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROS_AT_1990 = 631_152_000e6
_MICROS_AT_2200 = 7_258_118_400e6
# A number has to fit in 64 bits, and so has the difference between two times.
_LARGEST_NUMBER = 8e18
_MOST_MICROS = 4e18
# 1e11 seconds are 3,000 years, so a larger number counts something finer; and so on.
_UNIT_ABOVE: list[tuple[float, Unit]] = [(1e17, "ns"), (1e14, "us"), (1e11, "ms")]

# A spreadsheet numbers days. These are 1970-01-01, a day in 2017 and a day in 2036.
_SPREADSHEET_EPOCH = 25_569
_FIRST_LIKELY_DAY = 43_000
_LAST_LIKELY_DAY = 50_000

_NUMBER = re.compile(r"[-+]?[\d.,' ]+(e[-+]?\d+)?", re.IGNORECASE)
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d\d(\d\d)?")
_ROUNDED_BY_SPREADSHEET = r"^\d[.,]\d{1,5}E\+(09|1\d)$"
_COMMA_FOR_THOUSANDS = r"^-?(\d{1,3}|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$"
_COMMA_FOR_DECIMALS = r"^-?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"


class Times(NamedTuple):
    """The times count microseconds since 1970 if `dated`, or else since the file's own zero."""

    micros: Ints
    dated: bool

    @property
    def seconds(self) -> Floats:
        """Returns each time in seconds after the earliest."""
        return np.asarray((self.micros - self.micros.min()) / 1e6)

    @property
    def start(self) -> datetime | None:
        """Returns the earliest time, or None if the times have no date."""
        if not self.dated:
            return None
        return _EPOCH + timedelta(microseconds=int(self.micros.min()))


class Spelling(NamedTuple):
    """Holds the user's settings for a column of times that could be read in two ways."""

    unit: Unit | None = None
    dates: DateOrder | None = None
    prefix: str = ""
    """What comes before `unit` and `dates` in the user's keys, like "log."."""


def parse_times(column: pl.Series, spelling: Spelling, fault: Fault) -> Times:
    """Returns the times in a column that is not empty. Times without a zone are UTC.

    Raises the `fault` of a row whose time is missing, unreadable, ambiguous or out of range.
    """
    if column.has_nulls():
        refuse_rows(column, column.is_null(), "the time is missing", fault)
    times = _from_column(column, spelling, fault)
    if times.dated:
        out_of_range = (times.micros < 0) | (times.micros > _MICROS_AT_2200)
        refuse_rows(column, out_of_range, "{} is not between 1970 and 2200", fault)
    if np.ptp(times.micros) > LONGEST_TIME * 1e6:
        outlier = int(np.abs(times.micros - np.median(times.micros)).argmax())
        message = f"{shown(column[outlier])} makes the times span over 30 years; are units mixed?"
        raise fault(outlier, message)
    return times


def _from_column(column: pl.Series, spelling: Spelling, fault: Fault) -> Times:
    """Reads the column by its type. In text, the first row decides between numbers and dates."""
    if column.dtype in (pl.Datetime, pl.Date):
        return Times(column.dt.epoch("us").to_numpy(), dated=True)
    if column.dtype == pl.Duration:
        return Times(column.dt.total_microseconds().to_numpy(), dated=False)
    if column.dtype.is_numeric():
        return _from_numbers(column, spelling, fault)
    if column.dtype.is_nested():
        raise fault(0, "the time is a list or an object")
    text = column.cast(pl.String).str.strip_chars()
    if _NUMBER.fullmatch(text[0]) and not _DOTTED_DATE.fullmatch(text[0]):
        return _from_numbers(_parse_numbers(text, fault), spelling, fault)
    micros, dated = parse_dates(text, spelling.dates, f"{spelling.prefix}dates", fault)
    return Times(micros, dated)


def _parse_numbers(text: pl.Series, fault: Fault) -> pl.Series:
    """Returns the text as integers if all are whole, since a float would round nanoseconds."""
    numbers = text.cast(pl.Int64, strict=False)
    if not numbers.has_nulls():
        return numbers
    message = "a spreadsheet has rounded the time to {}; export the column in full"
    refuse_rows(text, text.str.contains(_ROUNDED_BY_SPREADSHEET), message, fault)
    plain = _without_grouping(text, fault)
    numbers = plain.cast(pl.Int64, strict=False)
    if numbers.has_nulls():
        numbers = plain.cast(pl.Float64, strict=False)
    refuse_rows(text, numbers.is_null(), "{} is not a number, as the first time is", fault)
    return numbers


def _without_grouping(text: pl.Series, fault: Fault) -> pl.Series:
    """Returns numbers spelled like 1234.5. A comma must have one meaning that fits all rows."""
    plain = text.str.replace_all(r"[' ]", "")
    has_comma = plain.str.contains(",", literal=True)
    if not has_comma.any():
        return plain
    marks_thousands = plain.str.contains(_COMMA_FOR_THOUSANDS).all()
    marks_decimals = plain.str.contains(_COMMA_FOR_DECIMALS).all()
    if marks_thousands == marks_decimals:
        message = "the comma in {} may mark decimals or thousands; write numbers like 1234.5"
        refuse_rows(text, has_comma, message, fault)
    if marks_thousands:
        return plain.str.replace_all(",", "")
    return plain.str.replace_all(r"\.", "").str.replace(",", ".")


def _from_numbers(column: pl.Series, spelling: Spelling, fault: Fault) -> Times:
    """Reads counts of a unit. They are dated if they are large enough to count from an epoch."""
    values = column.cast(pl.Float64).to_numpy()
    usable = np.abs(values) < _LARGEST_NUMBER  # false for NaN too
    refuse_rows(column, ~usable, "{} is not a time", fault)
    typical = float(np.median(np.abs(values)))
    unit = spelling.unit
    if unit is None:
        _refuse_spreadsheet_days(values, spelling, fault)
        unit = _unit_by_size(typical)
    scale = _MICROS_IN[unit]
    too_large = np.abs(values) * scale > _MOST_MICROS
    refuse_rows(column, too_large, "{} is too large for a time", fault)
    if unit == "ns" and column.dtype.is_integer():
        micros = column.to_numpy().astype(np.int64) // 1000
    else:
        micros = np.round(values * scale).astype(np.int64)
    if unit == "d" and typical > _SPREADSHEET_EPOCH:
        return Times(micros - _SPREADSHEET_EPOCH * MICROS_IN_DAY, dated=True)
    return Times(micros, dated=typical * scale > _MICROS_AT_1990)


def _refuse_spreadsheet_days(values: Floats, spelling: Spelling, fault: Fault) -> None:
    """Asks for the unit if the numbers look like a spreadsheet's dates with times of day."""
    in_likely_years = values.min() > _FIRST_LIKELY_DAY and values.max() < _LAST_LIKELY_DAY
    if in_likely_years and (values % 1).any():
        message = (
            f"{values[0]} may be seconds or a spreadsheet's days; "
            f"set {spelling.prefix}unit to s or d"
        )
        raise fault(0, message)


def _unit_by_size(typical: float) -> Unit:
    for threshold, unit in _UNIT_ABOVE:
        if typical > threshold:
            return unit
    return "s"
