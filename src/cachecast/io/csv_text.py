"""CSV as people export it: with any separator, and perhaps with a title above the header."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from cachecast.core.errors import InputError
from cachecast.io.csv_cells import Grid, note_swallowed_rows, repeat_header, without_remarks
from cachecast.io.files import MEBIBYTE, reading
from cachecast.io.inputs import InputFile
from cachecast.io.lines import CUT_OFF, Skip
from cachecast.io.nested import Wanted, plain_name
from cachecast.io.rows import LINE

LARGEST_CSV = 1024 * MEBIBYTE
MOST_CELLS = 80_000_000

# A file of one column is split at a character that text does not hold.
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")
_HEADER_WITHIN_LINES = 50
_LONGEST_HEADER = 20_000
_NUMBER_OR_TIME = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*(?:[AP]M|UTC)?", re.IGNORECASE)
_NAMES_OF_A_LIKE_TABLE = 3
_SECOND_TABLE = "begins a second table with other columns; keep each in a file of its own"


class _Split(NamedTuple):
    """One way to split one line into cells. The header is one of these."""

    line: int
    """The line's number, from 1. It is 0 for the header of a file that has none."""
    separator: str
    cells: list[str]

    @property
    def is_data(self) -> bool:
        """Returns whether any cell is a number or a time, which no header has."""
        return any(map(_NUMBER_OR_TIME.fullmatch, self.cells))

    @property
    def filled_cells(self) -> int:
        return len(self.cells) - self.cells.count("")

    def wanted_cells(self, wanted: Wanted) -> int:
        return sum(wanted(plain_name(cell)) for cell in self.cells)


def read_csv(file: InputFile, wanted: Wanted, skip: Skip) -> tuple[pl.DataFrame, list[str]]:
    """Returns LINE and the wanted columns as text, and the names of all columns as written.

    A file's only column is always wanted. Raises InputError if a row is longer than the header, or
    two wanted columns share a name.
    """
    header, grid = _header_and_cells(file, wanted, skip)
    grid = without_remarks(grid.without(repeat_header(grid, header.cells)), file, skip)
    _refuse_table_below(grid, header, file)
    beyond_header = grid.column(len(header.cells))
    if beyond_header.null_count() < len(beyond_header):
        line = grid.lines[beyond_header.is_not_null().arg_true()[0]]
        raise InputError(
            f"{file}:{line}: has more fields than the header; quote a {header.separator!r}"
        )
    chosen = {LINE: pl.Series(grid.lines)}
    for index, written in enumerate(header.cells):
        name = plain_name(written)
        if name in chosen:
            raise InputError(f"{file}:{header.line}: two columns are called {written!r}")
        if wanted(name) or len(header.cells) == 1:
            chosen[name] = grid.column(index)
    return pl.DataFrame(chosen), header.cells


def csv_column_names(file: InputFile, wanted: Wanted) -> list[str]:
    """Returns the header's cells, or [] if the file is not CSV. Only its top is read."""
    with file.opened() as stream:
        lines = stream.read(MEBIBYTE).splitlines()[:_HEADER_WITHIN_LINES]
    top = [line[:_LONGEST_HEADER].decode("utf-8-sig", "replace") for line in lines]
    try:
        return _find_header(top, wanted).cells
    except csv.Error:
        return []


def _find_header(lines: Iterable[str], wanted: Wanted) -> _Split:
    """Returns the line that names the most wanted columns, or else the last before the data."""
    splits = list(_splits(lines))
    best, best_merit = None, (1, 0, 0)  # a header names at least one wanted column
    for split in splits:
        # To ask about a name takes long, and a line with too few cells cannot be the best.
        if len(split.cells) < best_merit[0] or split.is_data:
            continue
        merit = split.wanted_cells(wanted), split.filled_cells, len(split.cells)
        if merit > best_merit:
            best, best_merit = split, merit
    return best or _last_before_data(splits)


def _last_before_data(splits: list[_Split]) -> _Split:
    """Returns the widest split of the last line above the data, or a nameless single column."""
    data_lines = [split.line for split in splits if split.is_data]
    above = splits
    if data_lines:
        first_data_line = min(data_lines)
        above = [split for split in splits if split.line < first_data_line]
    if not above:
        return _Split(line=0, separator=_NO_SEPARATOR, cells=[""])
    return max(above, key=lambda split: (split.line, len(split.cells)))


def _splits(lines: Iterable[str]) -> Iterator[_Split]:
    """Yields each line that is not blank as one cell, and as split by each separator it holds."""
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            if separator != _NO_SEPARATOR and separator not in line:
                continue
            reader = csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
            cells = [cell.strip() for cell in next(reader, [])]
            if any(cells) and (separator == _NO_SEPARATOR or len(cells) > 1):
                yield _Split(number, separator, cells)


def _read_whole(file: InputFile) -> bytes:
    """Returns the file's text as UTF-8, with every kind of line end turned into LF."""
    data = file.read(LARGEST_CSV, "is past the limit of 1 GiB for CSV; split it")
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data.isascii():
        with reading(file.path):
            data.decode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def _header_and_body(file: InputFile, wanted: Wanted) -> tuple[_Split, bytes]:
    """Returns the file's header, and the lines below it under a new header that numbers columns."""
    data = _read_whole(file)
    first_lines = list(islice(io.BytesIO(data), _HEADER_WITHIN_LINES))
    top = [line.decode()[:_LONGEST_HEADER] for line in first_lines]
    header = _find_header(top, wanted)
    _refuse_table_above(top[: max(header.line - 1, 0)], header, file)
    below = memoryview(data)[sum(map(len, first_lines[: header.line])) :]
    new_header = header.separator.join(_numbered_columns(header)) + "\n"
    return header, new_header.encode() + below


def _refuse_table_above(above: list[str], header: _Split, file: InputFile) -> None:
    """Raises InputError if what stands above the header is no title, but a table like its own."""
    splits = list(_splits(above))
    last_data_line = max((split.line for split in splits if split.is_data), default=0)
    for split in splits:
        shared = set(filter(None, split.cells)).intersection(header.cells)
        if split.line < last_data_line and len(shared) >= _NAMES_OF_A_LIKE_TABLE:
            raise InputError(f"{file}:{header.line}: {_SECOND_TABLE}")


def _refuse_table_below(grid: Grid, header: _Split, file: InputFile) -> None:
    """Raises InputError for a row that has several of the header's names."""
    is_name = grid.where(grid.cells.is_in(list(filter(None, header.cells))))
    begins_with_name = is_name[: min(2, len(header.cells))].any(axis=0)
    for row in np.flatnonzero(begins_with_name):
        if is_name[:, row].sum() >= _NAMES_OF_A_LIKE_TABLE:
            raise InputError(f"{file}:{grid.lines[row]}: {_SECOND_TABLE}")


def _numbered_columns(header: _Split) -> list[str]:
    """Returns names for the header's columns and one more, which only overlong rows fill."""
    return [str(index) for index in range(len(header.cells) + 1)]


def _header_and_cells(file: InputFile, wanted: Wanted, skip: Skip) -> tuple[_Split, Grid]:
    """Returns the file's header, and the cells below it."""
    header, body = _header_and_body(file, wanted)
    if _is_cut_off(body, header):
        body = body[: body.rindex(b"\n") + 1]
        skip(CUT_OFF, file, header.line + body.count(b"\n"))
    _check_cell_count(body, header, file)
    schema = dict.fromkeys(_numbered_columns(header), pl.String)
    try:
        cells = pl.read_csv(
            body, separator=header.separator, schema=schema, truncate_ragged_lines=True
        )
    except pl.exceptions.ComputeError:
        _refuse_stray_quote(body, header, file)
        raise
    has_quotes = b'"' in body
    del body  # it is as large as the file
    grid = Grid.of(cells, header.line + 1, has_quotes)
    if has_quotes and len(grid.lines):
        note_swallowed_rows(grid, header.separator, file, skip)
    return header, grid


def _refuse_stray_quote(body: bytes, header: _Split, file: InputFile) -> None:
    """Raises InputError for the first quote that neither opens nor closes a whole cell."""
    edge = re.escape(header.separator) + r"\n"
    quoted_cell = rf'(?<![^{edge}]) *"(?:[^"]|"")*+" *(?![^{edge}])'
    for found in re.finditer(f'{quoted_cell}|(")'.encode(), body):
        if found[1]:
            line = header.line + body.count(b"\n", 0, found.start())
            raise InputError(
                f'{file}:{line}: has a stray quote; put its cell in quotes, and write the " twice'
            ) from None


def _check_cell_count(body: bytes, header: _Split, file: InputFile) -> None:
    """Raises InputError if the rows would fill memory, however short their cells are."""
    if len(body) * len(header.cells) <= MOST_CELLS:
        return
    rows = body.count(b"\n") - 1
    if rows * len(header.cells) > MOST_CELLS and b'"' in body:  # a quoted cell may span lines
        scan = pl.scan_csv(body, separator=header.separator, infer_schema=False)
        rows = scan.select(pl.len()).collect().item()
    if rows * len(header.cells) > MOST_CELLS:
        raise InputError(f"{file}: is past the limit of {MOST_CELLS:,} cells for CSV; split it")


def _is_cut_off(body: bytes, header: _Split) -> bool:
    """Returns whether the last line has no end, and fewer cells than the row above it."""
    last_break = body.rindex(b"\n")
    break_above = body.rfind(b"\n", 0, last_break)
    above, last = body[break_above + 1 : last_break], body[last_break + 1 :]
    if not last.strip() or break_above < 0 or last.lower().startswith(b"total"):
        return False
    if body.count(b'"') % 2:
        return bool(last.count(b'"') % 2)
    if last.count(b'"') % 2:  # it ends a cell that spans lines
        return False
    widths = [
        len(next(csv.reader([line.decode()], delimiter=header.separator), []))
        for line in (above, last)
    ]
    return widths[1] < widths[0] == len(header.cells)
