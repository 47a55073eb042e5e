"""How much of one request's text another holds too, wherever it stands."""

import re
from collections import Counter
from collections.abc import Iterator

from cachecast.wire.block import CHARACTERS_PER_TOKEN, Block

# Unrelated texts share words, but seldom this many in a row.
_RUN = 6
# A block that differs by no more than a time or an id counts whole.
_NEARLY_ALL = 0.99


def shared_weights(first: list[Block], second: list[Block]) -> list[float]:
    """Returns, for each block of `second`, the weight of its text that is in `first`.

    Text that the first has once is shared once.
    """
    first = [block for block in first if not block.is_setting]
    wholes = Counter(map(_unordered, first))
    runs = Counter(run for block in first for run, _ in _runs(block))
    weights = []
    for block in second:
        text, whole = block.text, _unordered(block)
        characters = 0
        for run, length in _runs(block):
            if runs[run] > 0:
                characters += length
            runs[run] -= 1
        weight = block.weight(text)
        if wholes[whole] <= 0 and characters <= _NEARLY_ALL * len(text):
            weight = min(characters / CHARACTERS_PER_TOKEN, weight)
        wholes[whole] -= 1
        weights.append(weight)
    return weights


def _runs(block: Block) -> Iterator[tuple[int, int]]:
    """Yields, for each word, a hash of the run that it begins, and its own length."""
    words = re.findall(r"\w+\W*|\W+", block.text)
    for index, word in enumerate(words):
        yield hash(tuple(words[index : index + _RUN])), len(word)


def _unordered(block: Block) -> tuple[str, ...]:
    """Returns the same for blocks that differ only in order or in white space."""
    return tuple(sorted(re.findall(r"\w+|\S", block.text)))
