"""cachecast's own trace: a request per line, as blocks with ids and lengths."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np

from cachecast.core import quantities
from cachecast.core.errors import InputError, nearest, unknown
from cachecast.core.quantities import LONGEST_TIME
from cachecast.core.roles import ROLES
from cachecast.io.inputs import InputFile
from cachecast.logs.format import Format, one_by_one
from cachecast.logs.models import LoggedModel
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedRequests, Tokens, only_output
from cachecast.logs.typed_lines import TypedLines, times_in
from cachecast.prompts.index import Blocks
from cachecast.providers.markers import marker
from cachecast.traffic.segment import role_name

_OTHER_NAMES = {"timestamp": "time", "cache_control": "cache", "ttl": "cache"}


class Block(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A block of a prompt."""

    id: str | int
    tokens: Tokens
    cache: bool | str | None = None
    role: str | None = None


class Line(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A request."""

    time: int | float | str
    blocks: Annotated[list[Block], msgspec.Meta(min_length=1)]
    model: str | None = None
    first_token: Annotated[float, msgspec.Meta(ge=0, le=LONGEST_TIME)] | None = None
    output_tokens: Tokens | None = None


def recognises(row: dict[str, Any]) -> bool:
    """Returns whether the row has blocks, and no usage that they would leave unread."""
    names = set(map(quantities.word, row))
    return "blocks" in names and "usage" not in names


def read(file: InputFile, reading: Reading) -> Log:
    """Returns the file's requests, with their blocks."""
    numbering = _Numbering(reading)
    stamps: list[int | float | str] = []
    request_parts, block_parts = [], []
    for numbers, lines in TypedLines(file, Line, _tidy, reading.skipped).batches():
        stamps += [line.time for line in lines]
        request_parts.append(numbering.requests(numbers, lines))
        try:
            block_parts.append(numbering.blocks(lines))
        except InputError:
            _raise_at_its_line(file, numbers, lines, numbering)
            raise
        reading.room.check(file, len(stamps), sum(blocks.size for blocks in block_parts))
    requests = LoggedRequests.joined(request_parts)
    times = times_in(file, stamps, requests.line.tolist(), reading.spelling)
    requests.micros = times.micros
    return Log(file, requests, has_dates=times.dated, content=Blocks.joined(block_parts))


def _raise_at_its_line(
    file: InputFile, numbers: Sequence[int], lines: list[Line], numbering: "_Numbering"
) -> None:
    """Reads a faulty batch again line by line, to raise its error with the number of the line."""
    for number, line in zip(numbers, lines, strict=True):
        try:
            numbering.blocks([line])
        except InputError as error:
            raise InputError(f"{file}:{number}: {error}") from None


class _ReadOnce(dict[Any, int]):
    """A dict that fills in a missing key by calling `read`, so that each spelling is read once."""

    def __init__(self, read: Callable[[Any], int]) -> None:
        self._read = read

    def __missing__(self, key: Any) -> int:
        self[key] = self._read(key)
        return self[key]


class _Numbering:
    """Turns batches of lines into columns of numbers."""

    def __init__(self, reading: Reading) -> None:
        self._ids = reading.block_ids
        self._models = _ReadOnce(lambda name: reading.models[LoggedModel(name)])
        self._markers = _ReadOnce(lambda value: reading.marker_number(marker(value or False)))
        self._roles = _ReadOnce(_role_number)

    def requests(self, numbers: Sequence[int], lines: list[Line]) -> LoggedRequests:
        """Returns the requests on the lines of these numbers, without their times."""
        # What a line leaves out becomes NaN.
        outputs = np.array([line.output_tokens for line in lines], np.float64)
        first_tokens = np.array([line.first_token for line in lines], np.float64)
        return LoggedRequests(
            line=np.array(numbers, np.int64),
            model=np.array([self._models[line.model] for line in lines], np.int64),
            usage=only_output(np.nan_to_num(outputs).astype(np.int64)),
            has_output=~np.isnan(outputs),
            first_token=np.nan_to_num(first_tokens),
            has_first_token=~np.isnan(first_tokens),
            block_count=np.array([len(line.blocks) for line in lines], np.int64),
        )

    def blocks(self, lines: list[Line]) -> Blocks:
        """Returns the blocks of these lines, or raises InputError for a bad lifetime or role."""
        blocks = [block for line in lines for block in line.blocks]
        ones = np.ones(len(blocks), np.int64)
        return Blocks(
            id=np.array([self._ids[str(block.id)] for block in blocks], np.int64),
            tokens=np.array([block.tokens for block in blocks], np.int64),
            marker=np.array([self._markers[block.cache] for block in blocks], np.int64),
            role=np.array([self._roles[block.role] for block in blocks], np.int64),
            blocks=ones,
            messages=ones,
        )


def _role_number(name: str | None) -> int:
    known = role_name(name or "user")
    if known not in ROLES:
        raise InputError(unknown("role", name, ROLES))
    return ROLES.index(known)


def _tidy(row: dict[str, Any]) -> Any:
    """Returns a line that was written by hand, with its names and quantities in standard form."""
    line = _tidied(row, Line, first_token=_seconds, output_tokens=quantities.tokens)
    if isinstance(line.get("blocks"), list):
        line["blocks"] = [_tidied(each, Block, tokens=quantities.tokens) for each in line["blocks"]]
    return line


def _tidied(row: Any, kind: type[msgspec.Struct], **readers: Callable[[str], Any]) -> Any:
    """Returns the row with only the fields of `kind`, under their proper names.

    A field that is written as text goes through the one of `readers` that has its name.
    """
    if not isinstance(row, dict):
        return row
    tidy = {}
    for key, value in row.items():
        name = _field_named(key, kind.__struct_fields__)
        if name in readers and isinstance(value, str):
            tidy[name] = readers[name](value)
        elif name in kind.__struct_fields__:
            tidy[name] = value
    return tidy


@lru_cache(maxsize=1000)
def _field_named(key: str, fields: tuple[str, ...]) -> str:
    """Returns the field that a key stands for, or raises InputError if it looks misspelled.

    Any other key is the user's own, and comes back as a name that is not among the `fields`.
    """
    name = str(quantities.word(key))
    if name in fields:
        return name
    if any(abs(len(close) - len(key)) <= 2 for close in nearest(key, fields, cutoff=0.75)):
        raise InputError(unknown("key", key, fields))
    return _OTHER_NAMES.get(name, name)


def _seconds(text: str) -> float:
    has_unit = text.strip()[-1:].isalpha()
    if has_unit:
        return quantities.seconds(text)
    return quantities.seconds(f"{text}s")


FORMAT = Format("native", recognises, one_by_one(read))
