"""`expect`: conditions on the baseline's results, for CI."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from cachecast.core import quantities
from cachecast.core.errors import InputError, shown, unknown
from cachecast.studies.results.findings import Row

# The longer signs come first, so that "<=" is not read as "<".
_TESTS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_COMPARISON = re.compile(rf"(?P<sign>{'|'.join(_TESTS)})\s*(?P<bound>.+)")
_NOT_NUMBERS = ("variant", "model", "misses")
_OF_SUMS = ("cost", "saving", "per_minute")
_NOT_IN_THE_COST = ("unpriced_requests", "refused_requests")
# A value within this share of its bound differs from it only by rounding.
_ROUNDING = 1e-9


class Condition(NamedTuple):
    """A comparison of one column of the results with a bound."""

    column: str
    text: str
    """The comparison as the user wrote it, like ">= 40%"."""
    sign: str
    bound: float

    def checked(self, row: Row) -> Row:
        """Returns the condition, the row's value and whether it is met. An empty value fails."""
        value = row[self.column]
        met = False
        if value is not None:
            if abs(value - self.bound) <= _ROUNDING * abs(self.bound):
                value = self.bound
            met = _TESTS[self.sign](value, self.bound)
        return {"column": self.column, "expected": self.text, "value": value, "met": met}


def checked(expected: list[Condition], row: Row) -> list[Row]:
    """Returns the outcome of each condition. One on a sum fails if requests are left out."""
    columns = [condition.column for condition in expected]
    tests_a_sum = any(word in column for column in columns for word in _OF_SUMS)
    for lacking in _NOT_IN_THE_COST:
        if tests_a_sum and row.get(lacking) and lacking not in columns:
            expected = [*expected, _condition(lacking, "= 0")]
    return [condition.checked(row) for condition in expected]


def conditions(expect: Mapping[str, list[str]], columns: Iterable[str]) -> list[Condition]:
    """Returns the conditions that `expect` states on these columns.

    Raises InputError if it names no column of numbers, or if a comparison cannot be read.
    """
    valid = [column for column in columns if column not in _NOT_NUMBERS]
    found = []
    for column, texts in expect.items():
        if column not in valid:
            raise InputError(unknown("column", column, valid), "expect", column)
        try:
            found += [_condition(column, text) for text in texts]
        except InputError as error:
            raise error.under("expect", column) from None
    return found


def _condition(column: str, text: str) -> Condition:
    comparison = text.replace("≤", "<=").replace("≥", ">=").strip()
    match = _COMPARISON.fullmatch(comparison)
    if match is None:
        raise InputError(f'{shown(text)} needs a comparison, like "<= 0.60" or ">= 40%"')
    return Condition(
        column=column, text=comparison, sign=match["sign"], bound=_bound(column, match["bound"])
    )


def _bound(column: str, text: str) -> float:
    """Returns the bound that the text states, which may be negative."""
    sign = -1 if text.startswith("-") else 1
    size = text.removeprefix("-")
    # A loss or a change can be more than 100%, which a share cannot.
    is_unbounded = column.endswith("_change") or (column.startswith("saving") and sign < 0)
    if is_unbounded and "%" in size:
        return sign * quantities.number(size.removeprefix("+").replace("%", "")) / 100
    return sign * _quantity(column, size)


def _quantity(column: str, text: str) -> float:
    """Returns the text read as what the column holds: a share, a time or a plain number."""
    if "hit_rate" in column or column.startswith("saving"):
        return quantities.share(text)
    holds_time = column in ("elapsed", "queue_wait") or column.startswith("first_token")
    has_unit = text[-1:].isalpha()
    if holds_time and has_unit:
        return quantities.seconds(text)
    return quantities.number(text)
