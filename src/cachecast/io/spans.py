"""OpenTelemetry's JSON, in which a line holds many spans and attributes are lists of pairs."""

from collections.abc import Iterator
from typing import Any

_LEVELS = ("resourceSpans", "scopeSpans", "spans")


def flattened(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields each span in the row, with its attributes as a dict. Any other row is itself."""
    for level in _LEVELS:
        children = row.get(level)
        if isinstance(children, list):
            for child in children:
                if isinstance(child, dict):
                    yield from flattened(child)
            return
    pairs = row.get("attributes")
    if isinstance(pairs, list):
        yield row | {"attributes": _as_dict(pairs)}
    else:
        yield row


def _as_dict(pairs: list[Any]) -> dict[str, Any]:
    """Returns {"n": 5} for pairs like [{"key": "n", "value": {"intValue": 5}}]."""
    attributes = {}
    for pair in pairs:
        if isinstance(pair, dict) and isinstance(pair.get("value"), dict):
            attributes[str(pair.get("key"))] = next(iter(pair["value"].values()), None)
    return attributes
