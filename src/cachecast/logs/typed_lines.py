"""Decodes JSON Lines into typed records, with errors that name the line."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import polars as pl

from cachecast.errors import InputError
from cachecast.reading.lines import json_object, numbered_lines
from cachecast.reading.times import Spelling, Times, parse_times

Record = TypeVar("Record")


def typed_lines(
    path: Path, kind: type[Record], tidy: Callable[[dict[str, Any]], Any], notes: list[str]
) -> Iterator[tuple[int, Record]]:
    """A line that does not fit `kind` as it stands goes through `tidy` first."""
    decode = msgspec.json.Decoder(kind).decode
    for number, line in numbered_lines(path):
        try:
            yield number, decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            try:
                yield number, msgspec.convert(tidy(json_object(line)), kind, strict=False)
            except (InputError, msgspec.ValidationError) as error:
                if "truncated" in str(error) and not line.endswith(b"\n"):
                    notes.append(f"The last line of {path.name} is cut off, and was left out.")
                    return
                raise InputError(f"{path}:{number}: {error}".replace("`$.", "`")) from None


def times_in(path: Path, values: list[Any], lines: list[int], spelling: Spelling) -> Times:
    if not values:
        raise InputError(f"{path}: holds no requests")
    if len(set(map(type, values))) > 1 or (
        isinstance(values[0], int) and max(map(abs, values)) >> 62
    ):
        values = list(map(str, values))
    return parse_times(
        pl.Series(values), spelling, lambda row, text: InputError(f"{path}:{lines[row]}: {text}")
    )
