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
"""Is told of a line that is passed over: the reason, the file and the line's number."""

# Many callers of numbered_lines want only the first line.
_SMALL_BATCH = MEBIBYTE // 8
_MOST_FAULTS = 200


def opened(path: Path) -> gzip.GzipFile | BinaryIO:
    """Returns the file, open for reading bytes, and decompressed if its name ends in .gz."""
    if path.suffix.lower() == ".gz":
        return gzip.open(path)
    return path.open("rb")


def ending(path: Path) -> str:
    """Returns the suffix that tells the format, in lower case: ".csv" for log.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def line_batches(path: Path, size: int = 4 * MEBIBYTE) -> Iterator[tuple[int, list[bytes]]]:
    """Yields batches of about `size` bytes: the first line's number, and the lines with their ends.

    Raises InputError if the file cannot be read, or a line is past LONGEST_LINE.
    """
    with reading(path), opened(path) as file:
        number = 1
        while data := file.read(size):
            rest_of_line = file.readline(LONGEST_LINE)
            lines = io.BytesIO((data + rest_of_line).removeprefix(codecs.BOM_UTF8)).readlines()
            if len(rest_of_line) == LONGEST_LINE:
                raise InputError(
                    f"{path}:{number + len(lines) - 1}: is past the limit of "
                    f"{LONGEST_LINE // MEBIBYTE} MiB a line"
                )
            yield number, lines
            number += len(lines)


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yields each line that is not blank, after its number in the file."""
    for first_number, lines in line_batches(path, _SMALL_BATCH):
        for number, line in enumerate(lines, first_number):
            if not line.isspace():
                yield number, line


def strict_json(text: str) -> bytes:
    """Returns valid JSON for text that is nearly so, and raises ValueError for other text.

    Python writes NaN for a gap, and JavaScript cuts text inside an emoji. Neither is JSON.
    """
    value = json.loads(text, parse_constant=_in_place_of_constant)
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _in_place_of_constant(name: str) -> str | None:
    """Returns null for NaN, and an infinity as text."""
    if name == "NaN":
        return None
    return name


def json_object(line: bytes) -> dict[str, Any]:
    """Returns the JSON object on a line.

    Raises InputError if there is none. The error quotes nothing, since the line may hold a prompt.
    """
    try:
        text = line.decode("utf-8-sig")
        value = msgspec.json.decode(text)
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        value = _decode_leniently(text, error)
    if not isinstance(value, dict):
        raise InputError("each line must hold one JSON object, like {...}")
    return value


def _decode_leniently(text: str, strict_error: Exception) -> Any:
    """Returns the value of text that is nearly JSON, or else reports the strict decoder's error."""
    try:
        return json.loads(strict_json(text))
    except (ValueError, RecursionError):
        cause = str(strict_error).removeprefix("JSON is malformed: ")
        if "\r{" in text:
            cause = "its lines end in CR alone; save it with LF or CRLF"
        raise InputError(f"this is not valid JSON: {cause}") from None


def _first_line(path: Path) -> bytes:
    """Returns the first line that is not blank, stripped. It is empty if there is none."""
    _, line = next(numbered_lines(path), (0, b""))
    return line.strip()


def is_json(path: Path) -> bool:
    """Returns whether the file is JSON or JSON Lines, by its name or its first character."""
    if ending(path) in (".json", ".jsonl", ".ndjson"):
        return True
    return _first_line(path).startswith((b"{", b"["))


def is_array(path: Path) -> bool:
    """Returns whether the file is one JSON document, and not a row on each line.

    That is an array, or an object whose opening brace has a line to itself.
    """
    line = _first_line(path)
    return line.startswith(b"[") or line == b"{"


def json_rows(
    path: Path, skip: Skip, faults: list[InputError] | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each object in a file of JSON or JSON Lines, after its number.

    A bad line raises InputError, unless a list of `faults` is given and has room for it. A last
    line that is still being written is no fault, and is only reported to `skip`.
    """
    if is_array(path):
        yield from _document_rows(path)
        return
    for number, line in numbered_lines(path):
        try:
            yield number, json_object(line)
        except InputError as error:
            if _is_cut_off(number, line, error):
                skip(CUT_OFF, path, number)
                continue
            fault = InputError(f"{path}:{number}: {error}")
            if faults is None or len(faults) > _MOST_FAULTS:
                raise fault from None
            faults.append(fault)


def _is_cut_off(number: int, line: bytes, error: InputError) -> bool:
    """Returns whether a bad line is the unfinished end of a file that has earlier lines."""
    return "truncated" in str(error) and not line.endswith(b"\n") and number > 1


def _document_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields the items of a JSON array, or else the document itself as the only row."""
    rows = _read_json_document(path)
    if not isinstance(rows, list):
        rows = [rows]
    # A document has no line for a row, so errors count the rows.
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise InputError(f"{path}: item {number} is not a JSON object, like {{...}}")
        yield number, row


def _read_json_document(path: Path) -> Any:
    with reading(path), opened(path) as file:
        data = file.read(LONGEST_LINE)
        if len(data) == LONGEST_LINE:
            raise InputError(f"{path}: one JSON document is limited to 128 MiB; use JSON Lines")
        text = data.decode("utf-8-sig")
    try:
        return json.loads(strict_json(text))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: is nested too deeply, or holds too long a number") from None
