"""Logged request bodies, with the usage that came back if it was logged too."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cachecast.cache.records import FRAMING
from cachecast.core.errors import InputError
from cachecast.io.lines import json_rows
from cachecast.io.tables import LINE, Table, plain_name
from cachecast.io.time_column import times_of
from cachecast.io.times import Times
from cachecast.logs import prompts
from cachecast.logs.blocks import BlockLog
from cachecast.logs.body import Body, body_in
from cachecast.logs.envelope import Envelope, request_in
from cachecast.logs.prompts import History, Piece, Prompt
from cachecast.logs.reader import Reading
from cachecast.logs.recording import ModelName
from cachecast.logs.usage import TOKENS
from cachecast.providers.rules import Marker, marker

UNTIMED_GAP = 10
_NO_BODY = "row(s) without a request body"


class _Call(NamedTuple):
    line: int
    id: str | None
    model: ModelName
    times: dict[str, str]
    prompt: Prompt
    auto: int = -1
    has_body: bool = True
    lacks_history: bool = False
    lacks_marker: bool = False


def recognises(row: dict[str, Any]) -> bool:
    """A gateway that does not store prompts logs an empty list, beside usage that can be read."""
    request = request_in(row) or {}
    return bool(request.get("messages") or request.get("input"))


def _unlogged_marker(body: Body, model: str | None) -> Marker | None:
    """Claude caches only what is marked, so a gateway added a breakpoint after logging the body."""
    read, write, long_write, *_ = body.usage or [0] * 5
    marked = body.auto is not None or any(block.marker for block in body.blocks)
    if marked or "claude" not in (model or "").lower() or not read + write + long_write:
        return None
    return marker("1h") if long_write else True


def _call(
    number: int, row: dict[str, Any], histories: dict[str, History], reading: Reading
) -> _Call | str:
    """The row's request, or the reason to skip it."""
    envelope, column = Envelope(row), reading.options.columns.time
    usage, own_id = envelope.usage(reading.options.cached), envelope.id
    if usage is None and envelope.failed:
        return "failed request(s)"
    model = ModelName(envelope.text("model"), envelope.tier)
    times = envelope.times(column and plain_name(column))
    body = body_in(row, usage) if request_in(row) else None
    if body and body.model:
        model = model._replace(name=body.model)
    if body is None or all(block.is_setting for block in body.blocks):
        if not (usage and model.name):
            return "empty request(s)" if body else _NO_BODY
        # It was billed, though its body was too large to log, say.
        whole = Piece(prompts.digest(f"{own_id}{times}{number * (not own_id)}"), 1)
        prompt = prompts.prompt_of([whole], False, usage)
        return _Call(number, own_id, model, times, prompt, has_body=False)
    previous = prompts.previous_id(body)
    pieces = prompts.pieces_of(body, histories.get(previous or ""), reading)
    lacks_history = previous is not None and previous not in histories
    if own_id and not body.blocks[-1].path.startswith("messages"):
        histories[own_id] = History(pieces[body.head :], usage[-1] if usage else 0)
    added = _unlogged_marker(body, model.name)
    asked = added or body.auto
    prompt = prompts.prompt_of(pieces, bool(asked), usage)
    auto = -1 if asked is None else reading.marker(asked)
    return _Call(number, own_id, model, times, prompt, auto, True, lacks_history, bool(added))


def _calls(path: Path, reading: Reading) -> Iterator[_Call]:
    histories: dict[str, History] = {}
    for number, row in json_rows(path, reading.skipped.add):
        try:
            call = _call(number, row, histories, reading)
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
        if isinstance(call, str):
            reading.skipped.add(call, path, number)
        else:
            yield call


def _distinct(path: Path, calls: list[_Call], reading: Reading) -> Iterator[_Call]:
    # Where no body has usage beside it, a row of usage alone is the reply to one of them.
    paired = any(call.has_body and call.prompt.usage for call in calls)
    for call in calls:
        # An id may be the client's own and come again, so the prompt must be the same too.
        key = call.id, int(call.prompt.blocks[-1, 0]), *(call.prompt.usage or [])[:-1]
        if not (call.has_body or paired):
            reading.skipped.add(_NO_BODY, path, call.line)
        elif call.id and key in reading.ids:
            reading.skipped.add("copied request(s)", path, call.line)
        else:
            if call.id:
                reading.ids[key] = len(reading.ids)
            yield call


def _times(path: Path, calls: list[_Call], reading: Reading) -> Times | None:
    column = reading.options.columns.time
    names = list(dict.fromkeys(name for call in calls for name in call.times))
    if not (names or column):
        return None
    values = {name: [call.times.get(name) for call in calls] for name in names}
    table = Table(path, pl.DataFrame({LINE: [call.line for call in calls], **values}), names)
    return times_of(table, column, reading.spelling, "log.columns.time")


def _notes(path: Path, calls: list[_Call]) -> Iterator[str]:
    yield "Lengths within a prompt are estimated from characters, and scaled to any usage."
    billed = any(call.prompt.usage for call in calls)
    gaps = {
        "no usage, which are simulated but not in the bill": [
            call for call in calls if billed and not call.prompt.usage
        ],
        "usage but no body, which are billed as logged and simulated as sharing nothing": [
            call for call in calls if not call.has_body
        ],
        "cached tokens but no breakpoint, for which one is assumed on the last block": [
            call for call in calls if call.lacks_marker
        ],
        "a previous_response_id that is not earlier in the file, whose history is taken as new": [
            call for call in calls if call.lacks_history
        ],
    }
    for gap, found in gaps.items():
        if found:
            yield f"Requests with {gap}: {len(found):,}, first at {path.name}:{found[0].line}."


def read(path: Path, reading: Reading) -> BlockLog:
    calls = list(_distinct(path, list(_calls(path, reading)), reading))
    if not calls:
        return BlockLog(path, Times(np.zeros(0, np.int64), False), {}, {})
    stored: set[int] = set()
    for call in calls:
        prompts.pin(call.prompt, reading.lengths, stored, reading.blind)
    table = [
        (
            call.line,
            # The other formats of blocks know a model by its name alone.
            reading.models[call.model if call.model.tier else call.model.name],
            len(call.prompt.blocks) + 1,
            call.auto,
            *(call.prompt.usage or [-1] * 5),
        )
        for call in calls
    ]
    names = ["line", "model", "blocks", "auto", *TOKENS]
    columns = dict(zip(names, np.array(table).T.copy(), strict=True))
    columns["delay"] = np.full(len(calls), -1.0)
    framing = [0, 0, 0, FRAMING, 0]
    rows = np.concatenate([np.vstack([call.prompt.blocks, framing]) for call in calls])
    blocks = dict(zip(["id", "prefix", "marker", "role", "ends"], rows.T.copy(), strict=True))
    blocks["tokens"] = np.concatenate([prompts.lengths(c.prompt, reading.lengths) for c in calls])
    notes = list(_notes(path, calls))
    if (times := _times(path, calls, reading)) is None:
        notes.append(f"Assumed: requests come {UNTIMED_GAP} s apart, since the log has no times.")
        reading.untimed += len(calls)
        micros = np.arange(reading.untimed - len(calls), reading.untimed) * UNTIMED_GAP * 1_000_000
        times = Times(micros, False)
    return BlockLog(path, times, columns, blocks, tuple(notes))
