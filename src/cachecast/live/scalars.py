"""Makes up the strings and numbers that a JSON Schema asks for.

`nth` counts the items of an array, so that they differ from one another.
"""

import math
from fractions import Fraction

from cachecast.live.backend import Json
from cachecast.live.patterns import text_matching

_LONGEST_STRING = 100_000
_STEPS_IN_A_NARROW_RANGE = 16
_FORMATS = {
    "date": "{year}-01-01",
    "date-time": "{year}-01-01T12:00:00Z",
    "time": "12:{small:02}:00Z",
    "duration": "P{small}D",
    "email": "user{digits}@example.com",
    "idn-email": "user{digits}@example.com",
    "hostname": "host{digits}.example.com",
    "idn-hostname": "host{digits}.example.com",
    "ipv4": "192.0.2.{small}",
    "ipv6": "2001:db8::{small}",
    "ipvanyaddress": "192.0.2.{small}",
    "uri": "https://example.com/{digits}",
    "uri-reference": "https://example.com/{digits}",
    "iri": "https://example.com/{digits}",
    "url": "https://example.com/{digits}",
    "uuid": "00000000-0000-4000-8000-{twelve_digits}",
    "uuid4": "00000000-0000-4000-8000-{twelve_digits}",
    "json-pointer": "/{digits}",
}
"""Hosts and addresses are those reserved for examples, as the program may try to reach them."""


class NoValueError(Exception):
    """No value of a reasonable size was found that fits the schema."""


def string_for(schema: Json, stamp: str, nth: int) -> str:
    """Returns a string that fits, with the stamp's digits in it where there is room."""
    digits = str(int(stamp) + nth).zfill(len(stamp))
    longest = min(int(schema.get("maxLength", _LONGEST_STRING)), _LONGEST_STRING)
    lengths = range(int(schema.get("minLength", 0)), longest + 1)
    if not lengths:
        raise NoValueError
    if template := _FORMATS.get(schema.get("format", "")):
        small = nth % 59 + 1
        text = template.format(
            digits=digits, twelve_digits=digits[-12:].zfill(12), year=2025 + nth, small=small
        )
    else:
        text = f"text {digits}"
    if len(text) > longest:
        text = digits[max(len(digits) - longest, 0) :]
    text = text.ljust(lengths.start, "x")
    if "pattern" not in schema:
        return text
    matching = text_matching(schema["pattern"], text, digits, lengths)
    if matching is None:
        return text
    return matching


def number_for(schema: Json, nth: int, *, whole: bool) -> int | float:
    """Returns a number that fits, as near to 1 as the bounds allow."""
    lows = _bounds(schema, "minimum", "exclusiveMinimum")
    highs = _bounds(schema, "maximum", "exclusiveMaximum")
    for step in _steps(schema, lows, highs, whole):
        first = max((_first_multiple(low, step, lows[low]) for low in lows), default=None)
        last = min((-_first_multiple(-high, step, highs[high]) for high in highs), default=None)
        multiple = _nth_between(first, last, math.ceil(1 / step), nth)
        if multiple is None:
            continue
        if whole:
            return int(multiple * step)
        return float(multiple * step)
    raise NoValueError


def _bounds(schema: Json, inclusive: str, exclusive: str) -> dict[Fraction, bool]:
    """Returns the bounds on one side, each with whether it is itself ruled out."""
    bounds = {}
    strict = schema.get(exclusive)
    if inclusive in schema:
        # In draft 4 and OpenAPI 3.0, the exclusive keyword is a flag on the inclusive one.
        bounds[_exact(schema[inclusive])] = strict is True
    if strict is not None and not isinstance(strict, bool):
        bounds[_exact(strict)] = True
    return bounds


def _steps(
    schema: Json, lows: dict[Fraction, bool], highs: dict[Fraction, bool], whole: bool
) -> list[Fraction]:
    """Returns the numbers whose multiples are to be tried, in that order."""
    step = abs(_exact(schema.get("multipleOf") or 1))
    if whole:
        return [Fraction(step.numerator)]
    if "multipleOf" in schema or not (lows and highs):
        return [step]
    width = min(highs) - max(lows)
    if width > 0:
        return [step, width / _STEPS_IN_A_NARROW_RANGE]
    return [abs(min(highs)) or step]


def _first_multiple(low: Fraction, step: Fraction, is_ruled_out: bool) -> int:
    if is_ruled_out:
        return math.floor(low / step) + 1
    return math.ceil(low / step)


def _nth_between(first: int | None, last: int | None, usual: int, nth: int) -> int | None:
    """Returns an integer in the range, counting on from the usual one, or None if it is empty."""
    start = usual
    if first is not None:
        start = max(start, first)
    if last is None:
        return start + nth
    start = min(start, last)
    if first is None:
        return start - nth
    if first > last:
        return None
    return first + (start - first + nth) % (last - first + 1)


def _exact(number: object) -> Fraction:
    # By way of its text, 0.1 is a tenth and not the nearest float.
    return Fraction(str(number))
