"""Formats whose files are tables with a row per request, in CSV, JSON or Parquet."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from cachecast.io.inputs import InputFile
from cachecast.io.lines import NumberedRow, is_json
from cachecast.io.nested import plain_name
from cachecast.io.records import object_at, objects_in
from cachecast.io.tables import Table, is_parquet, json_records, read_table, table_of_rows
from cachecast.logs.format import Format, Json, one_by_one
from cachecast.logs.reading import Reading
from cachecast.logs.replies import tool_counts
from cachecast.logs.rows import Log
from cachecast.logs.streams import with_whole_replies
from cachecast.logs.usage.columns import is_wanted
from cachecast.logs.usage.fields import is_packed
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.strangers import counts_in
from cachecast.logs.usage.table import log_of_table

_LISTS_OF_CONTENT = (
    "messages tools system input output content contents choices candidates iterations events"
).split()

Records = Callable[[Json], Iterable[Json]]
"""Gives the rows of a table that one of a file's JSON records holds."""


def table_format(
    name: str, recognises: Callable[[Json], bool], layout: Layout, records: Records | None = None
) -> Format:
    """Returns the format whose files are tables with this layout, in CSV, JSON or Parquet."""

    def read(file: InputFile, reading: Reading) -> Log:
        if is_parquet(file) or not is_json(file):
            wanted = partial(is_wanted, chosen=reading.options.columns, layout=layout)
            table = read_table(file, wanted, reading.skipped.add, is_packed)
        else:
            table = table_of(file, usage_rows(file, reading, records), layout, reading)
        return log_of_table(table, layout, [], reading)

    return Format(name, recognises, one_by_one(read), is_table=True)


def has_columns(*names: str) -> Callable[[Json], bool]:
    """Returns the test of whether a row has all these fields, however they are spelled."""
    needed = set(map(plain_name, names))
    return lambda row: needed.issubset(map(plain_name, row))


def usage_rows(
    file: InputFile, reading: Reading, records: Records | None = None
) -> Iterator[NumberedRow]:
    """Yields the rows of a JSON file, with one for each stream and with its searches counted."""
    rows: Iterable[NumberedRow] = json_records(file, reading.skipped.add)
    if records:
        rows = ((number, inner) for number, row in rows for inner in records(row))
    for number, row in with_whole_replies(rows):
        reply = object_at(row, "response") or row
        if "output" in reply or "candidates" in reply:
            row = row | tool_counts(reply)
        _note_lists_of_counts(row, file, number, reading)
        yield number, row


def _note_lists_of_counts(row: Json, file: InputFile, line: int, reading: Reading) -> None:
    """Notes any list in a row that holds counts, since a table has no place for those."""
    for key, value in row.items():
        if type(value) is list and key not in _LISTS_OF_CONTENT and objects_in(value[:1]):
            for name in counts_in([{key: value}])[:1]:
                reading.doubted.add_loss(f"row(s) with {name!r} in a list, not read", file, line)


def table_of(
    file: InputFile, rows: Iterable[NumberedRow], layout: Layout, reading: Reading
) -> Table:
    """Returns all that these rows may say of their usage."""
    wanted = partial(is_wanted, chosen=reading.options.columns, layout=layout)
    return table_of_rows(file, rows, wanted, is_packed)
