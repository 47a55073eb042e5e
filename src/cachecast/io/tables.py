"""A CSV, JSON Lines or Parquet file as a frame whose rows know their lines."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from cachecast.core.errors import InputError
from cachecast.io.files import MEBIBYTE, reading
from cachecast.io.lines import Skip, ending, is_json, json_rows, numbered_lines, opened
from cachecast.io.nested import DamagedCellError, Fields, Wanted
from cachecast.io.nested import plain_name as plain_name
from cachecast.io.spans import flattened

LARGEST_CSV = 2048 * MEBIBYTE
LINE = "#line"
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 50


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pl.DataFrame
    """The wanted columns under their plain names, and LINE."""
    names: list[str]
    """All its columns, as they are written."""

    def fault(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}:{self.frame[LINE][row]}: {message}")


def read_table(
    path: Path, wanted: Wanted, skip: Skip = lambda *_: None, packed: Wanted = lambda _: False
) -> Table:
    """`wanted` is asked about plain names. Nested fields are named by their whole path, and so are
    those written as JSON text in a column that is `packed`."""
    fields = Fields(wanted, packed)
    try:
        is_parquet = ending(path) in (".parquet", ".pq")
        if not is_parquet and is_json(path):
            spans = ((n, span) for n, row in json_rows(path, skip) for span in flattened(row))
            return Table(path, _gathered(path, spans, fields), list(fields.names))
        table = (_parquet if is_parquet else _csv)(path, lambda name: wanted(name) or packed(name))
        return _unpacked(table, fields)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, csv.Error) as error:
        cause = re.sub(r"`[^`]*(`|$)", "a field", str(error).partition("\n")[0])
        raise InputError(f"{path}: cannot read it as a table: {cause}") from None


def column_names(path: Path, wanted: Wanted) -> list[str]:
    """Those of a CSV or Parquet file, without reading its rows."""
    if ending(path) in (".parquet", ".pq"):
        return read_table(path, lambda _: False).names
    top = [
        line[:20_000].decode(errors="replace")
        for _, line in islice(numbered_lines(path), _HEADER_WITHIN)
    ]
    with suppress(csv.Error):
        return _header(top, wanted)[2]
    return []


def _parquet(path: Path, wanted: Wanted) -> Table:
    def leaves(column: pl.Expr, name: str, kind: Any) -> Iterator[tuple[str, pl.Expr]]:
        if not isinstance(kind, pl.Struct):
            yield name, column
        for field in getattr(kind, "fields", []):
            yield from leaves(column.struct.field(field.name), f"{name}.{field.name}", field.dtype)

    with reading(path), path.open("rb") as file:
        scan = pl.scan_parquet(file)
        schema = scan.collect_schema()
        found = dict(
            leaf for i, item in enumerate(schema.items()) for leaf in leaves(pl.nth(i), *item)
        )
        chosen = {plain_name(name): leaf for name, leaf in found.items()}
        frame = scan.select(**{name: leaf for name, leaf in chosen.items() if wanted(name)})
        return Table(path, frame.collect().with_row_index(LINE, 1), list(found))


def _gathered(
    path: Path, numbered: Iterable[tuple[int, dict[str, Any]]], fields: Fields
) -> pl.DataFrame:
    frames = [pl.DataFrame(schema={LINE: pl.Int64})]
    rows: list[dict[str, Any]] = []
    for number, row in numbered:
        try:
            rows.append({LINE: number} | fields.of(row))
        except DamagedCellError as error:
            raise InputError(
                f"{path}:{number}: {error} is not valid JSON; is it cut off?"
            ) from None
        if len(rows) >= 50_000:
            frames.append(pl.from_dicts(rows, infer_schema_length=None))
            rows = []
    frames += [pl.from_dicts(rows, infer_schema_length=None)] if rows else []
    return pl.concat(frames, how="diagonal")


def _unpacked(table: Table, fields: Fields) -> Table:
    """A column of the table's own is preferred to a field of the same name in a cell."""
    frame = table.frame
    packed = [name for name in frame.columns if name != LINE and fields.packed(name)]
    if not packed:
        return table
    cells = zip(frame[LINE], frame.select(packed).iter_rows(named=True), strict=True)
    inner = _gathered(table.path, cells, fields).drop(frame.columns, strict=False)
    frame = frame.drop(name for name in packed if not fields.wanted(name))
    names = table.names + [name for name in fields.names if name not in packed]
    return Table(table.path, frame.with_columns(inner.get_columns()), names)


def _is_value(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[\d\s.,:/TZ+-]*(?:[AP]M|UTC)?", cell.strip(), re.I))


def _header(lines: list[str], wanted: Wanted) -> tuple[int, str, list[str]]:
    """How many lines end with the header, its separator and its cells."""
    rows = [
        (index + 1, separator, [cell.strip() for cell in cells])
        for index, line in enumerate(lines)
        for separator in (_NO_SEPARATOR, ",", ";", "\t", "|")
        for cells in csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
        if (separator == _NO_SEPARATOR or len(cells) > 1) and any(map(str.strip, cells))
    ]
    words = [row for row in rows if not any(map(_is_value, row[2]))]
    known = [row for row in words if any(wanted(plain_name(cell)) for cell in row[2])]
    if known:
        return max(known, key=lambda row: (sum(map(bool, row[2])), len(row[2]), -row[0]))
    # Otherwise it is the last row before the data, if there is any.
    data = min((row[0] for row in rows if row not in words), default=len(lines) + 1)
    above = [row for row in words if row[0] < data]
    return max(above, key=lambda row: (row[0], len(row[2])), default=(0, _NO_SEPARATOR, [""]))


def _csv(path: Path, wanted: Wanted) -> Table:
    with reading(path), opened(path) as file:
        data = b"".join(islice(iter(lambda: file.read(MEBIBYTE), b""), LARGEST_CSV // MEBIBYTE))
        if len(data) >= LARGEST_CSV:
            raise InputError(f"{path}: is past the limit of 2 GiB for CSV; split it")
        text = io.StringIO(data.decode("utf-8-sig"), newline=None)
    del data
    top = [line[:20_000] for line in islice(text, _HEADER_WITHIN)]
    skipped, separator, names = _header(top, wanted)
    text.seek(0)
    for _ in range(skipped):
        text.readline()
    # One column more than the header shows the rows that are too long.
    schema = {str(index): pl.String for index in range(len(names) + 1)}
    body = (separator.join(schema) + "\n" + text.read()).encode()
    del text
    cells = pl.read_csv(body, separator=separator, schema=schema, truncate_ragged_lines=True)
    breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    cells = cells.select(
        pl.all().str.strip_chars(' \t\u00a0"').replace("", None),
        (pl.int_range(pl.len()) + skipped + 1 + breaks.cum_sum() - breaks).alias(LINE),
    ).filter(
        pl.any_horizontal(pl.exclude(LINE).is_not_null()),
        # Files that were joined repeat their header.
        ~pl.all_horizontal(pl.nth(i).eq_missing(name or None) for i, name in enumerate(names)),
        ~pl.first().str.starts_with("#").fill_null(False),
    )
    for line in cells.filter(pl.nth(len(names)).is_not_null())[LINE].head(1):
        raise InputError(f"{path}:{line}: has more fields than the header; quote a {separator!r}")
    chosen: dict[str, pl.Expr] = {}
    for index, name in enumerate(map(plain_name, names)):
        if name in chosen:
            raise InputError(f"{path}:{skipped}: two columns are called {names[index]!r}")
        if wanted(name) or len(names) == 1:
            chosen[name] = pl.nth(index)
    return Table(path, cells.select(LINE, *(e.alias(name) for name, e in chosen.items())), names)
