"""Blocks without their text, and where blocks that begin alike part ways.

A cache without breakpoints reads into the middle of a block, so two long texts with the same
beginning share that much. Only hashes of them are kept, a stretch of characters at a time.
"""

import hashlib
from array import array
from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import USER
from cachecast.core.arrays import occurrences, starts
from cachecast.providers.markers import Marker
from cachecast.wire.block import CHARACTERS_PER_TOKEN, Block

_STRETCH = 256
"""In characters. At 64 tokens it is no coarser than any provider's step."""


class Piece(NamedTuple):
    """A block, or a first part of one."""

    id: int
    weight: float
    marker: Marker = False
    role: int = USER
    ends_message: bool = True
    is_setting: bool = False
    ends_block: bool = True


_UNSET = Piece(0, 0, is_setting=True)


def digest(text: str) -> int:
    """Returns a number for the text that is the same in every process."""
    sha = hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False)
    return int.from_bytes(sha.digest()[:7])


class Pieces:
    """Makes the pieces of all the bodies that are compared with one another."""

    def __init__(self) -> None:
        self._known: dict[tuple[Piece, type], Piece] = {}
        self._stretches: dict[int, array[int]] = {}
        """For each long block, a hash of its beginning up to the end of each whole stretch."""

    def of(self, block: Block) -> Piece:
        """Returns the block's piece, which is one object for all blocks like it."""
        if block.is_setting and block.content is None:
            return _UNSET
        text = block.text
        piece = Piece(
            id=digest(f"{block.speaker}\0{text}"),
            weight=block.weight(text),
            marker=block.marker,
            role=block.role,
            ends_message=block.ends_message,
            is_setting=block.is_setting,
        )
        if len(text) > _STRETCH and not block.is_setting and piece.id not in self._stretches:
            self._stretches[piece.id] = _beginnings(block.speaker, text)
        # True equals 1.0, so the marker's type is part of the key.
        return self._known.setdefault((piece, type(piece.marker)), piece)

    def shared_beginnings(self) -> dict[int, list[Piece]]:
        """Returns the first parts of the long blocks that begin like others, by the block's id.

        A block is cut wherever another block that has matched it so far stops doing so.
        """
        if not self._stretches:
            return {}
        counts = np.array([len(hashes) for hashes in self._stretches.values()])
        hashes = np.concatenate([np.asarray(own) for own in self._stretches.values()])
        first = starts(counts)
        # How many blocks share each stretch, and how many share the next one of the same block.
        sharing = occurrences(hashes)
        sharing_next = np.append(sharing[1:], 1)
        sharing_next[first + counts - 1] = 1

        ids = list(self._stretches)
        parts: dict[int, list[Piece]] = {}
        last_cut = -1
        for cut in np.flatnonzero(sharing > sharing_next).tolist():
            block = int(first.searchsorted(cut, "right")) - 1
            # The part begins after the last cut, or else at the start of its block.
            stretches = cut - max(last_cut, int(first[block]) - 1)
            weight = stretches * _STRETCH / CHARACTERS_PER_TOKEN
            part = Piece(int(hashes[cut]), weight, ends_message=False, ends_block=False)
            parts.setdefault(ids[block], []).append(part)
            last_cut = cut
        return parts


def _beginnings(speaker: str, text: str) -> "array[int]":
    """Returns a hash of the text up to the end of each stretch.

    The last stretch is left out, so that something of the block remains after any cut.
    """
    hashes = array("q")
    so_far = hashlib.sha1(speaker.encode(errors="replace"), usedforsecurity=False)
    for at in range(0, len(text) - _STRETCH, _STRETCH):
        so_far.update(text[at : at + _STRETCH].encode(errors="replace"))
        hashes.append(int.from_bytes(so_far.digest()[:7]))
    return hashes
