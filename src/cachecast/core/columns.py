"""Many records of one declared type, held as a numpy array for each field."""

from collections.abc import Sequence
from typing import Any, Self, dataclass_transform

import numpy as np

from cachecast.core.arrays import Array, Floats, time_order, zeros


class _Zeros:
    """Stands in for a column until it is assigned, and so costs nothing to sort or copy."""

    def __init__(self, dtype: type) -> None:
        self._dtype = dtype

    def __get__(self, columns: "Columns", _: type) -> Array:
        return zeros(columns.size, self._dtype)


def zero(dtype: type = np.int64) -> Any:
    """Declares a column that is 0 by default. Assign a new array to it; never write into it."""
    return _Zeros(dtype)


@dataclass_transform(kw_only_default=True)
class Columns:
    """A table whose subclasses declare their columns as a dataclass declares its fields."""

    def __init__(self, **columns: Array) -> None:
        self.__dict__ = columns

    @property
    def size(self) -> int:
        """Returns the number of rows."""
        return len(next(iter(self.__dict__.values())))

    def has(self, column: str) -> bool:
        """Returns whether a column was assigned. If not, it is all zeros."""
        return column in self.__dict__

    def copy(self) -> Self:
        """Returns a table that shares these arrays, but whose columns can be replaced."""
        return type(self)(**self.__dict__)

    def take(self, rows: Array | slice) -> Self:
        """Returns the rows that a slice, an array of row numbers or a mask selects."""
        columns = self.__dict__.items()
        if isinstance(rows, slice):
            return type(self)(**{name: column[rows] for name, column in columns})
        if rows.dtype == np.bool_:
            rows = np.flatnonzero(rows)
        return type(self)(**{name: column.take(rows, axis=0) for name, column in columns})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Returns the rows of all the parts, end to end. A single part is not copied."""
        if len(parts) == 1:
            return parts[0]
        columns = {}
        assigned_in_any_part = set().union(*map(vars, parts))
        for name in assigned_in_any_part:
            columns[name] = np.concatenate([getattr(part, name) for part in parts])
        return cls(**columns)


class TimedColumns(Columns):
    """A table of events."""

    time: Floats

    def in_time_order(self) -> Self:
        """Returns the rows by time. Rows at one instant keep their order."""
        order = time_order(self.time)
        if order is None:
            return self
        return self.take(order)
