"""Request bodies as pieces, and the prompts that they make with their rows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cachecast.cache.usage import INPUT, LONG_WRITE, OUTPUT, UNCACHED
from cachecast.core.errors import InputError
from cachecast.core.quantities import HOUR
from cachecast.io.inputs import InputFile
from cachecast.logs.body_prompts import BodyPrompt
from cachecast.logs.models import LoggedModel
from cachecast.logs.reading import Reading
from cachecast.logs.rows import A_DAY, IN_MEMORY, LoggedRequests, keys_of
from cachecast.providers import catalogue
from cachecast.providers.markers import Marker
from cachecast.wire.apis import gemini
from cachecast.wire.block import Block, Body, continued
from cachecast.wire.body import read_body, request_in
from cachecast.wire.pieces import Piece, digest
from cachecast.wire.tokens.counter import Counter, counter_for

_NO_USAGE = "no usage, which are simulated but not in the bill"
_NO_BODY = "usage but no body, which are billed as logged and simulated as sharing nothing"
_NO_MARKER = "cached tokens but no breakpoint, for which one is assumed on the last block"
_UNSEEN = "`{}`, by which the provider adds to the prompt or edits it, and which is not simulated"
# A prefix is surely not under the minimum if its share of the usage is so many times that.
_WELL_PAST = 1.2
_RETENTIONS = {"in_memory": IN_MEMORY, "in-memory": IN_MEMORY, "24h": A_DAY}
_NO_HISTORY = (
    "a previous_response_id that is not earlier in the file, whose history is taken as new"
)


class Sketch(NamedTuple):
    """A `Body` with pieces in place of its blocks, so that text which repeats is kept once."""

    pieces: list[Piece]
    body: Body
    """Without its blocks."""
    logged_counter: Counter

    @property
    def asks_for_long(self) -> bool:
        """Returns whether it has breakpoints, and all ask for an hour or more."""
        markers = list(
            filter(None, [self.body.auto, *(piece.block.marker for piece in self.pieces)])
        )
        return bool(markers) and all(each == "long" or each >= HOUR for each in markers)


class _Response(NamedTuple):
    """What a later request takes over by naming a response."""

    turns: list[Piece]
    """The prompt that it answered, without its head."""
    output: int
    """Its own length in tokens."""


def sketch_of(
    row: Any, logged: LoggedModel, is_billed: bool, place: str, reading: Reading
) -> Sketch | None:
    """Returns the sketch of the body in a row, or None if it has no prompt.

    A request with usage is read and counted as the model that billed it did. Raises InputError,
    which names the `place`, if the body has the shape of no known API.
    """
    request = request_in(row)
    if request is None:
        return None
    as_logged = reading.listed_model(logged)
    model = as_logged if is_billed else reading.serving_model(logged)
    try:
        body = read_body(request, model)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    # Nearly all of such a prompt is in a cache object, of which usage shows more than the body.
    if body.is_empty or (is_billed and set(body.unseen) & set(gemini.SHAPE.kept_elsewhere)):
        return None
    counter = counter_for(model, body.api)
    pieces = [reading.pieces.of(block, counter) for block in body.blocks]
    return Sketch(pieces, replace(body, blocks=[]), counter_for(as_logged, body.api))


class BodyPrompts:
    """Completes each sketch with what its row and the earlier rows show."""

    def __init__(self, file: InputFile, requests: LoggedRequests, reading: Reading) -> None:
        self._file = file
        self._requests = requests
        self._reading = reading
        self._responses: dict[int, _Response] = {}
        self._gaps: defaultdict[str, list[int]] = defaultdict(list)
        """The rows that lack something, by what they lack."""

    def of(self, sketches: list[Sketch | None]) -> list[BodyPrompt]:
        """Returns the prompts, and fills in what the requests' own columns say of them."""
        requests = self._requests
        previous_response_ids = [
            sketch and sketch.body.continues and sketch.body.continues.response_id
            for sketch in sketches
        ]
        requests.parent = keys_of(pl.Series(previous_response_ids, dtype=pl.String))
        requests.says_auto = np.zeros(requests.size, np.bool_)
        requests.auto = np.zeros(requests.size, np.int64)
        requests.had_idle_markers = np.zeros(requests.size, np.bool_)
        requests.only_warms = np.array([bool(each and each.body.only_warms) for each in sketches])
        requests.retention = np.zeros(requests.size, np.int64)
        prompts: list[BodyPrompt] = []
        blocks = 0
        for row, sketch in enumerate(sketches):
            prompts.append(self._prompt(row, sketch))
            # A short line can take over a long history, so the file's size is no bound.
            blocks += len(prompts[-1].pieces)
            self._reading.room.check(self._file, len(prompts), blocks)
        # A client may use one id twice, so rows count as copies only if their prompts end alike.
        requests.prompt_digest = np.array([prompt.pieces[-1].id for prompt in prompts], np.int64)
        if requests.is_billed.any() and not requests.is_billed.all():
            self._gaps[_NO_USAGE] = np.flatnonzero(~requests.is_billed).tolist()
        return prompts

    def notes(self) -> Iterator[str]:
        """Yields what was assumed of the prompts."""
        for gap, rows in self._gaps.items():
            first = self._requests.line[rows[0]]
            yield f"Requests with {gap}: {len(rows):,}, first at {self._file.name}:{first}."

    def _prompt(self, row: int, sketch: Sketch | None) -> BodyPrompt:
        """Returns a row's prompt. Notes its response, its automatic marker and what it lacks."""
        requests = self._requests
        usage = None
        if requests.is_billed[row]:
            usage = requests.usage[row].tolist()
        if sketch is None:
            self._gaps[_NO_BODY].append(row)
            unseen = self._unseen_prompt(row)
            return BodyPrompt([unseen], has_auto=False, usage=usage, logged_counter=unseen.counter)
        for key in sketch.body.unseen:
            self._gaps[_UNSEEN.format(key)].append(row)
        requests.retention[row] = _RETENTIONS.get(str(sketch.body.retention), 0)
        pieces = self._with_earlier_turns(row, sketch)
        if requests.id[row] and sketch.body.can_be_continued:
            output = int(requests.usage[row, OUTPUT])
            self._responses[int(requests.id[row])] = _Response(pieces[sketch.body.head :], output)
        auto = sketch.body.auto
        if usage and self._lacks_marker(row, sketch, usage):
            self._gaps[_NO_MARKER].append(row)
            auto = "long" if usage[LONG_WRITE] else True
        if usage and self._has_idle_markers(row, pieces, auto, usage):
            requests.had_idle_markers[row] = True
            of = self._reading.pieces.of
            pieces = [
                of(piece.block._replace(marker=False), piece.counter)
                if piece.block.marker
                else piece
                for piece in pieces
            ]
            auto = False
        if auto is not None:
            requests.says_auto[row] = True
            requests.auto[row] = self._reading.marker_number(auto)
        return BodyPrompt(pieces, bool(auto), usage, sketch.logged_counter)

    def _unseen_prompt(self, row: int) -> Piece:
        """Returns content that no other request has, unless that is a copy of this one."""
        own_id = int(self._requests.id[row])
        if own_id:
            name = f"{own_id} {self._requests.micros[row]}"
        else:
            name = str(self._reading.next_unseen())
        block = Block("the prompt", "unseen", name)
        return self._reading.pieces.add(
            digest("unseen", name.encode()), 1, block, counter_for(None)
        )

    def _with_earlier_turns(self, row: int, sketch: Sketch) -> list[Piece]:
        """Returns the sketch's pieces, with the turns of any earlier response that it names."""
        if sketch.body.continues is None:
            return sketch.pieces
        weighed = self._reading.pieces.weighed
        pieces, position = list(sketch.pieces), sketch.body.continues.position
        if earlier := self._responses.get(int(self._requests.parent[row])):
            reply = weighed(pieces[position], max(earlier.output, 1))
            return continued(pieces, sketch.body.head, position, earlier.turns, reply)
        # That response is not in the file, so one piece stands for all the input that is not seen.
        self._gaps[_NO_HISTORY].append(row)
        unseen = self._requests.usage[row, INPUT].sum() - sum(piece.weight for piece in pieces)
        pieces[position] = weighed(pieces[position], max(unseen, 1))
        return pieces

    def _has_idle_markers(
        self, row: int, pieces: list[Piece], auto: Marker | None, usage: list[int]
    ) -> bool:
        """Returns whether nothing was cached, though a prefix well past the minimum is marked."""
        total = sum(usage[INPUT])
        if total != usage[UNCACHED] or self._requests.lacks_write_count[row]:
            return False
        weights = np.cumsum([piece.weight for piece in pieces])
        is_marked = [bool(piece.block.marker) for piece in pieces]
        marked = weights[-1] if auto else weights[is_marked].max(initial=0)
        model = self._reading.listed_model(self._reading.logged_model(self._requests.model[row]))
        if not (marked and model and model.rules.has_breakpoints):
            return False
        return bool(total * marked / weights[-1] > _WELL_PAST * model.rules.min_tokens)

    def _lacks_marker(self, row: int, sketch: Sketch, usage: list[int]) -> bool:
        """Returns whether tokens were cached without a marker, on a model that needs one.

        A gateway must then have added the marker after it logged the body.
        """
        is_marked = any(piece.block.marker for piece in sketch.pieces)
        if is_marked or sketch.body.auto is not None or sum(usage[INPUT]) == usage[UNCACHED]:
            return False
        name = self._reading.model_name(int(self._requests.model[row]))
        return name is not None and catalogue.caches_only_at_markers(name)
