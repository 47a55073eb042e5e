"""OpenTelemetry's JSON, in which a line holds many spans and attributes are lists of pairs."""

from collections.abc import Iterator
from typing import Any

_LEVELS = ("resourceSpans", "scopeSpans", "spans")


def flattened(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each span as a plain row. Any other row is itself."""
    for level in _LEVELS:
        if isinstance(row.get(level), list):
            yield from (
                span for item in row[level] if isinstance(item, dict) for span in flattened(item)
            )
            return
    pairs = row.get("attributes")
    if isinstance(pairs, list):
        typed = (
            pair for pair in pairs if isinstance(pair, dict) and isinstance(pair.get("value"), dict)
        )
        row = row | {
            "attributes": {str(p.get("key")): next(iter(p["value"].values()), None) for p in typed}
        }
    yield row
