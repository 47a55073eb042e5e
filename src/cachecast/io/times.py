"""A column of times, however they are spelled, as whole microseconds."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from cachecast.core.arrays import Floats, Ints
from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import LONGEST_TIME

Unit = Literal["d", "s", "ms", "us", "ns"]
DateOrder = Literal["day_first", "month_first"]
Fault = Callable[[int, str], InputError]

_MICROS = {"d": 86_400_000_000, "s": 1_000_000, "ms": 1000, "us": 1, "ns": 0.001}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_1990, _YEAR_2200 = 631_152_000e6, 7_258_118_400e6
_SPREADSHEET_EPOCH = 25_569  # the day number of 1970-01-01
_ISO = ["%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"]
_PARTS = (
    r"^(?<day>.*?)(?:(?:^|[ T,_:]+?|,? AT )(?<h>\d{1,2}):(?<m>\d\d)(?::(?<s>\d\d(?:[.,]\d+)?))?"
    r" ?(?<half>[AP]\.?M\.?)? ?(?:Z|UTC|GMT)? ?(?:(?<sign>[-+])(?<zh>\d\d?):?(?<zm>\d\d)?)?"
    r"(?: UTC)?)?$"
)
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]


class Times(NamedTuple):
    """Microseconds since 1970 if `dated`, or else since the file's own zero."""

    micros: Ints
    dated: bool

    @property
    def seconds(self) -> Floats:
        """From the earliest."""
        return np.asarray((self.micros - self.micros.min()) / 1e6)

    @property
    def start(self) -> datetime | None:
        return _EPOCH + timedelta(microseconds=int(self.micros.min())) if self.dated else None


class Spelling(NamedTuple):
    """What settles an ambiguous column. `prefix` is how the user writes these options."""

    unit: Unit | None = None
    dates: DateOrder | None = None
    prefix: str = ""


def parse_times(column: pl.Series, spelling: Spelling, fault: Fault) -> Times:
    """Times without a zone are UTC."""
    _refuse(column, column.is_null(), "the time is missing", fault)
    if column.dtype in (pl.Datetime, pl.Date):
        times = Times(column.dt.epoch("us").to_numpy(), True)
    elif column.dtype == pl.Duration:
        times = Times(column.dt.total_microseconds().to_numpy(), False)
    elif column.dtype.is_numeric():
        times = _from_numbers(column, spelling, fault)
    elif column.dtype.is_nested():
        raise fault(0, "the time is a list or an object")
    else:
        text = column.cast(pl.String).str.strip_chars()
        if re.fullmatch(r"[-+]?[\d.,' ]+(e[-+]?\d+)?", text[0], re.I) and not _is_date(text[0]):
            times = _from_numbers(_numbers(text, fault), spelling, fault)
        else:
            times = _from_dates(text, spelling, fault)
    if times.dated:
        odd = (times.micros < 0) | (times.micros > _YEAR_2200)
        _refuse(column, pl.Series(odd), "{} is not between 1970 and 2200", fault)
    if np.ptp(times.micros) > LONGEST_TIME * 1e6:
        row = int(np.abs(times.micros - np.median(times.micros)).argmax())
        raise fault(
            row, f"{shown(column[row])} makes the times span over 30 years; are units mixed?"
        )
    return times


def _is_date(text: str) -> bool:
    return bool(re.fullmatch(r"\d\d?\.\d\d?\.\d\d(\d\d)?", text))


def _refuse(column: pl.Series, wrong: pl.Series, message: str, fault: Fault) -> None:
    for row in wrong.arg_true().head(1):
        value = column[row]
        # What has no digit may be a stray piece of prompt, which is never shown.
        quotable = len(str(value)) <= 40 and re.search(r"\d", str(value))
        raise fault(row, message.format(shown(value) if quotable else "this"))


def _numbers(text: pl.Series, fault: Fault) -> pl.Series:
    _refuse(
        text,
        text.str.contains(r"^\d[.,]\d{1,5}E\+(09|1\d)$"),
        "a spreadsheet has rounded the time to {}; export the column in full",
        fault,
    )
    plain = text.str.replace_all(r"[' ]", "")
    if plain.str.contains(",", literal=True).any():
        thousands = plain.str.contains(r"^-?(\d{1,3}|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$").all()
        decimal = plain.str.contains(r"^-?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$").all()
        if thousands == decimal:
            message = "the comma in {} may mark decimals or thousands; write numbers like 1234.5"
            _refuse(text, plain.str.contains(",", literal=True), message, fault)
        plain = plain.str.replace_all("," if thousands else r"\.", "").str.replace(",", ".")
    whole = plain.cast(pl.Int64, strict=False)
    numbers = plain.cast(pl.Float64, strict=False) if whole.has_nulls() else whole
    _refuse(text, numbers.is_null(), "{} is not a number, as the first time is", fault)
    return numbers


def _from_numbers(column: pl.Series, spelling: Spelling, fault: Fault) -> Times:
    values = column.cast(pl.Float64).to_numpy()
    _refuse(column, pl.Series(~(np.abs(values) < 8e18)), "{} is not a time", fault)
    typical, unit = float(np.median(np.abs(values))), spelling.unit
    if unit is None:
        if values.min() > 43_000 and values.max() < 50_000 and (values % 1).any():
            raise fault(
                0,
                f"{values[0]} may be seconds or a spreadsheet's days; "
                f"set {spelling.prefix}unit to s or d",
            )
        unit = (
            "ns" if typical > 1e17 else "us" if typical > 1e14 else "ms" if typical > 1e11 else "s"
        )
    scale = _MICROS[unit]
    _refuse(column, pl.Series(np.abs(values) * scale > 4e18), "{} is too large for a time", fault)
    if unit == "ns" and column.dtype.is_integer():
        micros = column.to_numpy().astype(np.int64) // 1000
    else:
        micros = np.round(values * scale).astype(np.int64)
    if unit == "d" and typical > _SPREADSHEET_EPOCH:
        return Times(micros - _SPREADSHEET_EPOCH * int(scale), True)
    return Times(micros, typical * scale > _YEAR_1990)


def _from_dates(text: pl.Series, spelling: Spelling, fault: Fault) -> Times:
    for layout in _ISO:
        if re.match(r"\d{4}-", text[0]) and text.head(1).str.to_datetime(layout, strict=False)[0]:
            parsed = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            if not parsed.has_nulls():
                return Times(parsed.dt.epoch("us").to_numpy(), True)
    tidy = text.str.to_uppercase().str.replace_all(r"\s+", " ")
    parts = tidy.str.extract_groups(_PARTS).struct.unnest()

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    after_noon = pl.col("half").str.starts_with("P")
    hour = pl.when(after_noon.is_null()).then(part("h")).otherwise(part("h") % 12 + 12 * after_noon)
    zone = (part("zh") * 60 + part("zm")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    clock = ((hour * 60 + part("m") - zone) * 60 + part("s")) * 1e6
    dated = bool((parts["day"] != "").any())
    days = _days(parts["day"], text, spelling, fault) if dated else 0 * parts["day"].str.len_bytes()
    odd = (part("h") > (24 if dated else 99)) | (part("m") > 59) | (part("s") >= 61)
    wrong = days.is_null() | parts.select(odd | (pl.col("h").is_null() & (not dated))).to_series()
    _refuse(text, wrong, "{} is not a time like 2027-01-04T09:30:00Z or 12.5", fault)
    micros = parts.select((clock + 0.01).floor().cast(pl.Int64)).to_series()
    return Times((days.cast(pl.Int64) * _MICROS["d"] + micros).to_numpy(), dated)


def _days(written: pl.Series, text: pl.Series, spelling: Spelling, fault: Fault) -> pl.Series:
    """Days since 1970, in the one order of day and month that fits the whole column."""
    names = written.fill_null("").unique(maintain_order=True).head(20_000).to_list()
    orders = [spelling.dates] if spelling.dates else ["day_first", "month_first"]
    readings = [[_day(name, order == "day_first") for name in names] for order in orders]
    readings.sort(key=lambda days: days.count(None))
    if readings[0] != readings[-1] and None not in readings[-1]:
        row = next(n for n, a, b in zip(names, *readings, strict=True) if a != b)
        message = "{} may have the day or the month first; "
        message += f"set {spelling.prefix}dates to day_first or month_first"
        _refuse(text, written == row, message, fault)
    return written.replace_strict(names, readings[0], default=None, return_dtype=pl.Int64)


def _day(text: str, day_first: bool) -> int | None:
    numbers = re.findall(r"\d{1,8}", text[:40])
    months = [n for n, name in enumerate(_MONTHS, 1) if re.search(rf"(?<![A-Z]){name}", text[:40])]
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    if len(months) == 1 and len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        month = str(months[0])
    elif len(numbers) != 3 or re.search(r"[A-Z:]", text):
        return None
    elif len(numbers[0]) == 4:
        year, month, day = numbers
    elif day_first or "." in text:  # nobody writes the month first with points
        day, month, year = numbers
    else:
        month, day, year = numbers
    try:
        return (
            date(int(year) + 2000 * (len(year) == 2), int(month), int(day)) - _EPOCH.date()
        ).days
    except ValueError:
        return None
