"""JSON Lines, a line at a time, gzipped or not."""

import codecs
import gzip
import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from cachecast.core.errors import InputError
from cachecast.io.files import MEBIBYTE, reading

LONGEST_LINE = 128 * MEBIBYTE
CUT_OFF = "cut-off last line(s)"

Skip = Callable[[str, Path, int], None]


def opened(path: Path) -> gzip.GzipFile | BinaryIO:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def line_batches(path: Path, size: int = 4 * MEBIBYTE) -> Iterator[tuple[int, list[bytes]]]:
    """Lines with their ends, about `size` bytes at a time, and the number of the first."""
    with reading(path), opened(path) as file:
        number = 1
        while data := file.read(size):
            rest = file.readline(LONGEST_LINE)
            lines = io.BytesIO((data + rest).removeprefix(codecs.BOM_UTF8)).readlines()
            if len(rest) == LONGEST_LINE:
                raise InputError(
                    f"{path}:{number + len(lines) - 1}: is past the limit of "
                    f"{LONGEST_LINE // MEBIBYTE} MiB a line"
                )
            yield number, lines
            number += len(lines)


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank. Small batches, since many callers want only the first."""
    for first, lines in line_batches(path, MEBIBYTE // 8):
        yield from (pair for pair in enumerate(lines, first) if not pair[1].isspace())


def strict_json(text: str) -> bytes:
    """Python writes NaN for a gap, and JavaScript cuts text inside an emoji. Neither is JSON."""
    value = json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def json_object(line: bytes) -> dict[str, Any]:
    """The errors quote nothing, since the line may hold a prompt."""
    try:
        value = msgspec.json.decode(text := line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        try:
            value = json.loads(strict_json(text))
        except (ValueError, RecursionError):
            cause = str(error).removeprefix("JSON is malformed: ")
            if b"\r{" in line:
                cause = "its lines end in CR alone; save it with LF or CRLF"
            raise InputError(f"this is not valid JSON: {cause}") from None
    if not isinstance(value, dict):
        raise InputError("each line must hold one JSON object, like {...}")
    return value


def _opening(path: Path) -> bytes:
    return next(numbered_lines(path), (0, b""))[1].strip()


def is_json(path: Path) -> bool:
    return ending(path) in (".json", ".jsonl", ".ndjson") or _opening(path)[:1] in (b"{", b"[")


def is_array(path: Path) -> bool:
    """Whether it is one JSON document, and not a row on each line."""
    opening = _opening(path)
    return opening[:1] == b"[" or opening == b"{"


def json_rows(
    path: Path, skip: Skip, faults: list[InputError] | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """A bad line is an error, or is added to `faults`. A last one that is being written is not."""
    if is_array(path):
        yield from _document_rows(path)
        return
    for number, line in numbered_lines(path):
        try:
            yield number, json_object(line)
        except InputError as error:
            if "truncated" in str(error) and not line.endswith(b"\n") and number > 1:
                skip(CUT_OFF, path, number)
            elif faults is None or len(faults) > 200:
                raise InputError(f"{path}:{number}: {error}") from None
            else:
                faults.append(InputError(f"{path}:{number}: {error}"))


def _document_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    with reading(path), opened(path) as file:
        data = file.read(LONGEST_LINE)
        if len(data) == LONGEST_LINE:
            raise InputError(f"{path}: one JSON document is limited to 128 MiB; use JSON Lines")
        text = data.decode("utf-8-sig")
    try:
        rows = json.loads(strict_json(text))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: is nested too deeply, or holds too long a number") from None
    # A document has no line for a row, so errors count the rows.
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        if not isinstance(row, dict):
            raise InputError(f"{path}: item {number} is not a JSON object, like {{...}}")
        yield number, row
