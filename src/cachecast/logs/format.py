"""What each log format declares."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from cachecast.core.errors import InputError
from cachecast.io.inputs import InputFile
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log

Json = dict[str, Any]
Read = Callable[[list[InputFile], Reading], Iterable[Log]]


@dataclass(frozen=True)
class Format:
    """How to tell a format, and how to read it."""

    name: str
    """As users name it."""
    recognises: Callable[[Json], bool]
    """Says whether a file with this row is of the format, by what no other format has."""
    read: Read
    """Returns the log of each of its files, and counts the rows that it leaves out as skipped."""
    is_table: bool = False
    """It may come as CSV or Parquet, and is then asked about a row of its columns' names."""


def one_by_one(read: Callable[[InputFile, Reading], Log]) -> Read:
    """Returns the reader of a format in which what one file counts does not depend on others."""

    def read_one(file: InputFile, reading: Reading) -> Log:
        try:
            return read(file, reading)
        except RecursionError:
            raise InputError(f"{file}: is nested too deeply") from None

    return lambda files, reading: (read_one(file, reading) for file in files)
