"""Mooncake traces: a length, and an id for each block of 512 tokens."""

import re
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np

from cachecast.core import quantities
from cachecast.core.arrays import Array, Ints, first_true
from cachecast.core.compiled import kernel
from cachecast.core.errors import InputError
from cachecast.io.inputs import InputFile
from cachecast.logs.format import Format, one_by_one
from cachecast.logs.hashed_blocks import hashed_blocks
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedRequests, Tokens, only_output
from cachecast.logs.typed_lines import TypedLines, times_in

_BLOCK = 512
_SKIPPED = tuple(b"[] \t\r")
_FILLED = msgspec.Meta(min_length=1)
_IDS = msgspec.json.Decoder(Annotated[list[int | Annotated[str, _FILLED]], _FILLED], strict=False)
_ZERO, _NINE, _COMMA, _LINE_END = b"09,\n"
# Larger ids, and names, are numbered from here on.
_SMALL_IDS = 1 << 40
_SMALL_NUMBER = re.compile(r"0|[1-9][0-9]{0,12}")


class Line(msgspec.Struct, gc=False):
    """A request."""

    timestamp: int | float | str
    input_length: Tokens
    hash_ids: msgspec.Raw
    """Left as text, since a Python object for each id would take most of the time."""
    output_length: Tokens = 0


def recognises(row: dict[str, Any]) -> bool:
    """Returns whether the row has the ids of blocks."""
    return "hash_ids" in map(quantities.word, row)


def read(file: InputFile, reading: Reading) -> Log:
    """Returns the file's requests, each with a breakpoint on its last whole block."""
    numbers: list[int] = []
    lines: list[Line] = []
    for some_numbers, some_lines in TypedLines(file, Line, _tidy, reading.skipped).batches():
        numbers += some_numbers
        lines += some_lines
        reading.room.check(file, len(lines))

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), lines))

    spelling = reading.spelling._replace(unit=reading.options.unit or "ms")
    times = times_in(file, column("timestamp"), numbers, spelling)
    ids, counts = _small_ids(column("hash_ids")) or _any_ids(file, numbers, lines, reading)
    lengths = np.array(column("input_length"))
    last_tokens = lengths - _BLOCK * (counts - 1)
    if (row := first_true((last_tokens < 1) | (last_tokens > _BLOCK))) is not None:
        raise InputError(
            f"{file}:{numbers[row]}: hash_ids must list an id for each {_BLOCK} tokens, and "
            f"{counts[row]} do not fit an input_length of {lengths[row]}"
        )
    blocks, block_counts = hashed_blocks(
        ids, counts, last_tokens, _BLOCK, reading.marker_number(True), reading.file_count == 1
    )
    requests = LoggedRequests(
        line=np.array(numbers),
        micros=times.micros,
        usage=only_output(np.array(column("output_length"))),
        has_output=np.ones(len(lines), np.bool_),
        block_count=block_counts,
    )
    return Log(file, requests, has_dates=times.dated, content=blocks, markers_assumed=True)


def _tidy(row: dict[str, Any]) -> Any:
    """Returns the row with its keys in standard form, and its ids as JSON text again."""
    line = {quantities.word(key): value for key, value in row.items()}
    return line | {"hash_ids": msgspec.Raw(msgspec.json.encode(line.get("hash_ids")))}


def _small_ids(lists: list[msgspec.Raw]) -> tuple[Ints, Ints] | None:
    """Returns all the ids and how many each request has, or None unless all are small numbers."""
    text = b"\n".join([*lists, b""])
    ids = np.empty(text.count(b",") + len(lists), np.int64)
    counts = np.zeros(len(lists), np.int64)
    are_plain_lists = text.count(b"[") == len(lists) == text.count(b"\n")
    if are_plain_lists and _parse_small_numbers(np.frombuffer(text, np.uint8), ids, counts):
        return ids, counts
    return None


@kernel
def _parse_small_numbers(text: Array, ids: Ints, counts: Ints) -> bool:
    """Fills in the ids of a list on each line, or returns False if any is no small number."""
    found = line = number = digits = 0
    for byte in text:
        if _ZERO <= byte <= _NINE:
            number = 10 * number + byte - _ZERO
            digits += 1
            if number >= _SMALL_IDS:
                return False
        elif byte in (_COMMA, _LINE_END):
            if not digits:
                return False
            ids[found] = number
            found += 1
            counts[line] += 1
            line += byte == _LINE_END
            number = digits = 0
        elif byte not in _SKIPPED:
            return False
    return True


def _any_ids(
    file: InputFile, numbers: list[int], lines: list[Line], reading: Reading
) -> tuple[Ints, Ints]:
    """Returns what `_small_ids` does, for large numbers and names too. It is much slower."""
    ids, counts = [], []
    for number, line in zip(numbers, lines, strict=True):
        try:
            names = _IDS.decode(line.hash_ids)
        except (msgspec.DecodeError, UnicodeDecodeError):
            message = "hash_ids must list one or more whole numbers or strings"
            raise InputError(f"{file}:{number}: {message}") from None
        ids += [_number_of(str(name), reading) for name in names]
        counts.append(len(names))
    return np.array(ids), np.array(counts)


def _number_of(name: str, reading: Reading) -> int:
    """Returns a small number as it is, so that it names the same block in every file."""
    if _SMALL_NUMBER.fullmatch(name) and int(name) < _SMALL_IDS:
        return int(name)
    return _SMALL_IDS + reading.block_ids[name.encode()]


FORMAT = Format("mooncake", recognises, one_by_one(read))
