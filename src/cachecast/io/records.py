"""JSON in which one object holds many records: OpenTelemetry's spans, and the pages of an API."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from cachecast.io.batches import Batch, batched

_SPAN_LEVELS = ("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "spans")
_PAGE_LEVELS = ("data", "results", "rows", "records", "logs", "calls", "items")
_ABOUT_A_PAGE = ("meta", "pagination", "paging", "links")
_OF_A_RECORD = re.compile("(?i)usage|token|model|attributes|spanid|messages|response")
_KEYS_THAT_MATTER = frozenset([*_SPAN_LEVELS, *_PAGE_LEVELS, "attributes", "spanID"])


def with_records_apart(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Yields the batches, in which each span and each record of a page has become a row."""
    for batch in batches:
        if batch.has_key(_KEYS_THAT_MATTER):
            yield from batched((number, each) for number, row in batch for each in records_in(row))
        else:
            yield batch


def records_in(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields each record in the row, with any attributes as a dict. Any other row is itself."""
    if _KEYS_THAT_MATTER.isdisjoint(row):
        yield row
        return
    for level in _SPAN_LEVELS:
        if _holds_spans(row, level):
            for child in objects_in(row[level]):
                yield from records_in(child)
            return
    for level in _PAGE_LEVELS:
        if _is_page(row, level):
            # What a page or a bucket says, such as its time, holds for each of its records.
            common = {key: value for key, value in row.items() if key != level}
            for child in objects_in(row[level]):
                yield from records_in(common | child)
            return
    if "spanID" in row:  # as Jaeger has it
        parent = next(iter(objects_in(row.get("references"))), {}).get("spanID")
        tags = {str(tag.get("key")): tag.get("value") for tag in objects_in(row.get("tags"))}
        yield row | {"tags": None, "attributes": tags, "parentSpanId": parent}
        return
    pairs = row.get("attributes")
    if isinstance(pairs, list):
        yield row | {"attributes": _as_dict(pairs)}
    else:
        yield row


def objects_in(items: Any) -> list[dict[str, Any]]:
    """Returns the objects in a list, or none if this is no list."""
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict)]


def object_at(node: Any, *path: str) -> dict[str, Any]:
    """Returns the object at this path of keys, or an empty one if there is none."""
    for key in path:
        if not isinstance(node, dict):
            return {}
        node = node.get(key)
    return node if isinstance(node, dict) else {}


def _holds_spans(row: dict[str, Any], level: str) -> bool:
    """Returns whether the row has such a list, unless it is a record and the list has no counts."""
    if not isinstance(row.get(level), list):
        return False
    return not any(map(_OF_A_RECORD.search, row)) or "token" in str(row[level]).lower()


def _is_page(row: dict[str, Any], level: str) -> bool:
    """Returns whether the row only holds a list of records, and is no record itself."""
    items = row.get(level)
    if not isinstance(items, list) or len(objects_in(items[:1])) < len(items[:1]):
        return False
    others = {key: value for key, value in row.items() if key not in (level, *_ABOUT_A_PAGE)}
    has_objects = any(isinstance(value, dict) for value in others.values())
    return not (has_objects or any(map(_OF_A_RECORD.search, others)))


def _as_dict(pairs: list[Any]) -> dict[str, Any]:
    """Returns {"n": 5} for pairs like [{"key": "n", "value": {"intValue": 5}}]."""
    attributes = {}
    for pair in objects_in(pairs):
        if isinstance(pair.get("value"), dict):
            attributes[str(pair.get("key"))] = next(iter(pair["value"].values()), None)
    return attributes
