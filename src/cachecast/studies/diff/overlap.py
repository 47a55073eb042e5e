"""How much of one request's text another holds too, wherever it stands."""

import re
from collections import Counter
from collections.abc import Iterator

from cachecast.wire.block import Block
from cachecast.wire.pieces import Piece

# A run is this many words in a row. Unrelated texts share words, but seldom a run.
_RUN = 6
# A block that differs by no more than a time or an id counts whole.
_NEARLY_ALL = 0.99


def shared_weights(first: list[Block], second: list[Piece]) -> list[float]:
    """Returns, for each block of `second`, the weight of its text that is in `first`.

    A weight is an estimate of tokens. Text that `first` has only once counts only once, however
    often `second` repeats it.
    """
    unused_blocks = Counter(map(_unordered, first))
    unused_runs = Counter(run for block in first for run, _ in _runs(block))
    weights = []
    for piece in second:
        block = piece.block
        text, unordered = block.text, _unordered(block)
        shared_words = []
        for run, word in _runs(block):
            if unused_runs[run] > 0:
                shared_words.append(word)
            unused_runs[run] -= 1
        shared = "".join(shared_words)
        weight = piece.weight
        counts_whole = unused_blocks[unordered] > 0 or len(shared) > _NEARLY_ALL * len(text)
        if not counts_whole:
            weight = min(piece.counter.of_text(shared), weight)
        unused_blocks[unordered] -= 1
        weights.append(weight)
    return weights


def _runs(block: Block) -> Iterator[tuple[int, str]]:
    """Yields, for each word, a hash of the run that it begins, and the word."""
    words = re.findall(r"\w+\W*|\W+", block.text)
    for index, word in enumerate(words):
        yield hash(tuple(words[index : index + _RUN])), word


def _unordered(block: Block) -> tuple[str, ...]:
    """Returns the block's words and signs sorted, so that order and white space do not matter."""
    return tuple(sorted(re.findall(r"\w+|\S", block.text)))
