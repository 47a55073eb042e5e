"""Tokens, counts, times, rates, shares and dates: read as people type them, and written back.

Each reader takes whatever the user gave, and raises InputError if it is not such a quantity. The
private parsers return NaN instead, so that the reader can say what was wanted.
"""

import math
import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, PlainSerializer, PlainValidator

from cachecast.core.errors import MOST_BITS, InputError, shown

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 30 * DAY
YEAR = 365 * DAY
# Below 30 years a float clock resolves a microsecond.
LONGEST_TIME = 30 * YEAR
MOST_TOKENS = 100_000_000
FURTHEST_ZONE_HOURS = 14

_LONGEST_TEXT = 80
_LARGEST_COUNT = 1e15
# 1.1k is a whole number, though its product in floats may not be.
_ROUNDING_ERROR = 1e-6
_FIRST_YEAR = 1970
_LAST_YEAR = 2200

_SECONDS_IN = {
    name: seconds
    for seconds, names in [
        (0.001, "ms msec msecs millisecond milliseconds"),
        (1.0, "s sec secs second seconds"),
        (MINUTE, "m min mins minute minutes"),
        (HOUR, "h hr hrs hour hours"),
        (DAY, "d day days"),
        (WEEK, "w wk wks week weeks"),
        (MONTH, "mo mon month months"),
        (YEAR, "y yr yrs year years"),
    ]
    for name in names.split()
}
_RATE_UNITS = {
    1.0: "s",
    MINUTE: "min",
    HOUR: "h",
    DAY: "day",
    WEEK: "week",
    MONTH: "month",
    YEAR: "year",
}
_SCALES = {"": 1.0, "k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "billion": 1e9}

_NUMBER = r"[-+]?(?:\d+(?:[,_' ]\d+)*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_GROUPED_IN_THREES = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,' ]\d{3})+(?:\.\d*)?")
_NUMBER_AND_SUFFIX = re.compile(rf"(?P<number>{_NUMBER}) ?(?P<suffix>[a-z]*)")
_RATE = re.compile(
    r"(?P<amount>.+?) ?(?:requests?|reqs?|calls?)?"
    r" ?(?:/|\bper\b|\ban?\b|\bevery\b) ?"
    r"(?P<period>.+)"
)
_RATE_ACRONYM = re.compile(r" ?[rq]p(?P<unit>[smhd])$")
_TOO_MANY_ZONE_MINUTES = re.compile(r"[-+]\d\d:?[6-9]\d$")
# In 20.000 the point may mark thousands. A rate can be fractional, so 1.234/s is taken as written.
_AMBIGUOUS_COUNT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_AMBIGUOUS_RATE = re.compile(r"[1-9]\d{0,2}\.\d\d0")


class StatedRate(float):
    """Events per second, which remembers that the user wrote them as so many in a period."""

    amount: float
    period: float

    def __new__(cls, amount: float, period: float) -> Self:
        """Returns the rate of `amount` events in `period` seconds."""
        stated = super().__new__(cls, amount / period)
        stated.amount, stated.period = amount, period
        return stated

    def __reduce__(self) -> tuple[type, tuple[float, float]]:
        return type(self), (self.amount, self.period)

    def times(self, factor: float) -> "StatedRate":
        """Returns a multiple of it, in the same unit."""
        return StatedRate(self.amount * factor, self.period)

    @property
    def written(self) -> str:
        """Returns it exactly, as a scenario spells it."""
        return f"{self.amount!r}".removesuffix(".0") + f"/{rate_unit(self.period)}"


_NO_RATE = StatedRate(math.nan, 1)


def _normalized(value: object) -> str:
    """Returns the value in lower case with single spaces, or "" if it cannot be a quantity."""
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float | np.number):
        return ""
    text = " ".join(str(value).lower().split())
    if len(text) > _LONGEST_TEXT:
        return ""
    return text


def _plain_number(text: str) -> float:
    """Returns the number in the text, or NaN.

    Marks between groups of three digits are dropped. Any other comma is a decimal comma.
    """
    if _GROUPED_IN_THREES.fullmatch(text):
        text = re.sub(r"[,' ]", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _scaled_number(text: str) -> float:
    """Returns the value of a number that may have a scale, like 20k, or NaN."""
    match = _NUMBER_AND_SUFFIX.fullmatch(text)
    if not match:
        return math.nan
    return _plain_number(match["number"]) * _SCALES.get(match["suffix"], math.nan)


def _total_seconds(text: str) -> float:
    """Returns the sum of the parts of a time like 4m30s, or NaN."""
    left_over = _NUMBER_AND_SUFFIX.sub("", text).strip()
    if not text or left_over:
        return math.nan
    parts = _NUMBER_AND_SUFFIX.findall(text)
    return sum(_plain_number(amount) * _SECONDS_IN.get(unit, math.nan) for amount, unit in parts)


def _period_seconds(text: str) -> float:
    """Returns the length of a rate's period, which is a unit or a time like 5m, or else NaN."""
    if text in _SECONDS_IN:
        return _SECONDS_IN[text]
    if text[0].isdigit():
        return seconds(text)
    return math.nan


def _per_second(text: str) -> StatedRate:
    """Returns the events per second in a text like 12/h or "3 calls every 5m", or NaN."""
    match = _RATE.fullmatch(text)
    if not match:
        return _NO_RATE
    _refuse_dotted_thousands(match["amount"], _AMBIGUOUS_RATE)
    period = _period_seconds(match["period"])
    if period == 0:
        return _NO_RATE
    return StatedRate(_scaled_number(match["amount"]), period)


def _check_amount(amount: float, value: object, wanted: str) -> None:
    """Raises InputError if the amount that was read from `value` is not finite, or is negative."""
    if not math.isfinite(amount):
        raise InputError(f"{shown(value)} is not {wanted}")
    if amount < 0:
        raise InputError(f"{shown(value)} is negative; give {wanted}")


def _refuse_dotted_thousands(text: str, ambiguous: re.Pattern[str]) -> None:
    """Raises InputError if the text matches `ambiguous`, as 20.000 may mean 20 or 20000."""
    if ambiguous.fullmatch(text):
        raise InputError(
            f"{text} is ambiguous: the point may mark thousands. "
            f"Write {text.replace('.', '')} or {float(text):g}"
        )


def number(value: object) -> float:
    """Returns the number, 0 or more, in a value like 2.5, "20k" or "$3"."""
    amount = value  # a search reads thousands of floats again, which need no parsing
    if not isinstance(amount, float):
        amount = _scaled_number(_normalized(value).removeprefix("$"))
    _check_amount(amount, value, "a number, like 2.5")
    return amount


def count(value: object, wanted: str = "a whole number, like 200 or 20k") -> int:
    """Returns the whole number, 0 or more, in a value. An error says that it is not `wanted`."""
    text = re.sub(r" ?(tokens?|requests?)$", "", _normalized(value))
    _refuse_dotted_thousands(text, _AMBIGUOUS_COUNT)
    amount = _scaled_number(text)
    _check_amount(amount, value, wanted)
    if abs(amount - round(amount)) > _ROUNDING_ERROR or amount > _LARGEST_COUNT:
        raise InputError(f"{shown(value)} is not {wanted}")
    return round(amount)


def tokens(value: object) -> int:
    """Returns the number of tokens in a value like "20k", up to MOST_TOKENS."""
    amount = count(value, "a number of tokens, like 20000 or 20k")
    if amount > MOST_TOKENS:
        raise InputError(f"{shown(value)} is past the limit of {MOST_TOKENS:,} tokens")
    return amount


def seconds(value: object) -> float:
    """Returns the seconds in a time like "4m30s", up to LONGEST_TIME. Only 0 needs no unit."""
    text = _normalized(value)
    without_unit = _plain_number(text)
    if without_unit == 0:
        return 0.0
    if math.isfinite(without_unit):
        raise InputError(f"{shown(value)} needs a unit, like {text}s, {text}m or {text}h")
    total = _total_seconds(text)
    _check_amount(total, value, "a time, like 500ms, 4m30s, 1h or 30d")
    if total > LONGEST_TIME:
        raise InputError(f"{shown(value)} is past the limit of 30 years")
    return total


def rate(value: object) -> StatedRate:
    """Returns the events per second in a rate like "12/h" or "5 rpm". Only 0 needs no unit."""
    text = _RATE_ACRONYM.sub(r"/\g<unit>", _normalized(value))
    without_unit = _scaled_number(text)
    if without_unit == 0:
        return StatedRate(0.0, 1.0)
    if math.isfinite(without_unit):
        raise InputError(f"{shown(value)} needs a unit, like {text}/s, {text}/h or {text}/month")
    amount = _per_second(text)
    _check_amount(amount, value, "a rate, like 2/s, 12/h or 5000/month")
    return amount


def share(value: object) -> float:
    """Returns the share, from 0 to 1, in a value like "10%" or 0.1."""
    text = _normalized(value)
    amount = _plain_number(text.removesuffix("%").strip())
    if text.endswith("%"):
        amount /= 100
    _check_amount(amount, value, "a share, like 10% or 0.1")
    if amount > 1:
        raise InputError(f"{shown(value)} is more than 100%; write a share like 10% or 0.1")
    return amount


def moment(value: object) -> datetime:
    """Returns the instant that a date or a time stands for. Without a zone it is taken as UTC."""
    parsed = _iso_moment(value)
    if parsed is None or not _FIRST_YEAR <= parsed.year <= _LAST_YEAR:
        raise InputError(f"{shown(value)} is not a date like 2027-01-04 or 2027-01-04T09:00Z")
    if parsed.tzinfo is None:
        return parsed.replace(tzinfo=UTC)
    return parsed


def _iso_moment(value: object) -> datetime | None:
    """Returns the datetime in a date object or in text close to ISO 8601, or None."""
    if isinstance(value, date):
        value = value.isoformat()
    text = _normalized(value).upper().removesuffix(" UTC").replace("/", "-")
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        return None
    zone_hours = abs(parsed.utcoffset() or timedelta()) // timedelta(hours=1)
    if zone_hours > FURTHEST_ZONE_HOURS or _TOO_MANY_ZONE_MINUTES.search(text):
        return None
    return parsed


def word(value: object) -> object:
    """Returns the name of a choice in its standard spelling: "Round Robin" is "round_robin".

    A value that is not text is returned as it is, for the field's own check to refuse.
    """
    if not isinstance(value, str):
        return value
    return re.sub(r"[ -]", "_", _normalized(value))


def _positive(value: float) -> float:
    if value <= 0:
        raise InputError("must be more than 0")
    return value


def at_most(limit: float) -> AfterValidator:
    """Returns a validator that raises InputError if a field's value is past the limit."""

    def check(value: Any) -> Any:
        if value > limit:
            raise InputError(f"{value:,.0f} is past the limit of {limit:,.0f}")
        return value

    return AfterValidator(check)


def reads(parse: Any) -> PlainValidator:
    """Returns a validator that reads a field, given as text or as a number, with `parse`."""
    return PlainValidator(parse, json_schema_input_type=str | float)


POSITIVE = AfterValidator(_positive)
Number = Annotated[float, reads(number)]
Count = Annotated[int, reads(count)]
Tokens = Annotated[int, reads(tokens)]
Share = Annotated[float, reads(share)]
Seconds = Annotated[float, reads(seconds), PlainSerializer(lambda value: f"{value!r}s")]
Rate = Annotated[StatedRate, reads(rate), PlainSerializer(lambda value: value.written)]
Moment = Annotated[datetime, reads(moment), PlainSerializer(datetime.isoformat)]


def figure(value: float, digits: int = 3) -> str:
    """Returns the value to so many significant digits, without an exponent.

    Digits before the point are never rounded away: 12345.6 is "12,346".
    """
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def tokens_text(value: float) -> str:
    """Returns so many tokens, rounded, as a user would type them: 800, 12.5k, 160k, 1M."""
    for suffix, size in (("M", 1e6), ("k", 1e3)):
        if float(f"{value:.3g}") >= size:
            return f"{figure(value / size)}{suffix}"
    return figure(value)


def time_text(value: float) -> str:
    """Returns so many seconds, rounded, as a user would type them: 5m, 4m30s, 2.5h."""
    is_a_few_minutes = MINUTE < value < 10 * MINUTE
    if is_a_few_minutes and value % MINUTE >= 1 and value == round(value):
        return f"{value // MINUTE:.0f}m{value % MINUTE:.0f}s"
    for unit, size in [("d", DAY), ("h", HOUR), ("m", MINUTE)]:
        if value >= 2 * size or value == size:  # 90m reads better than 1.5h
            return f"{figure(value / size)}{unit}".replace(",", "")
    return f"{figure(value)}s"


def exact_time_text(value: float) -> str:
    """Returns so many seconds to the microsecond, like 11h59m.

    It is for a setting that has to stay just inside a lifetime, which rounding would undo.
    """
    hours, minutes = divmod(int(value // MINUTE), 60)
    rest = round(value % MINUTE, 6)
    parts = [(hours, "h"), (minutes, "m"), (rest, "s")]
    text = "".join(f"{amount:.9g}{unit}" for amount, unit in parts if amount)
    return text or "0s"


def rate_unit(period: float) -> str:
    """Returns what follows the slash in a rate over so many seconds, like "h" or "5m"."""
    return _RATE_UNITS.get(period) or exact_time_text(period)


def rate_text(value: float, period: float | None = None) -> str:
    """Returns a rate per second as so many in the period.

    The default is the shortest usual period that holds half an event or more.
    """
    if period is None:
        period = next((each for each in (1.0, HOUR, DAY) if value * each >= 0.5), MONTH)
    return f"{figure(value * period)}/{rate_unit(period)}"


def counted(amount: float, noun: str) -> str:
    """Returns the rounded amount with its noun, like "1 request" or "2,500 requests"."""
    text = figure(amount)
    if text == "1":
        return f"1 {noun}"
    return f"{text} {noun}{'es' if noun.endswith('s') else 's'}"
