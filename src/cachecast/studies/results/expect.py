"""`expect`: conditions on the baseline's results, for CI."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from cachecast.core import quantities
from cachecast.core.errors import InputError, shown, unknown
from cachecast.studies.results.findings import Row

_TESTS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_NOT_NUMBERS = ("variant", "model", "misses")


class Condition(NamedTuple):
    column: str
    text: str
    sign: str
    bound: float

    def checked(self, row: Row) -> Row:
        value = row[self.column]
        if value is not None and abs(value - self.bound) <= 1e-9 * abs(self.bound):
            value = self.bound
        met = value is not None and _TESTS[self.sign](value, self.bound)
        return {"column": self.column, "expected": self.text, "value": value, "met": met}


def _bound(column: str, text: str) -> float:
    sign, size = (-1, text[1:]) if text.startswith("-") else (1, text)
    if "hit_rate" in column:
        return sign * quantities.share(size)
    if column.startswith("saving"):
        return sign * (quantities.share(size) if sign > 0 or "%" not in size else _percent(size))
    if size[-1:].isalpha() and (column == "elapsed" or column.startswith("first_token")):
        return sign * quantities.seconds(size)
    return sign * quantities.number(size)


def _percent(text: str) -> float:
    return quantities.number(text.replace("%", "")) / 100


def conditions(expect: Mapping[str, list[str]], columns: Iterable[str]) -> list[Condition]:
    valid, found = [column for column in columns if column not in _NOT_NUMBERS], []
    for column, texts in expect.items():
        try:
            if column not in valid:
                raise InputError(unknown("column", column, valid))
            for text in texts:
                plain = text.replace("≤", "<=").replace("≥", ">=").strip()
                if not (match := re.fullmatch(rf"({'|'.join(_TESTS)})\s*(.+)", plain)):
                    raise InputError(
                        f'{shown(text)} needs a comparison, like "<= 0.60" or ">= 40%"'
                    )
                found.append(Condition(column, plain, match[1], _bound(column, match[2])))
        except InputError as error:
            raise error.under("expect", column) from None
    return found
