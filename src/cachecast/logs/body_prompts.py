"""The lengths of the blocks in request bodies: from usage where it shows them, else by weight."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import FRAMING
from cachecast.cache.usage import INPUT, READ, UNCACHED
from cachecast.core.arrays import Floats, Ints
from cachecast.prompts.index import Blocks
from cachecast.providers.markers import Marker
from cachecast.wire.pieces import Piece, Pieces

# The columns of a row for a block.
_ID, _MARKER, _ROLE, _ENDS_BLOCK, _ENDS_MESSAGE = range(5)
# What the provider adds after the last block is a stop of its own, which is never cached.
_FRAMING_ROW = 0, 0, FRAMING, 1, 0


class BodyPrompt(NamedTuple):
    """A request body without its text."""

    pieces: list[Piece]
    has_auto: bool
    usage: list[int] | None


class _Prompt(NamedTuple):
    """A body's blocks, before they have lengths. A weight is a rough number of tokens."""

    rows: Ints
    """A row for each block, and a last one for the framing."""
    prefixes: list[int]
    """For each block, an id of the prompt up to its end."""
    weights: Floats
    """For each block, the weight of the prompt up to its end."""
    marked: list[int]
    """The indices of the blocks that have a breakpoint."""
    usage: list[int] | None


def measured_blocks(
    bodies: Sequence[BodyPrompt],
    pieces: Pieces,
    marker_number: Callable[[Marker], int],
    blind: bool,
) -> tuple[Blocks, Ints]:
    """Returns the blocks of all the bodies, and how many each has. `blind` ignores read counts."""
    shared_beginnings = pieces.shared_beginnings()
    prompts = [_prompt(body, shared_beginnings, marker_number) for body in bodies]
    lengths = _Lengths(blind)
    for prompt in prompts:
        lengths.learn_from_usage(prompt)
    columns = np.concatenate([prompt.rows for prompt in prompts]).T.copy()
    blocks = Blocks(
        id=columns[_ID],
        tokens=np.concatenate([lengths.of_blocks(prompt) for prompt in prompts]),
        marker=columns[_MARKER],
        role=columns[_ROLE],
        blocks=columns[_ENDS_BLOCK],
        messages=columns[_ENDS_MESSAGE],
    )
    return blocks, np.array([len(prompt.rows) for prompt in prompts])


def _prompt(
    body: BodyPrompt, first_parts: dict[int, list[Piece]], marker_number: Callable[[Marker], int]
) -> _Prompt:
    """Returns the body's blocks, each split wherever another body's block parts from it."""
    rows: list[tuple[int, ...]] = []
    prefixes, weights, marked = [], [], []
    settings = prefix = 0
    for piece in _in_parts(body.pieces, first_parts):
        if piece.is_setting:  # it weighs nothing, but makes the next block another content
            settings = hash((settings, piece.id))
            continue
        block_id = abs(hash((settings, piece.id)))
        settings = 0
        prefix = hash((prefix, block_id))
        number = 0
        if piece.marker:
            number = marker_number(piece.marker)
            marked.append(len(rows))
        rows.append((block_id, number, piece.role, piece.ends_block, piece.ends_message))
        prefixes.append(prefix)
        weights.append(piece.weight)
    if body.has_auto:
        marked.append(len(rows) - 1)
    return _Prompt(
        np.array([*rows, _FRAMING_ROW]), prefixes, np.cumsum(weights), marked, body.usage
    )


def _in_parts(pieces: list[Piece], first_parts: dict[int, list[Piece]]) -> Iterator[Piece]:
    """Yields the pieces. One that has `first_parts` comes as those, and then as what remains."""
    for piece in pieces:
        if piece.id not in first_parts:
            yield piece
            continue
        parts = first_parts[piece.id]
        for part in parts:
            yield part._replace(role=piece.role)
        yield piece._replace(weight=piece.weight - sum(part.weight for part in parts))


class _Lengths:
    """Gives each prefix one length, wherever it is sent."""

    def __init__(self, blind: bool) -> None:
        self._blind = blind
        self._known: dict[int, int] = {}
        """The tokens of each prefix, by its id."""
        self._stored: set[int] = set()
        """The prefixes that have had a breakpoint so far."""

    def learn_from_usage(self, prompt: _Prompt) -> None:
        """Notes the lengths that the usage shows: of all, of the cached part and of the hit."""
        if prompt.usage is None:
            return
        total = sum(prompt.usage[INPUT])
        cached = total - prompt.usage[UNCACHED]
        if cached and prompt.marked:
            self._known.setdefault(prompt.prefixes[prompt.marked[-1]], cached)
        self._known.setdefault(prompt.prefixes[-1], total)
        read = prompt.usage[READ]
        if read and prompt.marked and not self._blind:
            self._known.setdefault(self._likeliest_hit(prompt, read, total), read)
        self._stored.update(prompt.prefixes[index] for index in prompt.marked)

    def _likeliest_hit(self, prompt: _Prompt, read: int, total: int) -> int:
        """Returns the stored prefix whose length is nearest to the read, the longest of equals.

        If none was stored before, it is one of those at the prompt's own breakpoints.
        """
        prefixes = prompt.prefixes
        stored = [index for index, prefix in enumerate(prefixes) if prefix in self._stored]
        guesses = prompt.weights * total / prompt.weights[-1]

        def distance(index: int) -> float:
            return float(abs(self._known.get(prefixes[index], guesses[index]) - read))

        return prefixes[min(reversed(stored or prompt.marked), key=distance)]

    def of_blocks(self, prompt: _Prompt) -> Ints:
        """Returns the tokens of each block and then of the framing, and remembers its estimates."""
        ends = np.array([self._known.get(prefix, -1) for prefix in prompt.prefixes])
        if (ends < 0).any():
            ends = _shared_out(ends, prompt.weights)
            self._known.update(zip(prompt.prefixes, ends.tolist(), strict=True))
        total = ends.max()
        if prompt.usage:
            total = sum(prompt.usage[INPUT])
        # Lengths from different requests can disagree, but no block may have a negative one.
        ends = np.minimum(np.maximum.accumulate(ends), total)
        return np.asarray(np.diff(ends, prepend=0, append=total))


def _shared_out(ends: Ints, weights: Floats) -> Ints:
    """Fills in the ends that are -1: in proportion between known ones, and by weight after them."""
    is_known = ends >= 0
    known_weights = np.append(0, weights[is_known])
    between = np.interp(weights, known_weights, np.append(0, ends[is_known]))
    beyond = np.maximum(weights - known_weights[-1], 0)
    return np.where(is_known, ends, (between + beyond).round()).astype(np.int64)
