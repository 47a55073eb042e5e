"""Cuts a text into chunks of about a sentence, at places that its content decides.

Whether a chunk ends somewhere depends only on the bytes before. So texts that begin alike are cut
alike, and a passage is cut the same way wherever it stands, after its first chunk.
"""

from typing import NamedTuple

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Array, Ints
from cachecast.core.compiled import inline, kernel

# In bytes. The longest is about 64 tokens, and so no coarser than any provider's step.
_SHORTEST, _LONG, LONGEST = 24, 96, 256
# A long chunk ends after one word in so many, as the word's hash decides.
_WORDS_PER_CUT = np.uint64(8)
_PRIME = np.uint64(0x100000001B3)
_SPACE, _NEWLINE, _COMMA, _QUOTE, _BACKSLASH, _N = b' \n,"\\n'
_STOP, _EXCLAMATION, _QUESTION, _BRACE, _BRACKET = b".!?}]"
_IS_LETTER = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])
_mix = inline(keys.mix)


class Chunks(NamedTuple):
    """The chunks of one text."""

    ends: Ints
    """Offsets in its UTF-8. The last is its length."""
    beginnings: Ints
    """A hash of all the text up to each end."""
    words: Ints
    """A hash of each chunk's own letters and digits, which its spacing does not change."""


def chunks_of(text: bytes, seed: int) -> Chunks:
    """Returns the chunks of a text that is not empty. `seed` goes into its `beginnings`."""
    found = np.empty((len(Chunks._fields), len(text) // _SHORTEST + 1), np.uint64)
    count = _cut(np.frombuffer(text, np.uint8), np.uint64(seed), _IS_LETTER, found)
    return Chunks._make(found[:, :count].astype(np.int64))


@kernel
def _cut(text: Array, seed: np.uint64, is_letter: Array, found: Array) -> int:
    """Fills in the rows of `found` as the fields of `Chunks`, and returns how many there are."""
    beginning, words, word = seed, np.uint64(1), np.uint64(1)
    count = start = 0
    for at in range(len(text)):
        byte = text[at]
        beginning = (beginning ^ byte) * _PRIME
        is_last = at + 1 == len(text)
        if is_letter[byte]:
            words = (words ^ byte) * _PRIME
            word = (word ^ byte) * _PRIME
            ends_chunk = _ends_within_word(text, at, at + 1 - start)
        else:
            ends_chunk = _ends_after_sign(text, at, at + 1 - start, word)
            word = np.uint64(1)
        if ends_chunk or is_last:
            beginning = _mix(beginning, np.uint64(at))
            found[0, count] = at + 1
            found[1, count] = beginning
            found[2, count] = _mix(words, np.uint64(0))
            count, start, words = count + 1, at + 1, np.uint64(1)
    return count


@inline
def _ends_within_word(text: Array, at: int, length: int) -> bool:
    """Returns whether a chunk ends here: after JSON's line break, a CJK full stop, or by force."""
    if length < _SHORTEST:
        return False
    if text[at] == _N and text[at - 1] == _BACKSLASH:
        return True
    if text[at] == 0x82 and text[at - 1] == 0x80 and text[at - 2] == 0xE3:
        return True
    return length >= LONGEST


@inline
def _ends_after_sign(text: Array, at: int, length: int, word: np.uint64) -> bool:
    """Returns whether a chunk ends here: after a line, a sentence, a JSON value or a rare word."""
    if length < _SHORTEST:
        return False
    byte, before = text[at], text[at - 1]
    if byte == _NEWLINE or length >= LONGEST:
        return True
    if byte == _COMMA:
        return before in (_QUOTE, _BRACE, _BRACKET)
    if byte != _SPACE:
        return False
    if before in (_STOP, _EXCLAMATION, _QUESTION):
        return True
    return length >= _LONG and bool(_mix(word, np.uint64(0)) % _WORDS_PER_CUT == 0)
