"""JSON, as a row on each line or as whole documents."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from cachecast.core.errors import InputError
from cachecast.io.batches import Batch, batched
from cachecast.io.batches import NumberedRow as NumberedRow
from cachecast.io.files import MEBIBYTE, reading
from cachecast.io.inputs import InputFile

LONGEST_LINE = 128 * MEBIBYTE
CUT_OFF = "cut-off last line(s)"

Skip = Callable[[str, InputFile, int], None]
"""Is told of a line that is passed over: the reason, the file and the line's number."""

# Many callers of numbered_lines want only the first line.
_SMALL_BATCH = MEBIBYTE // 8
_MOST_FAULTS = 200
_OBJECT = msgspec.json.Decoder(dict)
_OPENS_JSON = re.compile(rb"\s*(\{\s*(\"|$)|\[\s*(\{|$))")
_EVENT = re.compile(rb"(event|data|id|retry|):\s")
_NOT_SPACE = re.compile(r"\S")


def line_batches(file: InputFile, size: int = 4 * MEBIBYTE) -> Iterator[tuple[int, list[bytes]]]:
    """Yields batches of about `size` bytes: the first line's number, and the lines with their ends.

    Raises InputError if the file cannot be read, or a line is past LONGEST_LINE.
    """
    with file.opened() as stream:
        number = 1
        while data := stream.read(size):
            rest_of_line = stream.readline(LONGEST_LINE)
            file.note_read(stream)
            lines = io.BytesIO((data + rest_of_line).removeprefix(codecs.BOM_UTF8)).readlines()
            if len(rest_of_line) == LONGEST_LINE:
                raise InputError(
                    f"{file}:{number + len(lines) - 1}: is past the limit of "
                    f"{LONGEST_LINE // MEBIBYTE} MiB a line"
                )
            yield number, lines
            number += len(lines)


def numbered_lines(file: InputFile) -> Iterator[tuple[int, bytes]]:
    """Yields each line that is not blank, after its number in the file."""
    for first_number, lines in line_batches(file, _SMALL_BATCH):
        yield from _not_blank(first_number, lines)


def _not_blank(first_number: int, lines: list[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(lines, first_number):
        if not line.isspace():
            yield number, line


def _strict_json(text: str) -> bytes:
    """Returns valid JSON for text that is nearly so, and raises ValueError for other text.

    Python writes NaN for a gap, and JavaScript cuts text inside an emoji. Neither is JSON.
    """
    return _encoded(json.loads(text, parse_constant=_in_place_of_constant))


def objects_on(line: str) -> Iterator[bytes]:
    """Yields each object on a line as valid JSON, and raises ValueError at any other text.

    There are two where files without a last line end were joined.
    """
    for value in _values_in(line):
        if not isinstance(value, dict):
            raise ValueError("this is no object")
        yield _encoded(value)


def _values_in(text: str, position: int = 0) -> Iterator[Any]:
    """Yields the values, in JSON or nearly so, that follow one another from this position."""
    decoder = json.JSONDecoder(parse_constant=_in_place_of_constant)
    while start := _NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        yield value


def _encoded(value: Any) -> bytes:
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
        return json.loads(_strict_json(text))
    except (ValueError, RecursionError):
        cause = str(strict_error).removeprefix("JSON is malformed: ")
        if "\r{" in text:
            cause = "its lines end in CR alone; save it with LF or CRLF"
        raise InputError(f"this is not valid JSON: {cause}") from None


def _first_lines(file: InputFile) -> list[bytes]:
    """Returns the first two lines that are not blank. A line that is not there is empty."""
    lines = [line.rstrip() for _, line in islice(numbered_lines(file), 2)]
    return [*lines, b"", b""][:2]


def is_json(file: InputFile) -> bool:
    """Returns whether the file is JSON or JSON Lines, by its name or how it begins."""
    if file.ending in (".json", ".jsonl", ".ndjson"):
        return True
    first, second = _first_lines(file)
    return bool(_OPENS_JSON.match(first) or _OPENS_JSON.match(second) or _EVENT.match(first))


def is_document(file: InputFile) -> bool:
    """Returns whether the file is JSON that spans lines, and not a row on each line.

    That is an array, or an object that its first line leaves open. A title may stand above it.
    """
    first, second = _first_lines(file)
    if not first.lstrip().startswith((b"{", b"[")):
        return second in (b"{", b"[")
    is_left_open = first.endswith((b"{", b"[")) or (first.endswith(b",") and second[:1].isspace())
    return is_left_open or first.lstrip().startswith(b"[")


def json_rows(
    file: InputFile, skip: Skip, faults: list[InputError] | None = None
) -> Iterator[NumberedRow]:
    """Yields each object in a file of JSON, JSON Lines or server-sent events, after its number.

    A bad line raises InputError, unless a list of `faults` is given and has room for it. A last
    line that is still being written is no fault, and is only reported to `skip`.
    """
    if is_document(file):
        yield from _document_rows(file)
    else:
        yield from _rows_on(numbered_lines(file), file, skip, faults)


def json_batches(file: InputFile, skip: Skip) -> Iterator[Batch]:
    """Yields the same rows as `json_rows`, but many at a time."""
    if is_document(file):
        yield from batched(_document_rows(file))
        return
    for first, lines in line_batches(file, _SMALL_BATCH):
        try:
            objects = list(map(_OBJECT.decode, lines))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            yield from batched(_rows_on(_not_blank(first, lines), file, skip, faults=None))
        else:
            yield Batch(range(first, first + len(lines)), objects)


def _rows_on(
    lines: Iterable[tuple[int, bytes]], file: InputFile, skip: Skip, faults: list[InputError] | None
) -> Iterator[NumberedRow]:
    for number, line in lines:
        try:
            if (payload := event_payload(line)) is not None:
                yield number, json_object(payload)
        except InputError as error:
            if _is_cut_off(number, line, error):
                skip(CUT_OFF, file, number)
                continue
            fault = InputError(f"{file}:{number}: {error}")
            if faults is None or len(faults) > _MOST_FAULTS:
                raise fault from None
            faults.append(fault)


def event_payload(line: bytes) -> bytes | None:
    """Returns the JSON on a line of server-sent events, or None if it has none.

    Any other line is returned as it is.
    """
    if not _EVENT.match(line):
        return line
    field, _, value = line.partition(b":")
    if field != b"data" or value.strip() in (b"", b"[DONE]"):
        return None
    return value


def _is_cut_off(number: int, line: bytes, error: InputError) -> bool:
    """Returns whether a bad line is the unfinished end of a file that has earlier lines."""
    return "truncated" in str(error) and not line.endswith(b"\n") and number > 1


def _document_rows(file: InputFile) -> Iterator[NumberedRow]:
    """Yields the items of each JSON array in the file, and each other document as one row."""
    rows = []
    for document in json_documents(file):
        rows += document if isinstance(document, list) else [document]
    # A document has no line for a row, so errors count the rows.
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise InputError(f"{file}: item {number} is not a JSON object, like {{...}}")
        yield number, row


def json_documents(file: InputFile) -> list[Any]:
    """Returns the JSON documents that follow one another in the file, below any title."""
    data = file.read(LONGEST_LINE, "one JSON document is limited to 128 MiB; use JSON Lines")
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return [msgspec.json.decode(data)]
    with reading(file.path):
        text = data.decode("utf-8-sig")
    position = re.match(r"(\s*[^\s{\[].*\n)?", text).end()  # type: ignore[union-attr]
    try:
        return [json.loads(_encoded(document)) for document in _values_in(text, position)]
    except json.JSONDecodeError as error:
        cause = error.msg
        if not text[error.pos :].strip() or cause.startswith("Unterminated"):
            cause = "it is cut off"
        raise InputError(f"{file}:{error.lineno}: this is not valid JSON: {cause}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{file}: is nested too deeply, or holds too long a number") from None
