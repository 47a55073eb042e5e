"""The blocks of many bodies, each kept once, and the parts that they are cut into.

A cache without breakpoints reads into the middle of a block, and a timestamp spoils all the text
after it in its own block. So a long block that shares text with others is taken in parts.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Floats, Ints
from cachecast.core.roles import SYSTEM, TOOLS, USER
from cachecast.wire.block import Block
from cachecast.wire.chunks import LONGEST, Chunks, chunks_of
from cachecast.wire.cuts import cuts_in
from cachecast.wire.tokens.counter import Counter

# These are written by code that fills in a template. Replies and tools' results are not.
_ROLES_OF_TEMPLATES = (TOOLS, SYSTEM, USER)


class Piece(NamedTuple):
    """A block at its place in a body, as one model counts it."""

    number: int
    id: int
    """The same for all blocks with the same speaker and content."""
    weight: float
    block: Block
    counter: Counter

    @property
    def is_setting(self) -> bool:
        """Returns whether its block is a setting."""
        return self.block.is_setting

    @property
    def role(self) -> int:
        """Returns the role of its block."""
        return self.block.role


class Part(NamedTuple):
    """A stretch of a block."""

    id: int
    words: int
    """The same for parts that differ only in their speaker, their spacing or their order."""
    weight: float


def utf8(text: str) -> bytes:
    """Returns the bytes that offsets in a text refer to."""
    return text.encode(errors="replace")


def digest(speaker: str, text: bytes) -> int:
    """Returns a number for what a speaker says, which is the same in every process."""
    sha = hashlib.sha1(utf8(f"{speaker}\0"), usedforsecurity=False)
    sha.update(text)
    return int.from_bytes(sha.digest()[:7])


def part_weights(block: Block, running: Floats, counter: Counter) -> Floats:
    """Returns the tokens of a block's parts, given those of its text up to the end of each."""
    weights = running * counter.scale(block)
    weights[1:] -= weights[:-1].copy()
    weights[-1] += counter.extra(block)
    return weights


def whole_tokens(running: Floats, framing: float) -> Ints:
    """Returns the tokens of each part and then of the framing, given the weights up to each end.

    The ends are rounded, so that a prefix has one length however it is cut.
    """
    ends = np.append(running, running[-1] + framing).round(6).round().astype(np.int64)
    return np.asarray(np.diff(ends, prepend=0))


class Pieces:
    """Makes the pieces of all the bodies that are compared with one another."""

    def __init__(self) -> None:
        self.by_number: list[Piece] = []
        self._known: dict[tuple[object, ...], Piece] = {}
        self._contents: dict[int, object] = {}
        self._chunks: dict[int, Chunks] = {}
        """Those of each long block, by its id."""

    def of(self, block: Block, counter: Counter) -> Piece:
        """Returns the block's piece, which is one object for all blocks like it."""
        text = utf8(block.text)
        own_id = digest(block.speaker, text)
        # True equals 1.0, so the marker's type is part of the key.
        key = own_id, block._replace(content=None), type(block.marker), counter
        if key not in self._known:
            block = block._replace(content=self._contents.setdefault(own_id, block.content))
            self._known[key] = self.add(own_id, counter.of_block(block), block, counter)
            if len(text) > LONGEST and not block.is_setting and own_id not in self._chunks:
                self._chunks[own_id] = chunks_of(text, digest(block.speaker, b""))
        return self._known[key]

    def add(self, own_id: int, weight: float, block: Block, counter: Counter) -> Piece:
        """Returns a new piece, which may stand for content that no body shows."""
        self.by_number.append(Piece(len(self.by_number), own_id, weight, block, counter))
        return self.by_number[-1]

    def weighed(self, piece: Piece, weight: float) -> Piece:
        """Returns a new piece that is like this one, but for its weight."""
        return self.add(piece.id, weight, piece.block, piece.counter)

    def parts(self) -> list[list[Part]]:
        """Returns the parts of each piece, by its number. Most have only one."""
        cuts = {}
        if self._chunks:
            templates = {each.id for each in self.by_number if each.role in _ROLES_OF_TEMPLATES}
            may_be_templates = np.array([own_id in templates for own_id in self._chunks])
            found = cuts_in(list(self._chunks.values()), may_be_templates)
            cuts = dict(zip(self._chunks, found, strict=True))
        return [self._parts_of(piece, cuts.get(piece.id)) for piece in self.by_number]

    def _parts_of(self, piece: Piece, cuts: Ints | None) -> list[Part]:
        if cuts is None:
            return [Part(piece.id, piece.id, piece.weight)]
        chunks = self._chunks[piece.id]
        words = np.add.reduceat(chunks.words, np.append(0, cuts[:-1] + 1)).tolist()
        if len(cuts) == 1:
            return [Part(piece.id, words[0], piece.weight)]
        text, ends = utf8(piece.block.text), chunks.ends[cuts]
        spans = zip([0, *ends[:-1].tolist()], ends.tolist(), strict=True)
        # A block is not the same as the start of a longer one, where no entry could be found.
        speakers = [f"{piece.block.speaker}..."] * (len(cuts) - 1) + [piece.block.speaker]
        ids = list(map(digest, speakers, (text[start:end] for start, end in spans)))
        weights = part_weights(piece.block, piece.counter.running(text, ends), piece.counter)
        return list(map(Part, ids, words, weights.tolist()))
