"""Finds, among a table's columns, those that hold each field of a row of usage."""

import re

import numpy as np
import polars as pl

from cachecast.core.arrays import Bools, Ints
from cachecast.core.errors import InputError, unknown
from cachecast.core.quantities import MOST_TOKENS
from cachecast.io.tables import LINE, Table, plain_name
from cachecast.io.time_column import is_time_name
from cachecast.logs.options import ColumnNames
from cachecast.logs.usage.fields import COUNTS, role_of
from cachecast.logs.usage.normalise import ABSENT, ReportedUsage
from cachecast.providers import catalogue, names

_NO_VALUE = ["", "-", "null", "none", "nan", "n/a", "na"]
_OF_THE_REPLY = re.compile("response|usage|output")
# If the user names a column for one of these keys, no other column is read for its roles.
_REPLACED_BY = {
    "input": ("input", "whole_input"),
    "read": ("read", "read_apart", "read_within"),
    "write": ("write", "write_apart", "write_within", "write_details"),
}


def is_wanted(name: str, chosen: ColumnNames) -> bool:
    """Returns whether a column of this plain name holds anything of a row of usage."""
    if role_of(name) or is_time_name(name) or is_time_name(name.removeprefix("request")):
        return True
    return name in map(plain_name, chosen.given().values())


class UsageColumns:
    """The fields of a table's rows, from whichever of their spellings each row has."""

    def __init__(self, table: Table, chosen: ColumnNames) -> None:
        self.table = table
        self._names: dict[str | None, list[str]] = {}
        """The columns that hold each role, the likeliest first."""
        # The reply's columns come first, since what came back overrules what was asked for.
        for name in sorted(table.frame.columns, key=lambda name: not _OF_THE_REPLY.search(name)):
            if name not in map(plain_name, chosen.given().values()):
                self._names.setdefault(role_of(name), []).append(name)
        for role, name in chosen.given().items():
            if plain_name(name) not in table.frame.columns:
                message = unknown("column", name, table.names)
                raise InputError(f"{table.path}: log.columns.{role}: {message}")
            for replaced in _REPLACED_BY.get(role, ()):
                self._names.pop(replaced, None)
            self._names[role] = [plain_name(name)]

    @property
    def size(self) -> int:
        """Returns the number of rows."""
        return len(self.table.frame)

    @property
    def lines(self) -> Ints:
        """Returns the line of each row."""
        return self.table.frame[LINE].to_numpy().astype(np.int64)

    def has(self, role: str) -> bool:
        """Returns whether any column holds this field."""
        return role in self._names

    def texts(self, role: str) -> list[pl.Series]:
        """Returns each column that holds this field as text, the likeliest first."""
        return [_as_text(self.table.frame[name]) for name in self._names.get(role, [])]

    def text(self, role: str) -> pl.Series:
        """Returns the field of each row as text, or null."""
        return self._first_of(self.texts(role))

    def matches(self, role: str, pattern: str) -> Bools:
        """Returns which rows have this field with a match for the pattern."""
        if not self.has(role):
            return np.zeros(self.size, np.bool_)
        return self.text(role).str.contains(pattern).fill_null(False).to_numpy()

    def model(self) -> pl.Series:
        """Returns each row's model. A name with a platform wins, since a reply leaves that out."""
        columns = self.texts("model")
        if len(columns) > 1:
            columns = [*map(_with_platform, columns), *columns]
        return self._first_of(columns)

    def reported_usage(self) -> ReportedUsage:
        """Returns the token counts, or raises InputError for a cell that is not a count."""
        counts = {}
        for role in COUNTS.keys() & self._names.keys():
            # A log may give a figure in several places, and a stream gives it as it grows.
            counts[role] = np.max([self._counts(name) for name in self._names[role]], axis=0)
        if self.has("write_details"):
            listed = _long_writes_in(self.text("write_details"))
            counts["long_write"] = np.maximum(counts.get("long_write", ABSENT), listed)
        return ReportedUsage.of(self.size, **counts)

    def _first_of(self, columns: list[pl.Series]) -> pl.Series:
        """Returns, for each row, the first value among these columns that is not null."""
        if not columns:
            return pl.Series(dtype=pl.String).clear(self.size)
        first, *others = columns
        for other in others:
            first = first.zip_with(first.is_not_null(), other)
        return first

    def _counts(self, name: str) -> Ints:
        """Returns a column's counts, ABSENT where it has none. Raises InputError for a bad cell."""
        column = self.table.frame[name]
        if not column.dtype.is_numeric():
            column = _as_numbers(_as_text(column))
        values = column.cast(pl.Float64).to_numpy()
        is_absent = np.isnan(values)
        is_count = (values >= 0) & (values <= MOST_TOKENS) & (np.floor(values) == values)
        if not (is_absent | is_count).all():
            written = next(each for each in self.table.names if plain_name(each) == name)
            raise self.table.fault(
                int((is_absent | is_count).argmin()),
                f"{written} is not a whole number from 0 to {MOST_TOKENS:,}",
            )
        return np.where(is_absent, ABSENT, values).astype(np.int64)


def _as_text(column: pl.Series) -> pl.Series:
    """Returns the cells as stripped text, with null for an empty one."""
    if column.dtype.is_nested():
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(cells, dtype=pl.String)
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def _as_numbers(text: pl.Series) -> pl.Series:
    """Returns the number in each cell, however its thousands are grouped.

    A cell like "n/a" becomes null. Any other that is not a number becomes -1, which the caller
    refuses as it does any negative count.
    """
    integers = text.cast(pl.Int64, strict=False)
    if integers.null_count() == text.null_count():  # every cell is a plain integer
        return integers
    text = text.str.to_lowercase().replace(_NO_VALUE, [None] * len(_NO_VALUE))
    trimmed = text.str.replace(r"[.,]0{1,2}$", "")  # "12.0" and "12,00" are 12
    # A count has no fraction, so a point or comma before three digits groups thousands.
    is_grouped = trimmed.str.contains(r"^\d{1,3}([,.'\s]\d{3})+$").fill_null(False)
    only_digits = trimmed.str.replace_all(r"\D", "")
    ungrouped = only_digits.zip_with(is_grouped, trimmed)  # the other cells stay as they are
    numbers = ungrouped.cast(pl.Float64, strict=False).fill_null(-1)
    return numbers.set(text.is_null(), None)


def _long_writes_in(details: pl.Series) -> Ints:
    """Returns the tokens written for 1h in each of Bedrock's `cacheDetails`, or ABSENT.

    Bedrock lists an object for each lifetime, with its keys in any order.
    """
    entry = details.str.extract(r"(\{[^{}]*\b1h\b[^{}]*\})")
    tokens = entry.str.extract(r"(?i)input_?tokens\W+(\d+)").cast(pl.Int64, strict=False)
    return tokens.fill_null(ABSENT).to_numpy()


def _with_platform(models: pl.Series) -> pl.Series:
    """Returns the names that are of a listed model on a platform, and null for the others."""
    distinct = models.drop_nulls().unique()
    kept = [n for n in distinct if names.spelling(n).platform and catalogue.is_listed(n)]
    return models.set(~models.is_in(kept).fill_null(False), None)
