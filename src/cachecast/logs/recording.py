"""Logged requests, as the columns and stops that generated traffic has too."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from cachecast.core.arrays import Array, Columns
from cachecast.core.errors import InputError
from cachecast.providers.rules import Marker


class ModelName(NamedTuple):
    name: str | None
    tier: str | None = None


@dataclass(frozen=True)
class Recording:
    calls: Columns
    """In time order: time, first, end, model, source, line, delay and output (-1 if unknown).
    Also the tokens that were billed, if the log has them."""
    stops: Array
    """Their `mark` is an index into `markers`, since lifetimes differ by model."""
    markers: list[Marker]
    models: list[ModelName]
    files: list[Path]
    start: datetime | None
    segments: list[str | None]
    slots: int
    notes: list[str] = field(default_factory=list)
    markers_assumed: bool = False
    outlined: bool = False
    """The log has no content, and its stops are inferred."""
    reconciled: bool = False

    def place(self, row: int) -> str:
        return f"{self.files[self.calls['source'][row]]}:{self.calls['line'][row]}"


class Numbering(dict[Any, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Any) -> int:
        self[key] = number = len(self)
        return number


def check_alike(dated: list[tuple[Path, bool]]) -> None:
    for path, has_dates in dated:
        if has_dates != dated[0][1]:
            raise InputError(
                f"{path} and {dated[0][0]}: one has dates and the other none; replay them apart"
            )
