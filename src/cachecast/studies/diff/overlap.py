"""How much of one request's text another holds too, wherever it stands."""

import re
from collections import Counter
from collections.abc import Iterator

from cachecast.logs.body import CHARACTERS_PER_TOKEN, Block

# Unrelated texts share words, but seldom this many in a row.
_RUN = 6
# A block that differs by no more than a time or an id counts whole.
_NEARLY_ALL = 0.99


def _runs(block: Block) -> Iterator[tuple[int, int]]:
    """For each word, a hash of the run that it begins, and its own length."""
    words = re.findall(r"\w+\W*|\W+", block.text)
    for index, word in enumerate(words):
        yield hash(tuple(words[index : index + _RUN])), len(word)


def _unordered(block: Block) -> tuple[str, ...]:
    """The same for blocks that differ only in order or in white space."""
    return tuple(sorted(re.findall(r"\w+|\S", block.text)))


def shared_weights(first: list[Block], second: list[Block]) -> list[float]:
    """For each block of `second`, the weight of its text that is in `first`."""
    first = [block for block in first if not block.is_setting]
    wholes = Counter(map(_unordered, first))
    runs = Counter(run for block in first for run, _ in _runs(block))
    weights = []
    for block in second:
        characters, text, key = 0, block.text, _unordered(block)
        # Text that the first has once is shared once.
        for run, length in _runs(block):
            characters += length * (runs[run] > 0)
            runs[run] -= 1
        whole = wholes[key] > 0 or characters > _NEARLY_ALL * len(text)
        wholes[key] -= 1
        weight = block.weight(text)
        weights.append(weight if whole else min(characters / CHARACTERS_PER_TOKEN, weight))
    return weights
