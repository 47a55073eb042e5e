"""The stops of a log of bodies, as the parts of blocks that they are."""

import re
from functools import cached_property

import numpy as np

from cachecast.cache.stops import Prompts
from cachecast.core.arrays import Bools, Ints
from cachecast.core.roles import ASSISTANT, FRAMING, TOOL_USE
from cachecast.logs.combined import CombinedLog
from cachecast.prompts.index import NO_PIECE
from cachecast.wire.block import Block
from cachecast.wire.first_change import is_thinking
from cachecast.wire.tokens.counter import Counter

_NUMBERED_ITEM = re.compile(r"(?:messages|input|contents|tools|functions)\[\d+\]")


def general_path(path: str) -> str:
    """Returns a path with a star for the number of its message or its tool."""
    return _NUMBERED_ITEM.sub(lambda item: re.sub(r"\d+", "*", item[0]), path, count=1)


class BodyStops:
    """Leads from each stop of a log's prompts back to its block."""

    def __init__(self, log: CombinedLog, prompts: Prompts) -> None:
        assert log.blocks
        self.log = log
        self.prompts = prompts
        self.piece: Ints = log.blocks.piece
        """For each stop, the number of its piece, or NO_PIECE."""
        self.owner: Ints = prompts.owners()

    def block(self, stop: int) -> Block:
        """Returns the block that a stop is a part of."""
        return self.log.pieces[int(self.piece[stop])].block

    def blocks_around(self, stop: int) -> tuple[list[Block], list[Block]]:
        """Returns the blocks of a request that come before a stop's own, and those from it on."""
        row = self.owner[stop]
        later = dict.fromkeys(self.piece[stop : self.prompts.end[row]].tolist())
        earlier = dict.fromkeys(self.piece[self.prompts.first[row] : stop].tolist())
        pieces = self.log.pieces
        return (
            [pieces[number].block for number in earlier if number != self.piece[stop]],
            [pieces[number].block for number in later if number != NO_PIECE],
        )

    @cached_property
    def counter_numbers(self) -> Ints:
        """Returns, for each request, a number that is the same for models which count alike."""
        numbers: dict[Counter, int] = {}
        by_piece = [numbers.setdefault(piece.counter, len(numbers)) for piece in self.log.pieces]
        return np.asarray(np.array(by_piece)[self.piece[self.prompts.first]])

    @cached_property
    def paths(self) -> list[str]:
        """Returns each path in the log once, and last "" for a stop that is no block."""
        return [*dict.fromkeys(piece.block.path for piece in self.log.pieces), ""]

    @cached_property
    def path(self) -> Ints:
        """Returns, for each stop, the number of its path."""
        numbers = {path: number for number, path in enumerate(self.paths)}
        by_piece = [numbers[piece.block.path] for piece in self.log.pieces]
        return np.asarray(np.array([*by_piece, numbers[""]])[self.piece])

    def at(self, name: str) -> Bools:
        """Returns which stops are in the blocks at a path, in which a star is any number."""
        pattern = re.compile(re.escape(name).replace(r"\[\*\]", r"\[\d+\]"))
        matches = [bool(pattern.fullmatch(path)) for path in self.paths[:-1]]
        return np.asarray(np.array([*matches, False])[self.path])

    @cached_property
    def is_content(self) -> Bools:
        """Returns which stops are parts of blocks, and not settings or the framing."""
        by_piece = [not piece.is_setting for piece in self.log.pieces]
        return np.asarray(np.array([*by_piece, False])[self.piece])

    @cached_property
    def can_be_marked(self) -> Bools:
        """Returns which stops are in blocks that take a breakpoint, as thinking does not."""
        by_piece = [not is_thinking(piece.block) for piece in self.log.pieces]
        return np.asarray(self.is_content & np.array([*by_piece, False])[self.piece])

    @cached_property
    def is_reply(self) -> Bools:
        """Returns which stops the model wrote. One that no turn follows is a client's prefill."""
        is_its_role = np.isin(self.prompts.stops["role"], [ASSISTANT, TOOL_USE])
        ends = np.zeros(len(self.prompts.first), np.int64)
        last = self.last_of_each(self.is_content & ~is_its_role)
        ends[self.owner[last]] = last
        return np.asarray(is_its_role & (np.arange(len(self.owner)) < ends[self.owner]))

    @cached_property
    def own_tokens(self) -> Ints:
        """Returns the tokens of each stop alone."""
        assert self.log.blocks
        return np.asarray(self.log.blocks.tokens * (self.prompts.stops["role"] != FRAMING))

    def last_of_each(self, selected: Bools) -> Ints:
        """Returns the last of the selected stops in each request that has any."""
        return self.last_among(np.flatnonzero(selected))

    def last_among(self, stops: Ints) -> Ints:
        """Returns the same, given the stops' indices in order."""
        return stops.compress(np.diff(self.owner[stops], append=-1) != 0)

    def first_of_each(self, selected: Bools) -> Ints:
        """Returns the first of the selected stops in each request that has any."""
        stops = np.flatnonzero(selected)
        return stops.compress(np.diff(self.owner[stops], prepend=-1) != 0)
