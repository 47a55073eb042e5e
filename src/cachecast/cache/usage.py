"""What the caches count: tokens by class, in all and for each request."""

from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Ints

# The classes of tokens, each of which has a price. STORAGE is in token-minutes.
READ, WRITE, LONG_WRITE, UNCACHED, OUTPUT, STORAGE = range(6)
CLASSES = 6
CLASS_NAMES = ("read", "write", "long_write", "uncached", "output")
"""The names of the classes that a provider's usage reports."""

INPUT = slice(READ, OUTPUT)
UNREAD = slice(WRITE, OUTPUT)
PRICED = slice(READ, CLASSES)

# The further columns of a tally's totals. WAITED is in microseconds of prefill.
CACHEABLE, REQUESTS, HITS, LONGEST, LONGEST_CACHED, WAITED = range(CLASSES, CLASSES + 6)
MAXIMA = slice(LONGEST, WAITED)
"""The columns that hold the most tokens in any one request, and not a sum."""
# The part of the writes, of the long writes and of the storage that no request has read yet.
UNREAD_WRITE, UNREAD_LONG_WRITE, UNREAD_STORAGE = range(WAITED + 1, WAITED + 4)
TOTALS_WIDTH = UNREAD_STORAGE + 1

# A row of misses has the UNREAD classes in their usual columns. It needs no READ or OUTPUT, so
# those columns hold a count of requests, and the number of the last request that was counted.
MISSED_REQUESTS = READ
LAST_COUNTED = OUTPUT
MISSES_WIDTH = LAST_COUNTED + 1


class Outcomes(NamedTuple):
    """How each of some requests was served."""

    tokens: Ints
    """By request and class."""
    cause: Ints
    """The cause of most of its unread tokens, or NO_CAUSE."""
    row: Ints
    """The row of the tally in which it was counted."""

    @classmethod
    def blank(cls, size: int) -> "Outcomes":
        """Returns outcomes of nothing for so many requests."""
        tokens = np.zeros((size, CLASSES), np.int64)
        return cls(tokens, cause=np.zeros(size, np.int64), row=np.zeros(size, np.int64))

    @classmethod
    def unfilled(cls, size: int) -> "Outcomes":
        """Returns room for so many requests, all of which must be written to."""
        tokens = np.empty((size, CLASSES), np.int64)
        return cls(tokens, cause=np.empty(size, np.int64), row=np.empty(size, np.int64))

    def put(self, rows: Ints, outcomes: "Outcomes") -> None:
        """Writes other outcomes into these rows."""
        for column, values in zip(self, outcomes, strict=True):
            column[rows] = values


class Tally(NamedTuple):
    """What the caches add to."""

    totals: Ints
    """By row and column."""
    misses: Ints
    """By row, cause, segment and column. NO_CAUSE is scratch space."""
    long_prompts: Ints
    """A prompt longer than n of these lengths is counted n rows further down."""
    outcomes: Outcomes
    """Filled in for each request, unless it is empty because nobody asked for outcomes."""
