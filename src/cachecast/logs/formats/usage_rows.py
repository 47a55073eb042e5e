"""A row of usage per request, in CSV, JSON or Parquet, under any provider's field names."""

from dataclasses import replace

from cachecast.io.batches import Batch
from cachecast.io.nested import DamagedCellError, Fields, plain_name
from cachecast.logs.format import Json
from cachecast.logs.streams import event_in
from cachecast.logs.usage.fields import is_packed, role_of
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.table_files import table_format

LAYOUT = Layout({"count": "requests"}, is_totals=None, holds_to_totals=True)


def recognises(row: Json) -> bool:
    """Returns whether the row has a field for input tokens."""
    fields = Fields(_is_input, is_packed)
    try:
        fields.of(Batch([1], [event_in(row) or row]))
    except DamagedCellError:
        return True  # reading it names the line
    return any(fields.names.values())


def may_be_packed(header: Json) -> bool:
    """Returns whether a table has a column whose cells may hold the usage as JSON text."""
    return any(is_packed(name) and "usage" in name for name in map(plain_name, header))


def _is_input(name: str) -> bool:
    return role_of(name) in ("input", "whole_input")


FORMAT = table_format("usage", recognises, LAYOUT)
NAMED = [
    table_format("usage", recognises, replace(LAYOUT, is_totals=False)),
    table_format("totals", recognises, replace(LAYOUT, is_totals=True)),
]
"""What users get who say that the rows are single requests, or that they are totals."""
