"""A CSV, JSON Lines or Parquet file as a frame whose rows know their lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cachecast.core.arrays import Bools
from cachecast.core.errors import InputError
from cachecast.io.batches import Batch
from cachecast.io.csv_text import csv_column_names, read_csv
from cachecast.io.inputs import PARQUET, InputFile
from cachecast.io.lines import NumberedRow, Skip, is_json, json_batches, json_rows
from cachecast.io.nested import DamagedCellError, Fields, Wanted
from cachecast.io.nested import plain_name as plain_name
from cachecast.io.records import records_in, with_records_apart
from cachecast.io.rows import LINE as LINE

_PARQUET_ENDINGS = (".parquet", ".pq")
# Cells take far more memory as objects than in a frame, so only so many rows are held at once.
_ROWS_PER_FRAME = 10_000


@dataclass(frozen=True)
class Table:
    """Holds the columns that a reader asked for, and knows where each row was written."""

    file: InputFile
    frame: pl.DataFrame
    """The wanted columns under their plain names, and LINE."""
    names: list[str]
    """The names of all the file's columns, as they are written."""

    def fault(self, row: int, message: str) -> InputError:
        """Returns an error whose message starts with the file and line of this row of the frame."""
        return InputError(f"{self.file}:{self.frame[LINE][row]}: {message}")

    def filtered(self, keep: Bools) -> "Table":
        """Returns the table of the rows for which `keep` is true."""
        return Table(self.file, self.frame.filter(keep), self.names)


def read_table(
    file: InputFile, wanted: Wanted, skip: Skip = lambda *_: None, packed: Wanted = lambda _: False
) -> Table:
    """Returns the `wanted` columns of a file. Raises InputError if it is no readable table.

    `wanted` and `packed` are asked about plain names. Nested fields are named by their whole path,
    and so are those written as JSON text in a column that is `packed`.
    """
    fields = Fields(wanted, packed)

    def needed(name: str) -> bool:
        return wanted(name) or packed(name)

    try:
        if is_parquet(file):
            return _unpacked(_read_parquet(file, needed), fields)
        file.check_is_text()
        if is_json(file):
            return table_of_rows(file, with_records_apart(json_batches(file, skip)), wanted, packed)
        frame, names = read_csv(file, needed, skip)
        return _unpacked(Table(file, frame, names), fields)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, csv.Error) as error:
        first_line = str(error).partition("\n")[0]
        # Polars quotes a cell in backticks, and a cell may hold a prompt.
        cause = re.sub(r"`[^`]*(`|$)", "a field", first_line)
        raise InputError(f"{file}: cannot read it as a table: {cause}") from None


def table_of_rows(
    file: InputFile, batches: Iterable[Batch], wanted: Wanted, packed: Wanted
) -> Table:
    """Returns the `wanted` fields of some JSON rows from this file."""
    fields = Fields(wanted, packed)
    return Table(file, _frame_of(file, batches, fields), list(fields.names))


def column_names(file: InputFile, wanted: Wanted) -> list[str]:
    """Returns the names of all columns of a CSV or Parquet file, without reading its rows.

    `wanted` helps to tell a CSV file's header from the lines above it.
    """
    if is_parquet(file):
        return read_table(file, lambda _: False).names
    return csv_column_names(file, wanted)


def is_parquet(file: InputFile) -> bool:
    """Returns whether the file is Parquet, by its name or how it begins."""
    return file.ending in _PARQUET_ENDINGS or file.opening.startswith(PARQUET)


def _read_parquet(file: InputFile, wanted: Wanted) -> Table:
    """Returns the wanted columns of a Parquet file. A row's number serves as its line."""
    with file.opened() as stream:
        scan = pl.scan_parquet(stream)
        leaves: dict[str, pl.Expr] = {}
        for index, (name, dtype) in enumerate(scan.collect_schema().items()):
            leaves.update(_leaves(pl.nth(index), name, dtype))
        by_plain_name = {plain_name(name): leaf for name, leaf in leaves.items()}
        chosen = {name: leaf for name, leaf in by_plain_name.items() if wanted(name)}
        frame = scan.select(**chosen).collect().with_row_index(LINE, offset=1)
        return Table(file, frame, list(leaves))


def _leaves(column: pl.Expr, name: str, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    """Yields the column, or if it is a struct its innermost fields, after their dotted names."""
    if not isinstance(dtype, pl.Struct):
        yield name, column
        return
    for field in dtype.fields:
        yield from _leaves(column.struct.field(field.name), f"{name}.{field.name}", field.dtype)


def json_records(file: InputFile, skip: Skip) -> Iterator[NumberedRow]:
    """Yields a JSON file's rows, where each span and each record of a page counts as a row."""
    for number, row in json_rows(file, skip):
        for record in records_in(row):
            yield number, record


def _frame_of(file: InputFile, batches: Iterable[Batch], fields: Fields) -> pl.DataFrame:
    """Returns the wanted fields of the rows as text, and the rows' numbers as LINE."""
    frames = []
    held = _HeldRows()
    for batch in batches:
        try:
            held.add(batch.numbers, fields.of(batch))
        except DamagedCellError as error:
            message = f"{file}:{error.line}: {error} is not valid JSON; is it cut off?"
            raise InputError(message) from None
        if len(held.lines) >= _ROWS_PER_FRAME:
            frames.append(held.frame())
            held = _HeldRows()
    if not frames:
        return held.frame()
    return pl.concat([*frames, held.frame()], how="diagonal")


class _HeldRows:
    """Gathers small batches, since a frame for each would take long to make."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self._columns: dict[str, list[str | None]] = {}

    def add(self, lines: Sequence[int], columns: dict[str, list[str | None]]) -> None:
        for name, texts in columns.items():
            self._filled_up(name).extend(texts)
        self.lines += lines

    def frame(self) -> pl.DataFrame:
        texts = [pl.Series(name, self._filled_up(name), pl.String) for name in self._columns]
        return pl.DataFrame([pl.Series(LINE, self.lines, pl.Int64), *texts])

    def _filled_up(self, name: str) -> list[str | None]:
        """Returns a column, with nulls for the rows that have lacked it."""
        column = self._columns.setdefault(name, [])
        column += [None] * (len(self.lines) - len(column))
        return column


def _unpacked(table: Table, fields: Fields) -> Table:
    """Returns the table with the wanted fields of its packed cells as further columns."""
    frame = table.frame
    packed = [name for name in frame.columns if name != LINE and fields.packed(name)]
    if not packed:
        return table
    batches = (
        Batch(part[LINE].to_list(), part.select(packed).to_dicts())
        for part in frame.iter_slices(_ROWS_PER_FRAME)
    )
    # A column of the table's own is preferred to a field of the same name in a cell.
    from_cells = _frame_of(table.file, batches, fields).drop(frame.columns, strict=False)
    frame = frame.drop(name for name in packed if not fields.wanted(name))
    names = table.names + [name for name in fields.names if name not in packed]
    return Table(table.file, frame.with_columns(from_cells.get_columns()), names)
