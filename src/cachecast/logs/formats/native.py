"""cachecast's own trace: a request per line, as blocks with ids and lengths."""

from array import array
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from cachecast.cache.stops import ROLES
from cachecast.core import quantities
from cachecast.core.errors import InputError, nearest, unknown
from cachecast.core.quantities import LONGEST_TIME
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedModel, LoggedRequests, Tokens, only_output
from cachecast.logs.typed_lines import TypedLines, times_in
from cachecast.prompts.index import Blocks
from cachecast.providers.markers import marker
from cachecast.traffic.segment import role_name

_OTHER_NAMES = {"timestamp": "time", "cache_control": "cache", "ttl": "cache"}
_UNSTATED = -1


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
    """Returns whether the row has blocks."""
    return "blocks" in map(quantities.word, row)


def read(path: Path, reading: Reading) -> Log:
    """Returns the file's requests, with their blocks."""
    trace = _Trace(reading)
    for numbers, lines in TypedLines(path, Line, _tidy, reading.skipped).batches():
        for number, line in zip(numbers, lines, strict=True):
            try:
                trace.add(number, line)
            except InputError as error:
                raise InputError(f"{path}:{number}: {error}") from None
    line_numbers, models, counts, outputs = _columns(trace.requests, 4)
    times = times_in(path, trace.times, line_numbers.tolist(), reading.spelling)
    first_tokens = np.array(trace.first_tokens)
    requests = LoggedRequests(
        line=line_numbers,
        micros=times.micros,
        model=models,
        usage=only_output(outputs.clip(0)),
        has_output=outputs != _UNSTATED,
        first_token=first_tokens,
        has_first_token=first_tokens != _UNSTATED,
        block_count=counts,
    )
    ids, tokens, markers, roles = _columns(trace.blocks, 4)
    ones = np.ones(len(ids), np.int64)
    blocks = Blocks(id=ids, tokens=tokens, marker=markers, role=roles, blocks=ones, messages=ones)
    return Log(path, requests, has_dates=times.dated, content=blocks)


def _columns(rows: "array[int]", width: int) -> Any:
    """Returns the columns of a flat array that holds rows of `width` numbers."""
    return np.array(rows, np.int64).reshape(-1, width).T.copy()


class _ReadOnce(dict[Any, int]):
    """A dict that fills in a missing key by calling `read`, so that each spelling is read once."""

    def __init__(self, read: Callable[[Any], int]) -> None:
        self._read = read

    def __missing__(self, key: Any) -> int:
        self[key] = self._read(key)
        return self[key]


class _Trace:
    """Gathers a file's lines as plain numbers, row after row."""

    def __init__(self, reading: Reading) -> None:
        self._ids = reading.block_ids
        self._models = _ReadOnce(lambda name: reading.models[LoggedModel(name)])
        self._markers = _ReadOnce(lambda value: reading.marker_number(marker(value or False)))
        self._roles = _ReadOnce(_role_number)
        self.times: list[int | float | str] = []
        self.first_tokens = array("d")
        self.requests = array("q")
        self.blocks = array("q")

    def add(self, number: int, line: Line) -> None:
        """Takes in the next line."""
        self.times.append(line.time)
        self.first_tokens.append(_or_unstated(line.first_token))
        model = self._models[line.model]
        self.requests.extend((number, model, len(line.blocks), _or_unstated(line.output_tokens)))
        ids, markers, roles = self._ids, self._markers, self._roles
        for block in line.blocks:
            self.blocks.extend(
                (ids[str(block.id)], block.tokens, markers[block.cache], roles[block.role])
            )


def _or_unstated(value: Any) -> Any:
    if value is None:
        return _UNSTATED
    return value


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
