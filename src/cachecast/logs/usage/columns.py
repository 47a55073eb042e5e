"""Finds, among a table's columns, those that hold each field of a row of usage."""

import re
from functools import cached_property

import numpy as np
import polars as pl

from cachecast.core.arrays import Bools, Floats, Ints, Keys
from cachecast.core.errors import InputError, unknown
from cachecast.io.rows import as_mask, stripped
from cachecast.io.tables import LINE, Table, plain_name
from cachecast.io.time_column import is_time_name
from cachecast.logs.options import ColumnNames
from cachecast.logs.rows import keys_of
from cachecast.logs.usage.fields import CHARGES, COUNTS
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.numbers import NO_NUMBER, Field, Numbers
from cachecast.logs.usage.strangers import kind_of, may_matter
from cachecast.providers import catalogue, names

_NO_VALUE = ["", "-", "--", "null", "none", "nan", "n/a", "na"]
_LIKE_A_TIME = re.compile(r"^\d+$|\d\D{1,2}\d")
_OF_THE_REPLY = re.compile("response|usage|output")
# If the user names a column for one of these keys, no other column is read for its roles.
_REPLACED_BY = {
    "input": ("input", "whole_input"),
    "read": ("read", "read_apart", "read_within"),
    "write": ("write", "write_apart", "write_within"),
}


def is_wanted(name: str, chosen: ColumnNames, layout: Layout) -> bool:
    """Returns whether a column of this plain name may hold anything of a row of usage."""
    if layout.role(name) or is_time_name(name) or is_time_name(name.removeprefix("request")):
        return True
    return may_matter(name) or name in _plain_names(chosen)


def _plain_names(chosen: ColumnNames) -> set[str]:
    return {plain_name(getattr(chosen, role)) for role in chosen.model_fields_set}


class UsageColumns:
    """The fields of a table's rows, from whichever of their spellings each row has."""

    def __init__(self, table: Table, chosen: ColumnNames, layout: Layout) -> None:
        self.table = table
        self.layout = layout
        self._chosen = chosen
        self._names: dict[str | None, list[str]] = {}
        """The columns that hold each role, the likeliest first."""
        self._texts: dict[str, pl.Series] = {}
        # The reply's columns come first, since what came back overrules what was asked for.
        for name in sorted(table.frame.columns, key=lambda name: not _OF_THE_REPLY.search(name)):
            if name != LINE and name not in _plain_names(chosen):
                self._names.setdefault(layout.role(name), []).append(name)
        for role, name in chosen.given().items():
            if plain_name(name) not in table.frame.columns:
                message = unknown("column", name, table.names)
                raise InputError(f"{table.file}: log.columns.{role}: {message}")
            for replaced in _REPLACED_BY.get(role, ()):
                self._names.pop(replaced, None)
            self._names[role] = [plain_name(name)]

    @cached_property
    def size(self) -> int:
        """Returns the number of rows."""
        return len(self.table.frame)

    @property
    def lines(self) -> Ints:
        """Returns the line of each row."""
        return self.table.frame[LINE].to_numpy().astype(np.int64)

    def filtered(self, keep: Bools) -> "UsageColumns":
        """Returns the columns of the rows for which `keep` is true."""
        return UsageColumns(self.table.filtered(keep), self._chosen, self.layout)

    def has(self, role: str) -> bool:
        """Returns whether any column holds this field."""
        return role in self._names

    def texts(self, role: str) -> list[pl.Series]:
        """Returns each column that holds this field as text, the likeliest first."""
        return [self._text_of(name) for name in self._names.get(role, [])]

    def _text_of(self, name: str) -> pl.Series:
        if name not in self._texts:
            self._texts[name] = _as_text(self.table.frame[name])
        return self._texts[name]

    def text(self, role: str) -> pl.Series:
        """Returns the field of each row as text, or null."""
        return self._first_of(self.texts(role))

    def matches(self, role: str, pattern: str) -> Bools:
        """Returns which rows have this field with a match for the pattern."""
        if not self.has(role):
            return np.zeros(self.size, np.bool_)
        return as_mask(self.text(role).str.contains(pattern))

    def is_true(self, role: str) -> Bools:
        """Returns which rows say yes in this field. None does if it holds a number like 2."""
        if self._holds_amounts(role):
            return np.zeros(self.size, np.bool_)
        return self.matches(role, r"(?i)^(true|t|yes|1|1\.0)$")

    def _holds_amounts(self, role: str) -> bool:
        return bool(self.matches(role, r"^([2-9]|\d\d|1[,.'\s]\d{3})").any())

    def _may_count_reads(self, role: str | None) -> bool:
        """Returns whether this is a `cache_hit` of numbers, in a table with no other reads."""
        if role != "cache_hit" or any(map(self.has, _REPLACED_BY["read"])):
            return False
        return self._holds_amounts(role)

    def has_time(self, row: int) -> bool:
        """Returns whether the row has something like a time, and not a label or nothing."""
        cells = self.table.frame.row(row, named=True)
        return any(is_time_name(name) and _LIKE_A_TIME.search(str(cells[name])) for name in cells)

    def model(self) -> pl.Series:
        """Returns each row's model. A name with a platform wins, since a reply leaves that out."""
        columns = self.texts("model")
        if len(columns) > 1:
            columns = [*map(_with_platform, columns), *columns]
        return self._first_of([*self.texts("served_model"), *columns])

    @cached_property
    def model_keys(self) -> Keys:
        """Returns a key for each row's model."""
        return keys_of(self.model())

    def numbers(self) -> Numbers:
        """Returns the counts and the charges, and the unknown columns that look like either."""
        written = {plain_name(name): name for name in self.table.names}
        fields = []
        for named_role, columns in self._names.items():
            known_role = None if self._may_count_reads(named_role) else named_role
            for column in columns:
                name = written.get(column, column)
                role = known_role or kind_of(name)
                if role in CHARGES or role == "charge":
                    fields.append(Field(name, role, _dollars(self.table.frame[column])))
                elif role is not None and (role in COUNTS or known_role is None):
                    fields.append(Field(name, role, _counts(self.table.frame[column])))
        return Numbers(self.size, fields)

    def _first_of(self, columns: list[pl.Series]) -> pl.Series:
        """Returns, for each row, the first value among these columns that is not null."""
        if not columns:
            return pl.Series(dtype=pl.String).clear(self.size)
        first, *others = columns
        for other in others:
            first = first.zip_with(first.is_not_null(), other)
        return first


def _as_text(column: pl.Series) -> pl.Series:
    """Returns the cells as stripped text, with null for an empty one."""
    if column.dtype.is_nested():
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(cells, dtype=pl.String)
    return stripped(column.cast(pl.String))


def _counts(column: pl.Series) -> Floats:
    """Returns the number in each cell, however its thousands are grouped.

    A cell like "n/a" becomes NaN, and any other that is not a number NO_NUMBER.
    """
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    if column.dtype == pl.String:
        integers = column.cast(pl.Int64, strict=False)
        if integers.null_count() == column.null_count():  # every cell is a plain integer
            return integers.cast(pl.Float64).to_numpy()
    text = _as_text(column).str.to_lowercase().replace(_NO_VALUE, [None] * len(_NO_VALUE))
    trimmed = text.str.replace(r"[.,]0{1,2}$", "")  # "12.0" and "12,00" are 12
    # A count has no fraction, so a point or comma before three digits groups thousands.
    is_grouped = trimmed.str.contains(r"^\d{1,3}([,.'\s]\d{3})+$").fill_null(False)
    only_digits = trimmed.str.replace_all(r"\D", "")
    ungrouped = only_digits.zip_with(is_grouped, trimmed)  # the other cells stay as they are
    numbers = ungrouped.cast(pl.Float64, strict=False).fill_null(NO_NUMBER)
    return numbers.set(text.is_null(), None).to_numpy()


def _dollars(column: pl.Series) -> Floats:
    """Returns the amount in each cell, or NaN for one that has a word like "Included"."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    text = _as_text(column).str.replace_all(r"(?i)[$\s]|usd", "")
    # Spreadsheets have several ways to write a minus.
    text = text.str.replace(r"^(?:\u2212(.*)|\((.*)\)|(.*\d)-)$", "-${1}${2}${3}")
    if _has_decimal_commas(text):
        ungrouped = text.str.replace_all(r"\.(\d{3})", "${1}").str.replace(",", ".")
        plain = ungrouped.zip_with(text.str.contains(",").fill_null(False), text)
    else:
        plain = text.str.replace_all(",", "")
    return plain.cast(pl.Float64, strict=False).to_numpy()


def _has_decimal_commas(amounts: pl.Series) -> bool:
    """Returns whether any amount has a comma that cannot be one between thousands."""
    is_grouped = amounts.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
    return bool((amounts.str.contains(r"\d,\d") & ~is_grouped).any())


def _with_platform(models: pl.Series) -> pl.Series:
    """Returns the names that are of a listed model on a platform, and null for the others."""
    distinct = models.drop_nulls().unique()
    kept = [n for n in distinct if names.spelling(n).platform and catalogue.is_listed(n)]
    return models.set(~models.is_in(kept).fill_null(False), None)
