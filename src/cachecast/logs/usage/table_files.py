"""Formats whose files are tables with a row per request, in CSV, JSON or Parquet."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from cachecast.io.batches import Batch, batched
from cachecast.io.csv_cells import SWALLOWED
from cachecast.io.inputs import InputFile
from cachecast.io.lines import is_json, json_batches
from cachecast.io.nested import plain_name
from cachecast.io.records import object_at, objects_in, with_records_apart
from cachecast.io.tables import Table, is_parquet, read_table, table_of_rows
from cachecast.logs.format import Format, Json, one_by_one
from cachecast.logs.reading import Reading
from cachecast.logs.replies import tool_counts
from cachecast.logs.rows import Log
from cachecast.logs.streams import KEYS_OF_EVENTS, Streams
from cachecast.logs.usage.columns import is_wanted
from cachecast.logs.usage.fields import is_packed
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.strangers import counts_in
from cachecast.logs.usage.table import log_of_table

_LISTS_OF_CONTENT = (
    "messages tools system input output content contents choices candidates iterations events"
).split()
# Only a reply with one of these can show calls of paid tools.
_OF_PAID_TOOLS = ("output", "candidates")

Records = Callable[[Json], Iterable[Json]]
"""Gives the rows of a table that one of a file's JSON records holds."""


def table_format(
    name: str, recognises: Callable[[Json], bool], layout: Layout, records: Records | None = None
) -> Format:
    """Returns the format whose files are tables with this layout, in CSV, JSON or Parquet."""

    def read(file: InputFile, reading: Reading) -> Log:
        if is_parquet(file) or not is_json(file):
            wanted = partial(is_wanted, chosen=reading.options.columns, layout=layout)
            reading.skipped.may_cost.add(SWALLOWED)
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
) -> Iterator[Batch]:
    """Yields the rows of a JSON file, with one for each stream and with its searches counted."""
    batches = with_records_apart(json_batches(file, reading.skipped.add))
    if records:
        batches = _with_inner_rows(batches, records)
    for batch in _with_whole_replies(batches):
        if batch.has_key(_OF_PAID_TOOLS, nested=True):
            batch = Batch(batch.numbers, list(map(_with_tool_counts, batch.objects)))
        if any(cells.kind is list and cells.key not in _LISTS_OF_CONTENT for cells in batch.cells):
            for number, row in batch:
                _note_lists_of_counts(row, file, number, reading)
        yield batch


def _with_inner_rows(batches: Iterable[Batch], records: Records) -> Iterator[Batch]:
    for batch in batches:
        yield from batched((number, inner) for number, row in batch for inner in records(row))


def _with_whole_replies(batches: Iterable[Batch]) -> Iterator[Batch]:
    streams = Streams()
    for batch in batches:
        if batch.has_key(KEYS_OF_EVENTS, nested=True):
            yield from batched(streams.follow(batch))
        else:
            yield batch
    yield from batched(streams.unfinished())


def _with_tool_counts(row: Json) -> Json:
    reply = object_at(row, "response") or row
    if reply.keys().isdisjoint(_OF_PAID_TOOLS):
        return row
    return row | tool_counts(reply)


def _note_lists_of_counts(row: Json, file: InputFile, line: int, reading: Reading) -> None:
    """Notes any list in a row that holds counts, since a table has no place for those."""
    for key, value in row.items():
        if type(value) is list and key not in _LISTS_OF_CONTENT and objects_in(value[:1]):
            for name in counts_in([{key: value}])[:1]:
                reading.doubted.add_loss(f"row(s) with {name!r} in a list, not read", file, line)


def table_of(file: InputFile, batches: Iterable[Batch], layout: Layout, reading: Reading) -> Table:
    """Returns all that these rows may say of their usage."""
    wanted = partial(is_wanted, chosen=reading.options.columns, layout=layout)
    return table_of_rows(file, _within_room(file, batches, reading), wanted, is_packed)


def _within_room(file: InputFile, batches: Iterable[Batch], reading: Reading) -> Iterator[Batch]:
    rows = 0
    for batch in batches:
        rows += len(batch.numbers)
        reading.room.check(file, rows)
        yield batch
