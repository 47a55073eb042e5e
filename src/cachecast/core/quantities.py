"""Tokens, counts, times, rates, shares and dates: read as people type them, and written back."""

import math
import re
from datetime import UTC, date, datetime
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, PlainSerializer, PlainValidator

from cachecast.core.errors import InputError, shown

MINUTE, HOUR, DAY, WEEK, MONTH, YEAR = 60.0, 3600.0, 86400.0, 604800.0, 2592000.0, 31536000.0
# Below 30 years a float clock resolves a microsecond.
LONGEST_TIME = 30 * YEAR
MOST_TOKENS = 100_000_000

_UNITS = {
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
_SCALES = {"": 1.0, "k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "billion": 1e9}
_ACRONYMS = {"rps": "s", "qps": "s", "rpm": "m", "qpm": "m", "rph": "h", "rpd": "d"}
_NUMBER = r"[-+]?(?:\d+(?:[,_' ]\d+)*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_AMOUNT = re.compile(rf"({_NUMBER}) ?([a-z]*)")
_RATE = re.compile(r"(.+?) ?(?:requests?|reqs?|calls?)? ?(?:/|\bper\b|\ban?\b|\bevery\b) ?(.+)")


def _text(value: object) -> str:
    """Lower case with single spaces. Empty for what cannot be a quantity."""
    if isinstance(value, int) and value.bit_length() > 128:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float | np.number):
        return ""
    text = " ".join(str(value).lower().split())
    return text if len(text) <= 80 else ""


def _digits(text: str) -> float:
    """Marks between groups of three digits are dropped; any other comma is a decimal comma."""
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(?:[,' ]\d{3})+(?:\.\d*)?", text):
        text = re.sub(r"[,' ]", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _amount(text: str) -> float:
    """A number with an optional k or M; NaN if the text is none."""
    match = _AMOUNT.fullmatch(text)
    return _digits(match[1]) * _SCALES.get(match[2], math.nan) if match else math.nan


def _checked(amount: float, value: object, wanted: str) -> float:
    if not math.isfinite(amount):
        raise InputError(f"{shown(value)} is not {wanted}")
    if amount < 0:
        raise InputError(f"{shown(value)} is negative; give {wanted}")
    return amount


def _refuse_dotted_thousands(text: str, pattern: str) -> None:
    if re.fullmatch(pattern, text):
        raise InputError(
            f"{text} is ambiguous: the point may mark thousands. "
            f"Write {text.replace('.', '')} or {float(text):g}"
        )


def number(value: object) -> float:
    return _checked(_amount(_text(value).removeprefix("$")), value, "a number, like 2.5")


def count(value: object, wanted: str = "a whole number, like 200 or 20k") -> int:
    text = re.sub(r" ?(tokens?|requests?)$", "", _text(value))
    _refuse_dotted_thousands(text, r"[1-9]\d{0,2}\.\d{3}")
    amount = _checked(_amount(text), value, wanted)
    if abs(amount - round(amount)) > 1e-6 or amount > 1e15:
        raise InputError(f"{shown(value)} is not {wanted}")
    return round(amount)


def tokens(value: object) -> int:
    amount = count(value, "a number of tokens, like 20000 or 20k")
    if amount > MOST_TOKENS:
        raise InputError(f"{shown(value)} is past the limit of {MOST_TOKENS:,} tokens")
    return amount


def seconds(value: object) -> float:
    text = _text(value)
    bare = _digits(text)
    if bare == 0:
        return 0.0
    if math.isfinite(bare):
        raise InputError(f"{shown(value)} needs a unit, like {text}s, {text}m or {text}h")
    parts = _AMOUNT.findall(text) if text and not _AMOUNT.sub("", text).strip() else [("", "")]
    total = sum(_digits(amount) * _UNITS.get(unit, math.nan) for amount, unit in parts)
    if _checked(total, value, "a time, like 500ms, 4m30s, 1h or 30d") > LONGEST_TIME:
        raise InputError(f"{shown(value)} is past the limit of 30 years")
    return total


def rate(value: object) -> float:
    """Events per second."""
    text = re.sub(r" ?([rq]p[smhd])$", lambda m: f"/{_ACRONYMS.get(m[1])}", _text(value))
    bare = _amount(text)
    if bare == 0:
        return 0.0
    if math.isfinite(bare):
        raise InputError(f"{shown(value)} needs a unit, like {text}/s, {text}/h or {text}/month")
    amount = math.nan
    if match := _RATE.fullmatch(text):
        _refuse_dotted_thousands(match[1], r"[1-9]\d{0,2}\.\d\d0")
        period = _UNITS.get(match[2]) or (seconds(match[2]) if match[2][0].isdigit() else 0)
        amount = _amount(match[1]) / period if period else math.nan
    return _checked(amount, value, "a rate, like 2/s, 12/h or 5000/month")


def share(value: object) -> float:
    text = _text(value)
    amount = _digits(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)
    if _checked(amount, value, "a share, like 10% or 0.1") > 1:
        raise InputError(f"{shown(value)} is more than 100%; write a share like 10% or 0.1")
    return amount


def moment(value: object) -> datetime:
    """A date or a time. Without a zone it is taken as UTC."""
    text = value.isoformat() if isinstance(value, date) else _text(value).upper()
    try:
        parsed = datetime.fromisoformat(text.removesuffix(" UTC").replace("/", "-"))
    except ValueError:
        parsed = datetime.min
    if not 1970 <= parsed.year <= 2200:
        raise InputError(f"{shown(value)} is not a date like 2027-01-04 or 2027-01-04T09:00Z")
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def word(value: object) -> object:
    """A choice from a list, whatever its letter case or separators."""
    return re.sub(r"[ -]", "_", _text(value)) if isinstance(value, str) else value


def _positive(value: float) -> float:
    if value <= 0:
        raise InputError("must be more than 0")
    return value


def at_most(limit: float) -> AfterValidator:
    def check(value: Any) -> Any:
        if value > limit:
            raise InputError(f"{value:,.0f} is past the limit of {limit:,.0f}")
        return value

    return AfterValidator(check)


def reads(parse: Any) -> PlainValidator:
    return PlainValidator(parse, json_schema_input_type=str | float)


POSITIVE = AfterValidator(_positive)
Number = Annotated[float, reads(number)]
Count = Annotated[int, reads(count)]
Tokens = Annotated[int, reads(tokens)]
Share = Annotated[float, reads(share)]
Seconds = Annotated[float, reads(seconds), PlainSerializer(lambda value: f"{value!r}s")]
Rate = Annotated[float, reads(rate), PlainSerializer(lambda value: f"{value!r}/s")]
Moment = Annotated[datetime, reads(moment), PlainSerializer(datetime.isoformat)]


def figure(value: float, digits: int = 3) -> str:
    """Rounded to significant digits, but never in the units, and never with an exponent."""
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def time_text(value: float) -> str:
    """As it would be typed: 5m, 4m30s, 1.5h."""
    if MINUTE < value < 10 * MINUTE and value % MINUTE >= 1 and value == round(value):
        return f"{value // MINUTE:.0f}m{value % MINUTE:.0f}s"
    for unit, size in [("d", DAY), ("h", HOUR), ("m", MINUTE)]:
        if value >= 2 * size or value == size:
            return f"{figure(value / size)}{unit}".replace(",", "")
    return f"{figure(value)}s"


def exact_time_text(value: float) -> str:
    """Unrounded, for a setting that has to stay just inside a lifetime: 11h59m."""
    (hours, minutes), rest = divmod(int(value // MINUTE), 60), round(value % MINUTE, 6)
    return (
        "".join(f"{n:.9g}{unit}" for n, unit in [(hours, "h"), (minutes, "m"), (rest, "s")] if n)
        or "0s"
    )


def rate_text(value: float) -> str:
    """In the unit that gives a handy number."""
    for unit, size in [("s", 1.0), ("h", HOUR), ("d", DAY)]:
        if value * size >= 0.5:
            return f"{figure(value * size)}/{unit}"
    return f"{figure(value * MONTH)}/month"


def counted(amount: float, noun: str) -> str:
    return f"{figure(amount)} {noun}{'' if figure(amount) == '1' else 's'}"
