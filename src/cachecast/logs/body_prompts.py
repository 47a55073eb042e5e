"""The blocks of request bodies, in parts, with the lengths that `body_lengths` gives them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Ints
from cachecast.core.roles import FRAMING
from cachecast.logs.body_lengths import Lengths, WeighedPrompt
from cachecast.prompts.index import NO_PIECE, Blocks
from cachecast.providers.markers import Marker
from cachecast.wire.pieces import Part, Piece, Pieces
from cachecast.wire.tokens.counter import Counter

# The columns of a row for a block.
_ID, _WORDS, _PIECE, _MARKER, _ROLE, _ENDS_BLOCK, _ENDS_MESSAGE = range(7)
# What the provider adds after the last block is a stop of its own, which is never cached.
_FRAMING_ROW = 0, 0, NO_PIECE, 0, FRAMING, 1, 0
_Row = tuple[int, ...]


class BodyPrompt(NamedTuple):
    """A request body as pieces."""

    pieces: list[Piece]
    has_auto: bool
    usage: list[int] | None
    logged_counter: Counter
    """That of the model which the log names, whose tokens any usage is in."""


def measured_blocks(
    bodies: Sequence[BodyPrompt],
    pieces: Pieces,
    marker_number: Callable[[Marker], int],
    blind: bool,
) -> tuple[Blocks, Ints]:
    """Returns the blocks of all the bodies, and how many each has. `blind` ignores read counts."""
    parts = pieces.parts()
    rows_of_piece = [_rows(piece, parts[piece.number], marker_number) for piece in pieces.by_number]
    has_usage = any(body.usage for body in bodies)
    by_counter: defaultdict[Counter, Lengths] = defaultdict(lambda: Lengths(blind))
    tables, prompts = [], []
    for body in bodies:
        rows = [row for piece in body.pieces for row in rows_of_piece[piece.number]]
        weights = [part.weight for piece in body.pieces for part in parts[piece.number]]
        prompt = _weighed(body, rows, weights)
        lengths = by_counter[body.logged_counter]
        lengths.learn_from_usage(prompt)
        tables.append(np.array([*rows, _FRAMING_ROW]))
        prompts.append((prompt, lengths))
    if has_usage:
        tokens = [lengths.of_blocks(prompt) for prompt, lengths in prompts]
    else:
        tokens = [prompt.estimated_blocks() for prompt, _ in prompts]
    columns = np.concatenate(tables).T.copy()
    blocks = Blocks(
        id=columns[_ID],
        words=columns[_WORDS],
        piece=columns[_PIECE],
        tokens=np.concatenate(tokens),
        marker=columns[_MARKER],
        role=columns[_ROLE],
        blocks=columns[_ENDS_BLOCK],
        messages=columns[_ENDS_MESSAGE],
    )
    return blocks, np.array(list(map(len, tables)))


def _rows(piece: Piece, parts: list[Part], marker_number: Callable[[Marker], int]) -> list[_Row]:
    """Returns a row for each part of a piece. A setting is no block that a provider counts."""
    block = piece.block
    *first_parts, last = parts
    rows: list[_Row] = [
        (part.id, part.words, piece.number, 0, block.role, False, False) for part in first_parts
    ]
    marker, ends_block = marker_number(block.marker), not block.is_setting
    rows.append(
        (last.id, last.words, piece.number, marker, block.role, ends_block, block.ends_message)
    )
    return rows


def _weighed(body: BodyPrompt, rows: list[_Row], weights: list[float]) -> WeighedPrompt:
    prefixes, prefix = [], 0
    for row in rows:
        prefix = hash((prefix, row[_ID]))
        prefixes.append(prefix)
    marked = [index for index, row in enumerate(rows) if row[_MARKER]]
    if body.has_auto:
        marked.append(len(rows) - 1)
    framing = body.pieces[-1].counter.framing
    return WeighedPrompt(prefixes, np.cumsum(weights), framing, marked, body.usage)
