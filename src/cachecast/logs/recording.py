"""Logged requests, as the columns and stops that generated traffic has too."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from cachecast.arrays import Array, Columns
from cachecast.providers.rules import Marker


@dataclass(frozen=True)
class Recording:
    calls: Columns
    """In time order: time, first, end, model, source, line, delay and output (-1 if unknown)."""
    stops: Array
    """Their `mark` is an index into `markers`, since lifetimes differ by model."""
    markers: list[Marker]
    models: list[str | None]
    files: list[Path]
    start: datetime | None
    segments: list[str | None]
    slots: int
    notes: list[str] = field(default_factory=list)
    markers_assumed: bool = False

    def place(self, row: int) -> str:
        return f"{self.files[self.calls['source'][row]]}:{self.calls['line'][row]}"


class Numbering(dict[Any, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Any) -> int:
        self[key] = number = len(self)
        return number
