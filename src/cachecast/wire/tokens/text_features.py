"""What a byte of text is weighed by: its place in a run, and the pair it makes with the last byte.

A run is a stretch of one kind of byte, such as lower-case letters or digits. Its weights say how
tokens grow with the length of a word. Those of pairs say which spellings and scripts are common.
"""

import string
from collections.abc import Iterator

import numpy as np

from cachecast.core.arrays import Array

KINDS = ("lower", "upper", "digit", "space", "tab", "newline", "mark", "script", "start")
_LOWER, _UPPER, _DIGIT, _SPACE, _TAB, _NEWLINE, _MARK, _SCRIPT, _START = range(len(KINDS))
LONGEST_RUN = 12
"""The later bytes of a run weigh as much as this one."""
PLACES = len(KINDS) * len(KINDS) * LONGEST_RUN
"""A place is the kind of the run before, the kind of this run, and its length so far."""

# Accents mark a language other than English, whose words split into more tokens. So for a while
# after one, places have a second set of weights. These are the first bytes of accented letters.
FIRST_ACCENT, LAST_ACCENT = 0xC3, 0xC7
ACCENT_REACH = 250

SYMBOLS = (*string.ascii_lowercase, *string.punctuation, "digit", "space", "tab", "newline", "rest")
"""What pairs are made of. Letters are the same in either case."""

_CONTINUATIONS = range(0x80, 0xC0)
LEADS = range(0xC2, 0xF5)
"""The bytes that begin a character outside ASCII."""
BLOCKS_PER_LEAD = 32
"""The second byte of such a character tells its block of Unicode, and so its script."""

FIRST_PAIR = 2 * PLACES
FIRST_BLOCK = FIRST_PAIR + len(SYMBOLS) ** 2
NOTHING = FIRST_BLOCK + len(LEADS) * BLOCKS_PER_LEAD
"""The feature of a character's third and fourth bytes. All that have a weight come before it."""


def _place(before: int, kind: int, length: int) -> int:
    return (before * len(KINDS) + kind) * LONGEST_RUN + min(length, LONGEST_RUN) - 1


def _kinds() -> Array:
    """Returns the kind of each byte."""
    kinds = np.full(256, _MARK)
    kinds[0x80:] = _SCRIPT
    kinds[FIRST_ACCENT : LAST_ACCENT + 1] = _LOWER
    for kind, characters in [
        (_LOWER, string.ascii_lowercase),
        (_UPPER, string.ascii_uppercase),
        (_DIGIT, string.digits),
        (_SPACE, " "),
        (_TAB, "\t"),
        (_NEWLINE, "\r\n"),
    ]:
        kinds[list(characters.encode())] = kind
    return kinds


def _next_places() -> Array:
    """Returns the place that each byte leads to from each place."""
    kinds = _kinds()
    table = np.empty((PLACES, 256), np.uint16)
    for before, kind in np.ndindex(len(KINDS), len(KINDS)):
        extends = kinds == kind
        extends[_CONTINUATIONS] = True
        new_runs = _place(kind, 0, 1) + kinds * LONGEST_RUN
        for length in range(1, LONGEST_RUN + 1):
            longer = _place(before, kind, length + 1)
            table[_place(before, kind, length)] = np.where(extends, longer, new_runs)
    return table


def _pair_features() -> Array:
    """Returns the feature of each byte after each other."""
    names = dict.fromkeys(string.digits, "digit")
    names |= {" ": "space", "\t": "tab", "\n": "newline", "\r": "newline"}
    symbols = np.full(256, SYMBOLS.index("rest"))
    for character in string.ascii_letters + string.punctuation + "".join(names):
        symbols[ord(character)] = SYMBOLS.index(names.get(character, character.lower()))

    table: Array = FIRST_PAIR + symbols[:, np.newaxis] * len(SYMBOLS) + symbols
    table[:, _CONTINUATIONS] = NOTHING
    blocks = np.arange(len(_CONTINUATIONS)) * BLOCKS_PER_LEAD // len(_CONTINUATIONS)
    for row, lead in enumerate(LEADS):
        table[lead, _CONTINUATIONS] = FIRST_BLOCK + row * BLOCKS_PER_LEAD + blocks
    return table


NEXT_PLACE = _next_places()
PAIR_FEATURE = _pair_features()
FIRST_PLACE = _place(_START, _START, 1)
BYTE_BEFORE_TEXT = ord("\n")


def features(text: bytes) -> Iterator[int]:
    """Yields the two features of each byte. Their weights add up to the tokens of the text."""
    place, last, accent_ends = FIRST_PLACE, BYTE_BEFORE_TEXT, 0
    for at, byte in enumerate(text):
        if FIRST_ACCENT <= byte <= LAST_ACCENT:
            accent_ends = at + ACCENT_REACH
        place = NEXT_PLACE.item(place, byte)
        yield place + PLACES * (at < accent_ends)
        yield PAIR_FEATURE.item(last, byte)
        last = byte
