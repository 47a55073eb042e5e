"""How a change to request bodies is told: in sentences, and on one of the user's own requests."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import EXPLICIT, IMPLICIT, has_flag
from cachecast.core.arrays import Bools, Ints, occurrences
from cachecast.core.errors import either
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.bodies.places import (
    END,
    HISTORY,
    LAST_REPLY,
    LAST_SYSTEM,
    LAST_TOOL,
    MOVED,
    SHARED,
    START,
    Places,
)
from cachecast.replaying.bodies.rearranging import ALL_TOOLS
from cachecast.replaying.traffic import LoggedPrompts
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.config import NO_CHANGE, Config, Slot
from cachecast.studies.optimize.logs.prompt_choices import mend_of
from cachecast.studies.optimize.logs.space import BREAKPOINTS, MOVE, SORT, LogSpace
from cachecast.studies.results.advice import markable_words, path_words
from cachecast.studies.results.findings import Row

_MOVED_HERE = "moved here"
_MOVED = {"timestamp": "the timestamp", "id": "the id"}
# Sorting mends all three at once, and the saving may need more than the one that is found first.
_SORTED = {
    "key order": "Sort the keys in {}, and any lists that vary in order.",
    "item order": "Sort the lists in {}, and any keys that vary in order.",
    "whitespace": "Make the white space in {} the same in every request, and any order too.",
}


def mend_sentences(space: LogSpace, config: Config, slot: Slot) -> str:
    """Returns a sentence for each path that the configuration moves or sorts."""
    paths = [p for p in space.value(config, slot) or () if p not in (space.present[slot] or ())]
    sentences = []
    for path in paths:
        kind = _kind_mended(space, config, slot, path)
        if slot == MOVE:
            sentences.append(_move_sentence(space, config, path, kind))
        elif path == ALL_TOOLS:
            sentences.append(
                "Sort the tools by name, and keep the keys and lists in them in order."
            )
        else:
            sentences.append(_SORTED.get(kind, "Sort all that is in {}.").format(path_words(path)))
    return " ".join(sentences) or f"Do not {slot.key} anything."


def _kind_mended(space: LogSpace, config: Config, slot: Slot, path: str) -> str:
    """Returns the kind of difference that is left when all else is mended."""
    others = tuple(each for each in space.value(config, slot) if each != path)
    for without in (space.with_(config, {slot: others or None}), NO_CHANGE):
        for spot in space.recording_of(without).spots.values():
            difference = spot.difference
            # A request without the timestamp differs from one with it by mere text.
            if difference and difference.kind != "text" and mend_of(difference) == (slot, path):
                return difference.kind
    return "text"


def _move_sentence(space: LogSpace, config: Config, path: str, kind: str) -> str:
    """Returns what moves out of the blocks at a path, and where most requests then have it."""
    recording = space.recording_of(config)
    assert recording.is_moved is not None
    body = BodyStops(recording.log, recording.prompts)
    is_own = body.at(path)
    moved = body.last_of_each(recording.is_moved & is_own)
    what = _MOVED.get(kind, "what varies")
    if len(moved):
        parts = np.bincount(body.owner, recording.is_moved & is_own)[body.owner[moved]]
        if (count := round(np.median(parts))) > 1:
            what = f"the {count} parts that vary"
            what += f", {_MOVED[kind]} among them," if kind in _MOVED else ""
    whither = _destination(body, recording.is_moved, moved, path)
    plan = space.plan_of(space.configured(config))
    if any(planned.rules.offer.is_rented for planned in plan.models):
        whither += ", in `contents`"
    return f"Move {what} from {path_words(path)} {whither}."


def _destination(body: BodyStops, is_moved: Bools, moved: Ints, path: str) -> str:
    staying = np.flatnonzero(body.is_content & ~is_moved)
    following = staying.searchsorted(moved)
    is_last = np.append(body.owner[staying], -1)[following] != body.owner[moved]
    if not len(moved) or is_last.mean() > 0.5:
        return "to a new block at the end of the prompt"
    after = body.paths[np.bincount(body.path[staying[following - 1]]).argmax()]
    return f"to a new block after {'the shared text' if after == path else path_words(after)}"


def place_words(space: LogSpace, config: Config) -> list[str]:
    """Returns the words for each place at which the configuration has a breakpoint."""
    places = Places(space.recording_of(config))
    moves = set(space.value(config, MOVE) or ())
    has_modes = any(model.rules.offer.has_modes for model in space.marked_models)
    names = sorted(space.value(config, BREAKPOINTS), key=lambda name: _position(places, name))
    return [_place_words(places, name, moves, has_modes) for name in names if len(places.of(name))]


def _position(places: Places, name: str) -> tuple[bool, float]:
    tokens = places.body.prompts.stops["tokens"][places.of(name)]
    return name in (END, HISTORY, LAST_REPLY), float(np.median(tokens)) if len(tokens) else 0


def _place_words(places: Places, name: str, moves: set[str], has_modes: bool) -> str:
    last_block = "the last block before what is moved" if moves else "the last block"
    if name == END:
        return last_block
    if name == HISTORY:
        return f"{last_block}, from a conversation's second request on"
    if name == LAST_REPLY:
        return "the last reply"
    path = places.usual_path(name)
    if name.endswith(MOVED):
        return f"what is moved from {path_words(path)}"
    if name.endswith(START):
        return f"the shared start of {path_words(path)} (as a block of its own)"
    if name.endswith(SHARED):
        return f"all that requests share of {path_words(path)} (as a block of its own)"
    if name == LAST_TOOL and not has_modes:
        return "the last tool"
    if name == LAST_SYSTEM and len(np.unique(places.body.path[places.of(name)])) > 1:
        return "the last block of each system prompt"
    return markable_words(path, has_modes)


def breakpoints_sentence(space: LogSpace, config: Config) -> str:
    """Returns where to put the breakpoints."""
    if space.value(config, BREAKPOINTS) is None:
        return "Keep the breakpoints where the log has them."
    words = place_words(space, config)
    sentence = f"Put a breakpoint on {either(words, 'and on')}"
    if space.recording.prompts.stops["mark"].any():
        return f"{sentence}, and remove the others."
    return f"{sentence}."


class _Line(NamedTuple):
    path: str
    tokens: int
    senders: int
    change: str


def example(space: LogSpace, config: Config, plan: Plan) -> Row | None:
    """Returns one request's blocks after the change, or None if no body is changed."""
    if not dict(config).keys() & {BREAKPOINTS, MOVE, SORT}:
        return None
    recording = space.recording_of(config)
    body, before = (BodyStops(each.log, each.prompts) for each in (recording, space.recording))
    is_marked, was_marked = _explicit_marks(plan), _explicit_marks(space.baseline)
    is_moved = np.zeros_like(is_marked) if recording.is_moved is None else recording.is_moved
    # The request that shows most of the change, and of those the one that has most to read.
    stays_marked = np.isin(_blocks_of(body), _blocks_of(before)[was_marked])
    shown = np.bincount(body.owner, (is_marked & ~stays_marked) | is_moved)
    shared = np.bincount(body.owner, body.own_tokens * (body.prompts.stops["key"] != 0))
    row = int(np.lexsort((-np.arange(len(shown)), shared > 0, shown))[-1])
    old_marks = set(before.piece[was_marked & (before.owner == row)].tolist())
    lines = _lines(body, row, is_marked, is_moved, old_marks)
    return {"request": body.log.sender(row), "blocks": [each._asdict() for each in _joined(lines)]}


def _blocks_of(body: BodyStops) -> Ints:
    """Returns, for each stop, a number for its block in its request."""
    return body.owner * (len(body.log.pieces) + 1) + body.piece


def _explicit_marks(plan: Plan) -> Bools:
    """Returns the stops that have a breakpoint, without those that OpenAI adds itself."""
    assert isinstance(plan.prompts, LoggedPrompts)
    stops = plan.prompts.prompts.stops
    is_providers = has_flag(stops, IMPLICIT) & ~has_flag(stops, EXPLICIT)
    return np.asarray((stops["mark"] > 0) & ~is_providers)


def _lines(
    body: BodyStops, row: int, is_marked: Bools, is_moved: Bools, old_marks: set[int]
) -> Iterator[_Line]:
    """Yields a line for each part of the request."""
    senders = occurrences(body.prompts.stops["slot"])
    own = [
        stop
        for stop in range(body.prompts.first[row], body.prompts.end[row])
        if body.is_content[stop]
    ]
    last_part = {body.piece[stop]: stop for stop in own if not is_moved[stop]}
    for stop in own:
        piece, change = body.piece[stop], ""
        had_mark = piece in old_marks and last_part.get(piece) == stop
        if is_moved[stop]:
            change = f"{_MOVED_HERE}, new breakpoint" if is_marked[stop] else _MOVED_HERE
        elif is_marked[stop]:
            change = "breakpoint stays" if had_mark else "new breakpoint"
        elif had_mark:
            change = "breakpoint removed"
        yield _Line(body.block(stop).path, int(body.own_tokens[stop]), int(senders[stop]), change)


def _joined(lines: Iterator[_Line]) -> Iterator[_Line]:
    """Yields one line for the parts of a block, or for a run of blocks, with no change between."""
    joined: list[_Line] = []
    for line in lines:
        last = joined[-1] if joined else None
        is_moved = line.change.startswith(_MOVED_HERE)
        if last and last.path == line.path and last.change == (_MOVED_HERE if is_moved else ""):
            joined[-1] = line._replace(tokens=last.tokens + line.tokens)
        else:
            joined.append(line)
    for (change, _), run in groupby(joined, lambda line: (line.change, line.path.split("[")[0])):
        first, *others = run
        if change or len(others) < 2:
            yield from (first, *others)
        else:
            tokens = first.tokens + sum(line.tokens for line in others)
            yield _Line(f"{first.path} to {others[-1].path}", tokens, others[-1].senders, "")
