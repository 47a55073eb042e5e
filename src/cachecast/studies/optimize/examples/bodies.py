"""One of the user's own requests as passages. They have its paths and sizes, and never its text."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Bools
from cachecast.core.roles import ASSISTANT, SYSTEM, TOOL_RESULT, TOOLS
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.studies.optimize.examples.passages import Passage, placeholder, size_words
from cachecast.studies.optimize.examples.turns import OF_THE_MODEL, OF_THE_USER

# These send each tool's result as a message or an item of its own, which may have several blocks.
_SPEAKERS_OF_RESULTS = ("", "tool", "function")


class _Stretch(NamedTuple):
    """Some parts of a body that are shown as one block."""

    passage: Passage
    """It is named by the path where the stretch ends, and has no text yet."""
    first_path: str
    is_moved: bool = False

    @property
    def is_plain(self) -> bool:
        """Returns whether it has nothing that the advice is about."""
        return not (self.passage.mark or self.is_moved)

    def joined(self, later: "_Stretch") -> "_Stretch":
        """Returns one stretch for this one and the one that follows it."""
        passage = later.passage._replace(
            tokens=self.passage.tokens + later.passage.tokens,
            begins_message=self.passage.begins_message,
        )
        return self._replace(passage=passage)


def body_passages(body: BodyStops, is_moved: Bools | None, row: int, stops: Array) -> list[Passage]:
    """Returns the request in this row. `stops` are its own, with the marks that it asks for."""
    stretches: list[_Stretch] = []
    own_tokens = np.diff(stops["tokens"], prepend=0).tolist()
    for position, stop in enumerate(stops):
        index = int(body.prompts.first[row]) + position
        if not body.can_be_marked[index]:  # a setting, thinking or the framing
            continue
        was_moved = is_moved is not None and bool(is_moved[index])
        stretch = _stretch(body, index, stop, own_tokens[position], was_moved)
        if stretches and _goes_on(stretches[-1], stretch):
            stretch = stretches.pop().joined(stretch)
        stretches.append(stretch)
    stretches = _with_old_turns_joined(_with_moves_in_place(stretches))
    return [_passage(stretch, stretches) for stretch in stretches]


def _stretch(body: BodyStops, index: int, stop: Array, tokens: int, is_moved: bool) -> _Stretch:
    block = body.block(index)
    path = block.path.removesuffix(".text")
    if block.role == TOOL_RESULT and block.speaker in _SPEAKERS_OF_RESULTS:
        path = path.partition(".")[0]
    passage = Passage(
        text="",
        role=int(stop["role"]),
        mark=int(stop["mark"]),
        name=path,
        tokens=tokens,
        is_exact=False,
        recurs=bool(stop["key"]),
        begins_message=block.begins_message and not is_moved,
    )
    return _Stretch(passage, path, is_moved)


def _goes_on(before: _Stretch, after: _Stretch) -> bool:
    """Returns whether two parts are shown as one, as those of a block are, and a run of tools."""
    if before.passage.mark or before.is_moved != after.is_moved:
        return False
    are_tools = before.passage.role == after.passage.role == TOOLS
    return are_tools or before.passage.name == after.passage.name


def _with_moves_in_place(stretches: list[_Stretch]) -> list[_Stretch]:
    """Returns the stretches with each later part of a block in that block's message.

    What has moved to a place within the system prompt becomes a part of that.
    """
    last_system = max(
        (n for n, each in enumerate(stretches) if each.passage.role == SYSTEM), default=0
    )
    placed: list[_Stretch] = []
    for position, stretch in enumerate(stretches):
        passage = stretch.passage
        is_in_head = all(each.passage.role in (TOOLS, SYSTEM) for each in placed)
        if stretch.is_moved and is_in_head and position < last_system:
            passage = passage._replace(role=SYSTEM)
        if placed and placed[-1].passage.name == stretch.first_path:
            passage = passage._replace(begins_message=False)
        placed.append(stretch._replace(passage=passage))
    return placed


def _with_old_turns_joined(stretches: list[_Stretch]) -> list[_Stretch]:
    """Returns the stretches with one for each run of plain exchanges, so that the body is short.

    An exchange is a turn of the model's with the answer to it, so no call loses its result.
    """
    exchanges: list[list[_Stretch]] = [[]]
    for stretch in stretches:
        follows_user = bool(exchanges[-1]) and exchanges[-1][-1].passage.role in OF_THE_USER
        if follows_user and stretch.passage.role in OF_THE_MODEL:
            exchanges.append([])
        exchanges[-1].append(stretch)
    if len(exchanges) == 1:
        return stretches
    opening, *middle, newest = exchanges
    shown = list(opening)
    for is_plain, run in groupby(middle, lambda exchange: all(each.is_plain for each in exchange)):
        in_run = [stretch for exchange in run for stretch in exchange]
        shown += [_as_one(in_run)] if is_plain else in_run
    return shown + newest


def _as_one(run: list[_Stretch]) -> _Stretch:
    whole = run[0]
    for stretch in run[1:]:
        whole = whole.joined(stretch)
    return whole._replace(passage=whole.passage._replace(role=ASSISTANT))


def _passage(stretch: _Stretch, all_stretches: list[_Stretch]) -> Passage:
    """Returns the stretch's passage, with a placeholder that says where in the body it was."""
    passage = stretch.passage
    where = passage.name
    if stretch.is_moved:
        where = f"moved from {where}"
    elif stretch.first_path != passage.name:
        where = f"{stretch.first_path} to {where}"
    elif sum(each.passage.name == passage.name for each in all_stretches) > 1:
        where = f"part of {where}"
    text = placeholder(where, size_words(passage.tokens, is_exact=False))
    return passage._replace(text=text, name=where)
