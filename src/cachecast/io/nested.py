"""Nested fields as flat columns, also where an export has written them as text in a cell."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from types import NoneType
from typing import Any, NamedTuple

import msgspec

from cachecast.io.batches import Batch, Cells, cells_by_type, cells_of
from cachecast.io.records import objects_in

Wanted = Callable[[str], bool]
"""Says yes or no to a column, given its plain name."""

_DEEPEST = 6
# Bedrock logs a streamed reply under this key, as a list of events.
_STREAMED_REPLY = "outputBodyJson"
# These may hold keys, and never hold usage.
_NEVER_READ = ("headers", "extra_headers", "request_headers", "response_headers")
# Some providers split a count as a list, whose items have one of these pairs of fields.
_SPLITS = (("modality", "tokenCount"), ("modality", "tokens"), ("ttl", "inputTokens"))
_PARSE_ERRORS = (
    msgspec.DecodeError,
    ValueError,
    SyntaxError,
    TypeError,
    RecursionError,
    MemoryError,
)


@lru_cache(maxsize=10_000)
def plain_name(name: str) -> str:
    """Returns a column's name without its case and punctuation: "Start Time" is "starttime"."""
    return re.sub(r"[\W_]+", "", name.lower())


def parsed(text: str) -> Any:
    """Returns the value in JSON, or in what pandas writes for a dict or a list, or else None."""
    for parse in (msgspec.json.decode, ast.literal_eval):
        with suppress(*_PARSE_ERRORS):
            return parse(text)
    return None


def keyed(items: list[Any]) -> dict[str, Any]:
    """Returns {"1h": 5} for a split like [{"ttl": "1h", "inputTokens": 5}], or else {}."""
    if not items or not isinstance(items[0], dict):
        return {}
    for label, count in _SPLITS:
        if all(isinstance(item, dict) and label in item and count in item for item in items):
            return {str(item[label]): item[count] for item in items}
    return {}


class DamagedCellError(Exception):
    """A packed field holds token counts that cannot be read."""

    def __init__(self, name: str, line: int) -> None:
        super().__init__(name)
        self.line = line


class _Leaf(NamedTuple):
    """Some rows' values of a field, by its dotted name as written."""

    name: str
    cells: Cells
    is_damaged: bool = False


class Fields:
    """Picks the wanted fields out of rows. Text is unpacked in the fields that are `packed`."""

    def __init__(self, wanted: Wanted, packed: Wanted) -> None:
        self.wanted = wanted
        self.packed = packed
        self.names: dict[str, str | None] = {}
        """Each field met so far, by its dotted name as written, with its column if it is wanted."""

    def of(self, batch: Batch) -> dict[str, list[str | None]]:
        """Returns a column of text for each wanted field at any depth, under its plain name.

        Raises DamagedCellError if a packed field speaks of tokens but cannot be parsed.
        """
        leaves = list(self._leaves(batch.cells, prefix="", depth=0))
        size = len(batch.numbers)
        columns: dict[str, list[str | None]] = {}
        # Names and columns come in the order in which the file first has them.
        for name, cells, is_damaged in sorted(leaves, key=lambda leaf: leaf.cells.rows[0]):
            if is_damaged:
                raise DamagedCellError(name, batch.numbers[cells.rows[0]])
            if name not in self.names:
                self.names[name] = plain_name(name) if self.wanted(plain_name(name)) else None
            if (column := self._column_of(name, cells)) and column not in columns:
                columns[column] = [None] * size
        # Where two fields of a row have one plain name, the later overrules.
        for name, cells, _ in leaves:
            if column := self._column_of(name, cells):
                _fill_in(columns[column], cells)
        return columns

    def _column_of(self, name: str, cells: Cells) -> str | None:
        return None if cells.kind is NoneType else self.names[name]

    def _leaves(self, fields: Iterable[Cells], prefix: str, depth: int) -> Iterator[_Leaf]:
        """Yields the innermost fields. `prefix` and `depth` say where in a row these lie."""
        for cells in _with_splits_keyed(fields):
            name = f"{prefix}{cells.key}"
            if cells.key in _NEVER_READ:
                continue
            if issubclass(cells.kind, dict) and depth < _DEEPEST:
                yield from self._leaves(cells.inner, f"{name}.", depth + 1)
            elif cells.key == _STREAMED_REPLY and issubclass(cells.kind, list) and depth < _DEEPEST:
                yield from self._leaves(_of_events(cells), f"{name}.", depth + 1)
            else:
                yield _Leaf(name, cells)
                if issubclass(cells.kind, str) and self.packed(plain_name(name)):
                    yield from self._unpacked(name, cells, depth + 1)

    def _unpacked(self, name: str, texts: Cells, depth: int) -> Iterator[_Leaf]:
        """Yields the fields in those of the texts that are objects or lists."""
        rows, objects = [], []
        for row, text in zip(texts.rows, texts.values, strict=True):
            if not text.startswith(("{", "[")):
                continue
            fields = _unpack(text)
            if fields is None:
                yield _Leaf(name, replace(texts, rows=[row], values=[text]), is_damaged=True)
                break
            rows.append(row)
            objects.append(fields)
        yield from self._leaves(cells_of(rows, objects), f"{name}.", depth)


def _fill_in(column: list[str | None], cells: Cells) -> None:
    texts = cells.values if cells.kind is str else map(str, cells.values)
    if len(cells.rows) == len(column):
        column[:] = texts
        return
    for row, text in zip(cells.rows, texts, strict=True):
        column[row] = text


def _with_splits_keyed(fields: Iterable[Cells]) -> Iterator[Cells]:
    """Yields the fields, with an object in place of each list that splits a count."""
    for cells in fields:
        if issubclass(cells.kind, list):
            values = [keyed(items) or items for items in cells.values]
            yield from cells_by_type(cells.key, cells.rows, values)
        else:
            yield cells


def _of_events(streams: Cells) -> Iterator[Cells]:
    """Yields the fields of each stream's first event, then those of its second, and so on."""
    rows: defaultdict[int, list[int]] = defaultdict(list)
    events: defaultdict[int, list[dict[Any, Any]]] = defaultdict(list)
    for row, stream in zip(streams.rows, streams.values, strict=True):
        for position, event in enumerate(objects_in(stream)):
            rows[position].append(row)
            events[position].append(event)
    for position in rows:
        yield from cells_of(rows[position], events[position])


def _unpack(text: str) -> dict[Any, Any] | None:
    """Returns the fields in a packed field's text: none if it is only text, or None if damaged."""
    fields = parsed(text)
    if isinstance(fields, dict):
        return fields
    if isinstance(fields, list):
        return keyed(fields)
    if "token" in text.lower():
        # To pass over it would bill its cached tokens as uncached.
        return None
    return {}
