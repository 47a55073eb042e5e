"""A row of usage per request, in CSV, JSON Lines or Parquet, under any provider's field names."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cachecast.core import wording
from cachecast.core.arrays import zeros
from cachecast.core.errors import InputError
from cachecast.io.nested import DamagedCellError, Fields
from cachecast.io.tables import column_names, plain_name, read_table
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log
from cachecast.logs.usage.columns import UsageColumns, is_wanted
from cachecast.logs.usage.fields import is_packed, role_of
from cachecast.logs.usage.table import requests_in, times_in


def recognises(row: dict[str, Any]) -> bool:
    """Returns whether the row has a field for input tokens."""
    fields = Fields(_is_input, is_packed)
    try:
        fields.of(row)
    except DamagedCellError:
        return True  # reading it names the line
    return any(use.column for use in fields.names.values())


def check_header(path: Path, reading: Reading) -> None:
    """Raises InputError if a CSV or Parquet file is a table of something else than usage."""
    chosen = reading.options.columns
    names = map(plain_name, column_names(path, partial(is_wanted, chosen=chosen)))
    if not (chosen.input or any(map(_is_input, names))):
        raise _no_input(path)


def read(path: Path, reading: Reading) -> Log:
    """Returns the table's requests."""
    chosen = reading.options.columns
    table = read_table(path, partial(is_wanted, chosen=chosen), reading.skipped.add, is_packed)
    columns = UsageColumns(table, chosen)
    if not columns.size:
        raise InputError(f"{path}: holds no requests")
    if not (columns.has("input") or columns.has("whole_input")):
        raise _no_input(path)
    found = requests_in(columns, zeros(columns.size, np.bool_), reading)
    if not found.requests.size:
        return Log(path, found.requests)  # other files may hold requests
    times = times_in(found.columns.table, reading)
    found.requests.micros = times.micros
    return Log(path, found.requests, has_dates=times.dated, notes=tuple(found.notes))


def _is_input(name: str) -> bool:
    return role_of(name) in ("input", "whole_input")


def _no_input(path: Path) -> InputError:
    return InputError(
        f"{path}: no column holds input tokens. Name it with "
        f"{wording.setting('log.columns.input', 'NAME')}, and likewise read, write, output, time "
        "and model"
    )
