"""Decodes JSON Lines into typed records, with errors that name the line."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import polars as pl

from cachecast.errors import InputError
from cachecast.logs.usage import Skipped
from cachecast.reading.lines import CUT_OFF, is_array, json_object, json_rows, numbered_lines
from cachecast.reading.times import Spelling, Times, parse_times

Record = TypeVar("Record")


def typed_lines(
    path: Path, kind: type[Record], tidy: Callable[[dict[str, Any]], Any], skipped: Skipped
) -> Iterator[tuple[int, Record]]:
    """A line that does not fit `kind` as it stands goes through `tidy` first."""

    def converted(number: int, row: dict[str, Any] | bytes) -> Record:
        try:
            return msgspec.convert(
                tidy(row if isinstance(row, dict) else json_object(row)), kind, strict=False
            )
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{path}:{number}: {error}".replace("`$.", "`")) from None

    if is_array(path):
        yield from (
            (number, converted(number, row)) for number, row in json_rows(path, skipped.add)
        )
        return
    decode = msgspec.json.Decoder(kind).decode
    for number, line in numbered_lines(path):
        try:
            yield number, decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            if "truncated" in str(error) and not line.endswith(b"\n"):
                skipped.add(CUT_OFF, path, number)
            else:
                yield number, converted(number, line)


def times_in(path: Path, values: list[Any], lines: list[int], spelling: Spelling) -> Times:
    if not values:
        raise InputError(f"{path}: holds no requests")
    if (
        len(set(map(type, values))) > 1
        or isinstance(values[0], dict | list)
        or (isinstance(values[0], int) and max(map(abs, values)) >> 62)
    ):
        values = [None if value is None else str(value) for value in values]
    return parse_times(
        pl.Series(values), spelling, lambda row, text: InputError(f"{path}:{lines[row]}: {text}")
    )
