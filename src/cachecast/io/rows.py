"""Tests on the cells of a table, and how an error points at the row that is at fault."""

import re
from collections.abc import Callable

import polars as pl

from cachecast.core.arrays import Bools, first_true
from cachecast.core.errors import InputError, shown
from cachecast.core.secrets import is_like_a_secret

LINE = "#line"
"""The name of the column that holds each row's line in its file."""

Fault = Callable[[int, str], InputError]
"""Makes the error for a row, from the row's index and a message."""

_LONGEST_QUOTED_CELL = 40
# Most cells need no stripping, so only so many are copied to see whether they do.
_CELLS_AT_A_TIME = 100_000


def refuse_rows(column: pl.Series, wrong: pl.Series | Bools, message: str, fault: Fault) -> None:
    """Raises the fault of the first row that is `wrong`, if any is.

    The row's value in `column` takes the place of {} in the message.
    """
    row = first_true(as_mask(wrong) if isinstance(wrong, pl.Series) else wrong)
    if row is not None:
        raise fault(row, message.format(_quoted(column[row])))


def as_mask(answers: pl.Series) -> Bools:
    """Returns which of a test's answers are yes. That for a null is no."""
    if answers.has_nulls():
        answers = answers & answers.is_not_null()  # `fill_null` would start a query
    return answers.to_numpy()


def stripped(text: pl.Series, padding: str | None = None) -> pl.Series:
    """Returns the cells without the padding or the white space around them. Empty ones are null."""
    result = _stripped(text.slice(0, _CELLS_AT_A_TIME), padding)
    for start in range(_CELLS_AT_A_TIME, len(text), _CELLS_AT_A_TIME):
        result.append(_stripped(text.slice(start, _CELLS_AT_A_TIME), padding))
    return result


def _stripped(text: pl.Series, padding: str | None) -> pl.Series:
    bare = text.str.strip_chars(padding)
    if (is_empty := bare == "").any():
        return bare.set(is_empty, None)
    return text if bare.equals(text) else bare


def _quoted(cell: object) -> str:
    """Returns the cell as an error shows it, or "this" if it is long or has no digit.

    Such a cell may be a stray piece of a prompt, which is never shown. Nor is a key.
    """
    text = str(cell)
    if len(text) > _LONGEST_QUOTED_CELL or not re.search(r"\d", text) or is_like_a_secret(text):
        return "this"
    return shown(cell)
