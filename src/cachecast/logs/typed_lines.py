"""Decodes JSON Lines into typed records, with errors that name the line."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import polars as pl

from cachecast.core.errors import InputError
from cachecast.io.lines import CUT_OFF, is_array, json_object, json_rows, line_batches
from cachecast.io.times import Spelling, Times, parse_times
from cachecast.logs.usage import Skipped

Record = TypeVar("Record")
_UNFIT = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def typed_lines(
    path: Path, kind: type[Record], tidy: Callable[[dict[str, Any]], Any], skipped: Skipped
) -> Iterator[tuple[Sequence[int], list[Record]]]:
    """Line numbers and records, in batches. A line that does not fit `kind` goes through `tidy`."""

    def converted(number: int, row: dict[str, Any] | bytes) -> Record:
        try:
            return msgspec.convert(
                tidy(row if isinstance(row, dict) else json_object(row)), kind, strict=False
            )
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{path}:{number}: {error}".replace("`$.", "`")) from None

    def one_by_one(first: int, lines: list[bytes]) -> Iterator[tuple[int, Record]]:
        for number, line in enumerate(lines, first):
            try:
                yield number, decode(line)
            except _UNFIT as error:
                if line.strip() and "truncated" in str(error) and not line.endswith(b"\n"):
                    skipped.add(CUT_OFF, path, number)
                elif line.strip():
                    yield number, converted(number, line)

    if is_array(path):
        rows = dict(json_rows(path, skipped.add))
        yield list(rows), [converted(*pair) for pair in rows.items()]
        return
    decode = msgspec.json.Decoder(kind).decode
    for first, lines in line_batches(path):
        try:
            yield range(first, first + len(lines)), list(map(decode, lines))
        except _UNFIT:
            records = dict(one_by_one(first, lines))
            yield list(records), list(records.values())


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
