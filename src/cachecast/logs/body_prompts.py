"""The blocks of request bodies, in parts, with the lengths that `body_lengths` gives them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Floats, Ints, positions, ranges, starts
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
    table, weights, first_rows = _table_of_parts(pieces, marker_number)
    rows, counts = _rows_of_bodies(bodies, first_rows)
    columns = [column[rows] for column in table.T]
    prompts = _weighed(bodies, columns[_ID], columns[_MARKER], weights[rows], counts)
    if any(body.usage for body in bodies):
        tokens = _by_usage(bodies, prompts, blind)
    else:
        tokens = [prompt.estimated_blocks() for prompt in prompts]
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
    return blocks, counts


def _table_of_parts(
    pieces: Pieces, marker_number: Callable[[Marker], int]
) -> tuple[Ints, Floats, Ints]:
    """Returns a row and a weight for each part of each piece, and where each piece's rows begin.

    The framing follows them as one more piece, and then comes the end of the table.
    """
    rows: list[_Row] = []
    weights, first_rows = [], [0]
    for piece, parts in zip(pieces.by_number, pieces.parts(), strict=True):
        rows += _rows(piece, parts, marker_number)
        weights += [part.weight for part in parts]
        first_rows.append(len(rows))
    rows.append(_FRAMING_ROW)
    return np.array(rows), np.array([*weights, 0.0]), np.array([*first_rows, len(rows)])


def _rows_of_bodies(bodies: Sequence[BodyPrompt], first_rows: Ints) -> tuple[Ints, Ints]:
    """Returns the table's rows for one body after another, and how many each body has."""
    framing = len(first_rows) - 2
    by_body = ([*map(attrgetter("number"), body.pieces), framing] for body in bodies)
    numbers = np.fromiter(chain.from_iterable(by_body), np.int64)
    first, end = first_rows[numbers], first_rows[numbers + 1]
    rows_so_far = (end - first).cumsum()[numbers == framing]
    return ranges(first, end), np.diff(rows_so_far, prepend=0)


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


def _weighed(
    bodies: Sequence[BodyPrompt], ids: Ints, markers: Ints, weights: Floats, counts: Ints
) -> list[WeighedPrompt]:
    """Returns each body's prompt, given the columns of all their blocks and framings."""
    prefixes = _numbered_prefixes(ids, counts)
    prompts = []
    for body, start, count in zip(bodies, starts(counts).tolist(), counts.tolist(), strict=True):
        own = slice(start, start + count - 1)  # without the framing
        marked = np.flatnonzero(markers[own]).tolist()
        if body.has_auto:
            marked.append(count - 2)
        framing = body.pieces[-1].counter.framing
        running = weights[own].cumsum()
        prompts.append(WeighedPrompt(prefixes[own], running, framing, marked, body.usage))
    return prompts


def _numbered_prefixes(ids: Ints, counts: Ints) -> Ints:
    """Returns a number for the prompt up to each block, which all prompts that begin so share."""
    terms = keys.mix(ids.view(np.uint64), positions(counts).view(np.uint64))
    sums = terms.cumsum()  # they wrap around, which does no harm to a key
    sums -= (sums - terms)[starts(counts)].repeat(counts)
    return np.unique(sums, return_inverse=True)[1]


def _by_usage(
    bodies: Sequence[BodyPrompt], prompts: list[WeighedPrompt], blind: bool
) -> list[Ints]:
    """Returns the tokens of each prompt's blocks, by all that the usage of any of them shows."""
    prefixes = 1 + max(int(prompt.prefixes.max()) for prompt in prompts)
    by_counter: defaultdict[Counter, Lengths] = defaultdict(lambda: Lengths(prefixes, blind))
    pairs = list(zip((by_counter[body.logged_counter] for body in bodies), prompts, strict=True))
    for lengths, prompt in pairs:
        lengths.learn_from_usage(prompt)
    return [lengths.of_blocks(prompt) for lengths, prompt in pairs]
