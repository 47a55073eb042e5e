"""cachecast's own trace: a request per line, as blocks with ids and lengths."""

from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from cachecast.cache.records import ROLES
from cachecast.core import quantities
from cachecast.core.errors import InputError, nearest, unknown
from cachecast.core.quantities import LONGEST_TIME
from cachecast.logs.blocks import BlockLog
from cachecast.logs.reader import Reading
from cachecast.logs.typed_lines import times_in, typed_lines
from cachecast.logs.usage import Tokens
from cachecast.providers.rules import marker
from cachecast.traffic.segment import role_name


class Block(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    id: str | int
    tokens: Tokens
    cache: bool | str | None = None
    role: str | None = None


class Line(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    time: int | float | str
    blocks: Annotated[list[Block], msgspec.Meta(min_length=1)]
    model: str | None = None
    first_token: Annotated[float, msgspec.Meta(ge=0, le=LONGEST_TIME)] | None = None
    output_tokens: Tokens | None = None


def recognises(first: dict[str, Any]) -> bool:
    return "blocks" in map(quantities.word, first)


@lru_cache(maxsize=1000)
def _field(key: str, fields: tuple[str, ...]) -> str | None:
    """Other keys are the user's own, unless they look like a slip of the pen."""
    name = quantities.word(key)
    if name in fields:
        return str(name)
    if any(abs(len(close) - len(key)) <= 2 for close in nearest(key, fields, cutoff=0.75)):
        raise InputError(unknown("key", key, fields))
    return {"timestamp": "time", "cache_control": "cache", "ttl": "cache"}.get(str(name))


def _tidied(row: Any, fields: tuple[str, ...], **readers: Callable[[Any], Any]) -> Any:
    if not isinstance(row, dict):
        return row
    named = {_field(key, fields): value for key, value in row.items()}
    return {
        key: readers[key](value) if key in readers and isinstance(value, str) else value
        for key, value in named.items()
        if key in fields
    }


def _seconds(text: str) -> float:
    return quantities.seconds(text if text.strip()[-1:].isalpha() else f"{text}s")


def _tidy(row: dict[str, Any]) -> Any:
    line = _tidied(
        row, Line.__struct_fields__, first_token=_seconds, output_tokens=quantities.tokens
    )
    if isinstance(line.get("blocks"), list):
        fields = Block.__struct_fields__
        line["blocks"] = [_tidied(b, fields, tokens=quantities.tokens) for b in line["blocks"]]
    return line


class _Choices(dict[Any, int]):
    """Reads each different spelling once."""

    def __init__(self, read: Callable[[Any], int]) -> None:
        self._read = read

    def __missing__(self, key: Any) -> int:
        self[key] = self._read(key)
        return self[key]


def _role_number(name: str | None) -> int:
    if (known := role_name(name or "user")) not in ROLES:
        raise InputError(unknown("role", name, ROLES))
    return ROLES.index(known)


def read(path: Path, reading: Reading) -> BlockLog:
    markers = _Choices(lambda value: reading.marker(marker(value or False)))
    roles, ids = _Choices(_role_number), reading.ids
    times: list[Any] = []
    calls: list[float] = []
    blocks = array("q")
    batches = typed_lines(path, Line, _tidy, reading.skipped)
    for number, line in chain.from_iterable(zip(*batch, strict=True) for batch in batches):
        times.append(line.time)
        delay, output = line.first_token, line.output_tokens
        calls += number, reading.models[line.model], len(line.blocks)
        calls += -1 if output is None else output, -1 if delay is None else delay
        try:
            for block in line.blocks:
                blocks.extend(
                    (ids[str(block.id)], block.tokens, markers[block.cache], roles[block.role])
                )
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
    *whole, delays = np.array(calls, np.float64).reshape(-1, 5).T
    return BlockLog(
        path,
        times_in(path, times, [int(number) for number in calls[::5]], reading.spelling),
        _columns(["line", "model", "blocks", "output"], whole) | {"delay": delays.copy()},
        _columns(["id", "tokens", "marker", "role"], np.array(blocks).reshape(-1, 4).T),
    )


def _columns(names: list[str], values: Iterable[Any]) -> dict[str, Any]:
    return {name: column.astype(np.int64) for name, column in zip(names, values, strict=True)}
