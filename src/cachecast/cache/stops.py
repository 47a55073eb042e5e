"""A prompt as the caches see it: a list of stops, at which an entry may be stored or looked for.

A source may leave out the stops that cannot matter, which keeps a long conversation cheap.
"""

from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Ints, as_words, owners, ranges, starts
from cachecast.core.roles import FRAMING

STOP = np.dtype(
    [
        ("key", "u8"),  # names the whole prefix; 0 if that is never sent again
        ("tokens", "i4"),  # the length of the whole prefix
        ("slot", "i4"),  # where to note that the prefix was sent; NO_SLOT if the flags say so
        ("blocks", "u2"),  # content blocks that end after the stop before
        ("messages", "u2"),  # messages that end after the stop before
        ("segment", "u2"),  # the number of the name by which misses here are reported
        ("varies_by", "u2"),  # a bit for each label by which this content differs
        ("first_use_by", "u2"),  # the labels whose variation is a first use of it, not a change
        ("flags", "u2"),
        ("mark", "u1"),  # the lifetime of a breakpoint here
        ("role", "u1"),
        ("cause", "u1"),  # why it goes unread, if it is WITHHELD
        ("state", "u1"),  # the cache's scratch space
    ],
    align=True,
)
NO_SLOT = -1
MOST_BLOCKS = 0xFFFF
"""The cap on a stop's count of blocks or messages. No provider looks back so far."""

# What a source knows of a stop's content. These explain misses, and decide no hit.
REPEATS = 1  # this content is sent more than once
NEW = 2  # this content is new with the request
CLOCK = 4  # this content is replaced as time passes
SENT = 8  # this prefix was sent before
STORED = 16  # ... and had a breakpoint then
UNNAMED = 32  # its segment is named only as the cause of a change
REPLACED = 64  # this prefix would have been sent before, had an earlier part not changed
ELSEWHERE = 128  # this prefix was last sent to another model

# What a kind of cache makes of the marks.
LOOKUP = 256  # the provider looks for an entry here
EXPLICIT = 512  # the client has a marker here, though the provider may not write it
IMPLICIT = 1024  # the provider has put its own breakpoint here

# What is known from outside the simulation. cache/lookup.py applies these.
WARM = 2048  # other traffic keeps this prefix readable
WITHHELD = 4096  # this prefix is not read, whatever the cache holds
MEASURED = 8192  # a read can end just here, whatever the minimum and the step
ESTIMATED = 16384  # with WITHHELD: it stands for the expected share of a loss that may not happen
POSSIBLE = 32768  # no cache acts on this: its source makes it WARM at the best end of a range


class Prompts(NamedTuple):
    """The prompts of some requests. Request i has `stops[first[i]:end[i]]`; they may share them."""

    first: Ints
    end: Ints
    stops: Array

    @classmethod
    def one(cls, stops: Array) -> "Prompts":
        """Returns the single prompt that is made of these stops."""
        return cls(np.zeros(1, np.int64), np.full(1, len(stops)), stops)

    @classmethod
    def end_to_end(cls, counts: Ints, stops: Array) -> "Prompts":
        """Returns the prompts that take these numbers of stops, one after another."""
        first = starts(counts)
        return cls(first, first + counts, stops)

    def of(self, rows: Array | slice) -> "Prompts":
        """Returns the prompts of some of the requests, which keep their stops."""
        return Prompts(self.first[rows], self.end[rows], self.stops)

    def indices(self) -> Ints:
        """Returns where each stop of each prompt is in `stops`."""
        return ranges(self.first, self.end)

    def owners(self) -> Ints:
        """Returns the request that each of `indices` belongs to."""
        return owners(self.end - self.first)

    def last_blocks(self) -> Ints:
        """Returns where each prompt's last stop is, not counting the provider's framing."""
        last = self.end - 1
        return np.asarray(last - (self.stops["role"][last] == FRAMING))

    def compacted(self) -> "Prompts":
        """Returns a copy in which each request has stops of its own, and no stop is unused."""
        stops = as_words(self.stops).take(self.indices(), axis=0).view(STOP).ravel()
        return Prompts.end_to_end(self.end - self.first, stops)


def copied(stops: Array) -> Array:
    """Returns a copy of the stops."""
    return stops.view(np.uint64).copy().view(STOP)


def has_flag(stops: Array, flag: int) -> Array:
    """Returns which of the stops have the flag."""
    return np.asarray(stops["flags"] & flag > 0)


def clear_flag(stops: Array, which: Array, flag: int) -> None:
    """Takes the flag from the stops that `which` selects."""
    stops["flags"][which] &= ~np.uint16(flag)
