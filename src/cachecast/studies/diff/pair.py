"""Two request bodies, read as a log of them would be."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cachecast.cache.usage import OUTPUT
from cachecast.client.breakpoints import UNSAID
from cachecast.core.arrays import Floats, starts
from cachecast.core.errors import InputError
from cachecast.io.batches import Batch
from cachecast.io.inputs import InputFile
from cachecast.io.lines import json_rows
from cachecast.logs.body_prompts import BodyPrompt, measured_blocks
from cachecast.logs.formats import bodies
from cachecast.logs.models import LoggedModel
from cachecast.logs.options import UNTIMED_GAP
from cachecast.logs.reading import Reading
from cachecast.logs.rows import keys_of
from cachecast.logs.sketches import Sketch, sketch_of
from cachecast.logs.usage.table import first_prompt
from cachecast.logs.usage.table_files import table_of
from cachecast.providers.prices import ServiceTier
from cachecast.simulation.live import LiveRequest
from cachecast.wire.block import Block, continued
from cachecast.wire.body import request_in
from cachecast.wire.pieces import Piece

Source = Path | dict[str, Any]


class _Read(NamedTuple):
    """A row, with what a log would find beside its body."""

    row: dict[str, Any]
    place: str
    logged: LoggedModel
    id: int
    """The key of its response's id, by which a later request can continue it."""
    usage: list[int] | None


@dataclass(frozen=True)
class Side:
    """One of the two requests."""

    pieces: list[Piece]
    model: str | None
    tier: ServiceTier
    request: LiveRequest
    usage: list[int] | None

    @property
    def blocks(self) -> list[Block]:
        """Returns the blocks of its body."""
        return [piece.block for piece in self.pieces]

    @property
    def weights(self) -> Floats:
        """Returns the weight of the prompt up to the end of each of the body's blocks."""
        return np.cumsum([piece.weight for piece in self.pieces])

    def tokens_within(self, weight: float) -> float:
        """Converts a length from the start of the prompt, given as a weight, into tokens.

        A weight is an estimate from the text alone. Within a block, tokens are in proportion to it.
        """
        blocks = self.request.blocks
        content = [not piece.is_setting for piece in self.pieces]
        ends = blocks.tokens.cumsum()[blocks.blocks > 0][:-1]  # the last is the framing
        return float(np.interp(weight, np.append(0, self.weights[content]), np.append(0, ends)))


def read_pair(first: Source, second: Source, model_name: str | None) -> tuple[Side, Side]:
    """Returns the two requests, the second sent as long after the first as a log would assume."""
    reading = Reading()
    both = _read(first, reading), _read(second, reading)
    names = [reading.options.listed_name(read.logged) for read in both]
    reading.chosen_model = model_name or names[1] or names[0]
    sketches = [_sketch(read, reading) for read in both]
    sketches[1] = _with_earlier_turns(sketches[1], sketches[0], both[0], reading)
    prompts = [
        BodyPrompt(sketch.pieces, bool(sketch.body.auto), read.usage, sketch.logged_counter)
        for read, sketch in zip(both, sketches, strict=True)
    ]
    blocks, counts = measured_blocks(prompts, reading.pieces, reading.marker_number, blind=False)
    autos = [_auto_number(sketch, reading) for sketch in sketches]
    sides = []
    for number, (read, start, count) in enumerate(zip(both, starts(counts), counts, strict=True)):
        request = LiveRequest(
            time=number * UNTIMED_GAP,
            blocks=blocks.take(slice(start, start + count)),
            markers=reading.markers,
            auto=autos[number],
        )
        pieces = sketches[number].pieces
        sides.append(Side(pieces, names[number], read.logged.tier, request, read.usage))
    return sides[0], sides[1]


def _auto_number(sketch: Sketch, reading: Reading) -> int:
    """Returns the number of the body's marker for the automatic breakpoint, or UNSAID."""
    if sketch.body.auto is None:
        return UNSAID
    return reading.marker_number(sketch.body.auto)


def _read(source: Source, reading: Reading) -> _Read:
    if isinstance(source, dict):
        return _read_row(InputFile.unopened(Path("request")), 1, source, reading)
    file = InputFile.at(source)
    file.check_is_text()
    rows = list(islice(json_rows(file, skip=lambda *_: None), 2))
    if len(rows) != 1:
        raise InputError(f"{source}: must hold one request body; `replay` takes a log of them")
    return _read_row(file, *rows[0], reading)


def _read_row(file: InputFile, line: int, row: dict[str, Any], reading: Reading) -> _Read:
    """Returns a row with the model, id and usage that a log would find in it."""
    place = f"{file}:{line}"
    if request_in(row) is None:
        raise InputError(
            f"{place}: this is not a request body: it has no `messages`, `input` or `contents`"
        )
    table = table_of(file, [Batch([line], [row])], bodies.LAYOUT, reading)
    logged = first_prompt(table, bodies.LAYOUT, reading)
    usage = logged.usage[0].tolist() if logged.prompt_tokens[0] else None
    model = list(reading.models)[int(logged.model[0])]
    return _Read(row, place, model, int(logged.id[0]), usage)


def _sketch(read: _Read, reading: Reading) -> Sketch:
    sketch = sketch_of(read.row, read.logged, read.usage is not None, read.place, reading)
    if sketch is None:
        raise InputError(f"{read.place}: this request has no content")
    return sketch


def _with_earlier_turns(sketch: Sketch, earlier: Sketch, read: _Read, reading: Reading) -> Sketch:
    """Returns the sketch with the earlier request's turns and reply put in, if it continues that.

    A body continues a request by naming the id of its response.
    """
    continues = sketch.body.continues
    if continues is None or not earlier.body.can_be_continued:
        return sketch
    if keys_of(pl.Series([continues.response_id]))[0] != read.id:
        return sketch
    # The reply's text is not known, so a block of its length stands for it.
    reply_tokens = read.usage[OUTPUT] if read.usage else 0
    reply = reading.pieces.weighed(sketch.pieces[continues.position], max(reply_tokens, 1))
    turns = earlier.pieces[earlier.body.head :]
    pieces = continued(sketch.pieces, sketch.body.head, continues.position, turns, reply)
    return sketch._replace(pieces=pieces)
