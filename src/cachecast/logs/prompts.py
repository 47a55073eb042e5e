"""Request bodies without their text, and the lengths of their blocks."""

import hashlib
from typing import NamedTuple

import numpy as np

from cachecast.cache.records import USER
from cachecast.core.arrays import Array, Floats
from cachecast.logs.body import PREVIOUS, Block, Body
from cachecast.logs.reader import Reading


class Piece(NamedTuple):
    """A block without its text."""

    id: int
    weight: float
    marker: int = 0
    role: int = USER
    ends_message: bool = True
    is_setting: bool = False


class Prompt(NamedTuple):
    blocks: Array
    """A row each: its id, its prefix's id, marker, role, and whether it ends a message."""
    weights: Floats
    marked: list[int]
    usage: list[int] | None


class History(NamedTuple):
    """What a later request takes over by naming a response: not the tools or instructions."""

    pieces: list[Piece]
    output: int


def digest(text: str) -> int:
    sha = hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False)
    return int.from_bytes(sha.digest()[:7])


def _piece(block: Block, reading: Reading) -> Piece:
    if block.content is None and block.is_setting:
        return Piece(0, 0, is_setting=True)
    text = block.text
    own, marker = digest(f"{block.speaker}\0{text}"), reading.marker(block.marker)
    return Piece(own, block.weight(text), marker, block.role, block.ends_message, block.is_setting)


def previous_id(body: Body) -> str | None:
    return next((block.text for block in body.blocks if block.path == PREVIOUS), None)


def pieces_of(body: Body, earlier: History | None, reading: Reading) -> list[Piece]:
    """`earlier` is the response that it continues, if the log has that."""
    pieces = [_piece(block, reading) for block in body.blocks]
    at = next((i for i, block in enumerate(body.blocks) if block.path == PREVIOUS), None)
    if at is None:
        return pieces
    if earlier is None:
        unseen = sum((body.usage or [0])[:-1]) - sum(piece.weight for piece in pieces)
        pieces[at] = pieces[at]._replace(weight=max(unseen, 1))
        return pieces
    settings = iter(pieces[body.head : at])
    kept = [next(settings) if piece.is_setting else piece for piece in earlier.pieces]
    reply = pieces[at]._replace(weight=max(earlier.output, 1))
    return [*pieces[: body.head], *kept, reply, *pieces[at + 1 :]]


def prompt_of(pieces: list[Piece], auto: bool, usage: list[int] | None) -> Prompt:
    rows, weights, settings, prefix = [], [], 0, 0
    for piece in pieces:
        if piece.is_setting:
            settings = hash((settings, piece.id))
            continue
        own = abs(hash((settings, piece.id)))
        prefix, settings = hash((prefix, own)), 0
        rows.append((own, prefix, piece.marker, piece.role, piece.ends_message))
        weights.append(piece.weight)
    marked = [i for i, row in enumerate(rows) if row[2]] + [len(rows) - 1] * auto
    return Prompt(np.array(rows), np.cumsum(weights), marked, usage)


def pin(prompt: Prompt, known: dict[int, int], stored: set[int], blind: bool) -> None:
    """Notes the lengths of prefixes that the usage gives away."""
    if prompt.usage is None:
        return
    read, *writes, uncached, _ = prompt.usage
    prefixes, cached = prompt.blocks[:, 1].tolist(), read + sum(writes)
    if cached and prompt.marked:
        known.setdefault(prefixes[prompt.marked[-1]], cached)
    known.setdefault(prefixes[-1], cached + uncached)
    if read and prompt.marked and not blind:
        earlier = [i for i, prefix in enumerate(prefixes) if prefix in stored] or prompt.marked
        sizes = prompt.weights * (cached + uncached) / prompt.weights[-1]
        hit = min(reversed(earlier), key=lambda i: abs(known.get(prefixes[i], sizes[i]) - read))
        known.setdefault(prefixes[hit], read)
    stored.update(prefixes[index] for index in prompt.marked)


def lengths(prompt: Prompt, known: dict[int, int]) -> Array:
    """Each block's tokens. Between prefixes of known length they are shared out by characters."""
    prefixes = prompt.blocks[:, 1].tolist()
    ends = np.array([known.get(prefix, -1) for prefix in prefixes])
    if (ends < 0).any():
        places, sizes = np.append(0, prompt.weights[ends >= 0]), np.append(0, ends[ends >= 0])
        guessed = np.interp(prompt.weights, places, sizes) + np.maximum(
            prompt.weights - places[-1], 0
        )
        ends = np.where(ends < 0, guessed.round(), ends).astype(np.int64)
        known.update(zip(prefixes, ends.tolist(), strict=True))
    total = sum(prompt.usage[:-1]) if prompt.usage else ends.max()
    # What the provider adds after the last block is a stop of its own, which is never cached.
    return np.diff(np.minimum(np.maximum.accumulate(ends), total), prepend=0, append=total)
