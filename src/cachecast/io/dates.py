"""A column of dates and clock times, written as text in any common layout, as microseconds."""

import re
from datetime import date
from typing import Literal

import polars as pl

from cachecast.core.arrays import Ints
from cachecast.core.quantities import FURTHEST_ZONE_HOURS
from cachecast.io.rows import Fault, refuse_rows

DateOrder = Literal["day_first", "month_first"]

MICROS_IN_DAY = 86_400_000_000

_EPOCH = date(1970, 1, 1)
_ISO_LAYOUTS = ["%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"]
_FEW_ROWS = 1000
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]

# These match text in upper case. The day is whatever comes before the clock. Both are optional.
_BEFORE_CLOCK = r"(?:^|[ T,_:]+?|,? AT )"
_CLOCK = r"(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
_HALF_OF_DAY = r" ?(?<half>[AP]\.?M\.?)?"
_ZONE = r" ?(?:Z|UTC|GMT)? ?(?:(?<sign>[-+])(?<zone_hour>\d\d?):?(?<zone_minute>\d\d)?)?(?: UTC)?"
_DAY_AND_CLOCK = rf"^(?<day>.*?)(?:{_BEFORE_CLOCK}{_CLOCK}{_HALF_OF_DAY}{_ZONE})?$"

_LAST_HOUR_OF_DAY = 24
_LAST_HOUR_ELAPSED = 99
_SECONDS_IN_LEAP_MINUTE = 61
# In microseconds. A float that falls just short of a whole one must not lose it to rounding down.
_ROUNDING_ERROR = 0.01
# Days are parsed one by one in Python. This many are more than the 30 years that times may span.
_MOST_DAYS = 20_000
_LONGEST_DAY_TEXT = 40


def parse_dates(
    text: pl.Series, order: DateOrder | None, order_key: str, fault: Fault
) -> tuple[Ints, bool]:
    """Returns the times in microseconds, and whether they have dates and so count from 1970.

    Raises the `fault` of a row that is no time. If no `order` is given and both fit the whole
    column, the fault tells the user to set `order_key`.
    """
    iso_micros = _parse_iso(text)
    if iso_micros is not None:
        return iso_micros, True
    tidy = text.str.to_uppercase().str.replace_all(r"\s+", " ")
    parts = tidy.str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
    dated = bool((parts["day"] != "").any())
    if dated:
        days = _parse_days(parts["day"], text, order, order_key, fault)
    else:  # every time is on day 0, and a row that did not match stays null
        days = parts["day"].replace_strict({"": 0}, default=None, return_dtype=pl.Int64)
    wrong = days.is_null() | parts.select(_has_bad_clock(dated)).to_series()
    refuse_rows(text, wrong, "{} is not a time like 2027-01-04T09:30:00Z or 12.5", fault)
    micros = days * MICROS_IN_DAY + parts.select(_clock_micros()).to_series()
    return micros.to_numpy(), dated


def _parse_iso(text: pl.Series) -> Ints | None:
    """Returns the microseconds if all rows share one ISO layout, which is much quicker to read."""
    if not re.match(r"\d{4}-", text[0]):
        return None
    for layout in _ISO_LAYOUTS:
        # A layout that does not fit the first row is not tried on many.
        if len(text) > _FEW_ROWS and _in_layout(text.head(1), layout).has_nulls():
            continue
        parsed = _in_layout(text, layout)
        if not parsed.has_nulls():
            return parsed.to_physical().to_numpy()
    return None


def _in_layout(text: pl.Series, layout: str) -> pl.Series:
    return text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)


def _part(name: str) -> pl.Expr:
    """Returns the number in a named group of _DAY_AND_CLOCK, or 0 where it is left out."""
    return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)


def _has_bad_clock(dated: bool) -> pl.Expr:
    """Returns whether each clock is wrong. Without a date it is needed, and may pass 24 hours."""
    overflows = (_part("minute") > 59) | (_part("second") >= _SECONDS_IN_LEAP_MINUTE)
    has_bad_zone = (_part("zone_hour") > FURTHEST_ZONE_HOURS) | (_part("zone_minute") > 59)
    is_wrong = overflows | has_bad_zone | _contradicts_half_of_day()
    if dated:
        return is_wrong | (_part("hour") > _LAST_HOUR_OF_DAY)
    return is_wrong | (_part("hour") > _LAST_HOUR_ELAPSED) | pl.col("hour").is_null()


def _contradicts_half_of_day() -> pl.Expr:
    """Returns whether each hour is too late for its AM or PM. 13:00 PM has only one meaning."""
    last_hour = pl.when(pl.col("half").str.starts_with("A")).then(12).otherwise(23)
    return pl.col("half").is_not_null() & (_part("hour") > last_hour)


def _clock_micros() -> pl.Expr:
    """Returns the whole microseconds from midnight UTC of the written day to each time."""
    hour = (
        pl.when(pl.col("half").is_null())
        .then(_part("hour"))
        .when(pl.col("half").str.starts_with("P"))
        .then(_part("hour") % 12 + 12)
        .otherwise(_part("hour") % 12)
    )
    zone_sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    zone_minutes = (_part("zone_hour") * 60 + _part("zone_minute")) * zone_sign
    minutes = hour * 60 + _part("minute") - zone_minutes
    seconds = minutes * 60 + _part("second")
    return (seconds * 1e6 + _ROUNDING_ERROR).floor().cast(pl.Int64)


def _parse_days(
    written: pl.Series, text: pl.Series, order: DateOrder | None, order_key: str, fault: Fault
) -> pl.Series:
    """Returns the days since 1970, null where unreadable, in the order that fits the most rows.

    `written` is the day in each row of `text`.
    """
    distinct = written.fill_null("").unique(maintain_order=True).head(_MOST_DAYS).to_list()
    days = [_day_number(day, order or "day_first") for day in distinct]
    if order is None:
        # Hardly anyone writes the month first with points, so that is read only if it is stated.
        month_first = [
            _day_number(day, "day_first" if "." in day else "month_first") for day in distinct
        ]
        if month_first.count(None) < days.count(None):
            days = month_first
        elif None not in month_first and month_first != days:  # both fit, and they disagree
            readings = zip(distinct, days, month_first, strict=True)
            ambiguous = next(day for day, one, other in readings if one != other)
            message = "{} may have the day or the month first; "
            message += f"set {order_key} to day_first or month_first"
            refuse_rows(text, written == ambiguous, message, fault)
    return written.replace_strict(distinct, days, default=None, return_dtype=pl.Int64)


def _day_number(text: str, order: DateOrder) -> int | None:
    """Returns the days from 1970 to a date, or None if the text is no date."""
    fields = _year_month_day(text, order)
    if fields is None:
        return None
    year, month, day = fields
    if len(year) == 2:
        year = f"20{year}"
    try:
        return (date(int(year), int(month), int(day)) - _EPOCH).days
    except ValueError:
        return None


def _year_month_day(text: str, order: DateOrder) -> tuple[str, str, str] | None:
    """Returns the digits of a date's year, month and day, or None if it lacks one."""
    numbers = _numbers_in(text)
    months = _months_named_in(text)
    if len(months) == 1 and len(numbers) == 2:
        if len(numbers[0]) == 4:
            year, day = numbers
        else:
            day, year = numbers
        return year, str(months[0]), day
    if len(numbers) != 3 or re.search(r"[A-Z:]", text):
        return None
    if len(numbers[0]) == 4:
        year, month, day = numbers
    elif order == "day_first":
        day, month, year = numbers
    else:
        month, day, year = numbers
    return year, month, day


def _numbers_in(text: str) -> list[str]:
    """Returns the runs of digits in a date. One like 20270104 counts as three."""
    numbers = re.findall(r"\d{1,8}", text[:_LONGEST_DAY_TEXT])
    if len(numbers) == 1 and len(numbers[0]) == 8:
        digits = numbers[0]
        return [digits[:4], digits[4:6], digits[6:]]
    return numbers


def _months_named_in(text: str) -> list[int]:
    """Returns the numbers of the months whose abbreviation starts a word of the date."""
    start = text[:_LONGEST_DAY_TEXT]
    return [
        number for number, name in enumerate(_MONTHS, 1) if re.search(rf"(?<![A-Z]){name}", start)
    ]
