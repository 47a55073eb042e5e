"""JSON Lines, a line at a time, gzipped or not."""

import codecs
import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from cachecast.errors import InputError
from cachecast.files import MEBIBYTE, reading

LONGEST_LINE = 128 * MEBIBYTE


def opened(path: Path) -> gzip.GzipFile | BinaryIO:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb", MEBIBYTE)


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers and their line ends."""
    with reading(path), opened(path) as file:
        number = 0
        while line := file.readline(LONGEST_LINE):
            number += 1
            if len(line) == LONGEST_LINE:
                raise InputError(
                    f"{path}:{number}: is past the limit of {LONGEST_LINE // MEBIBYTE} MiB a line"
                )
            if not line.isspace():
                yield number, line.removeprefix(codecs.BOM_UTF8)


def json_object(line: bytes) -> dict[str, Any]:
    """The errors quote nothing, since the line may hold a prompt."""
    try:
        value = msgspec.json.decode(line.decode())
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        raise InputError(f"this is not valid JSON: {cause}") from None
    if not isinstance(value, dict):
        raise InputError("each line must hold one JSON object, like {...}")
    return value
