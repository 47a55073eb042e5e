"""The records that pass between sources of requests and the caches.

A prompt is a list of stops: the places at which an entry may be stored or looked for. A source
may leave out the stops that cannot matter, which keeps a long conversation cheap.
"""

from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Floats, Ints

STOP = np.dtype(
    [
        ("key", "u8"),  # names the whole prefix; 0 if it is never sent again
        ("tokens", "i4"),  # the length of the whole prefix
        ("slot", "i4"),  # where to note that the prefix was sent; -1 if the flags say so
        ("blocks", "u2"),  # content blocks since the stop before
        ("messages", "u2"),  # messages that end since the stop before
        ("segment", "u2"),
        ("varies", "u2"),  # a bit for each thing that makes this content differ
        ("scope", "u2"),  # variations that make this content a first use, not a change
        ("flags", "u2"),
        ("mark", "u1"),  # the lifetime of a breakpoint here
        ("role", "u1"),
        ("cause", "u1"),  # of the miss, if the stop is DENIED
        ("state", "u1"),  # the cache's scratch space
    ],
    align=True,
)
EVERYTHING = 0xFFFF
ROLES = ("user", "tools", "system", "assistant", "tool_use", "tool_result")
USER, TOOLS, SYSTEM, ASSISTANT, TOOL_USE, TOOL_RESULT = range(len(ROLES))
FRAMING = len(ROLES)  # the few tokens that a provider adds after the last block

# Flags.
REPEATS = 1  # this content is sent more than once
NEW = 2  # this content is new with the request
LOOKUP = 4  # the provider looks for an entry here
CLOCK = 8  # this content is replaced as time passes
SENT = 16  # this prefix was sent before
STORED = 32  # ... and had a breakpoint then
UNNAMED = 64  # its segment is named only as the cause of a change
REPLACED = 128  # this prefix would have been sent before, had an earlier part not changed
ELSEWHERE = 256  # this prefix was last sent to another model
GIVEN = 512  # a log shows that traffic outside it had this prefix warm
DENIED = 1024  # a log shows that this prefix was not read, though it could have been
EXACT = 2048  # a log shows that a read ended here, whatever the minimum and the step
# A grid's read falls short of the shared prefix by less than this.
ROUNDING = 2200

# Why tokens went unread. The first that fits is the cause, so the order matters.
CAUSES = (
    "too_short",
    "changed",
    "unmarked",
    "lookback",
    "race",
    "routed",
    "evicted",
    "expired",
    "cold",
)
TOO_SHORT, CHANGED, UNMARKED, LOOKBACK, RACE, ROUTED, EVICTED, EXPIRED, COLD = range(len(CAUSES))
NO_CAUSE = len(CAUSES)

# Columns of a tally. Those up to STORAGE, which is in token-minutes, have a price.
READ, WRITE, LONG_WRITE, UNCACHED, OUTPUT, STORAGE, CACHEABLE, REQUESTS, HITS, LONGEST = range(10)
WAITED = 10  # microseconds of prefill
CLASS_NAMES = ("read", "write", "long_write", "uncached", "output")
CLASSES, TALLY_WIDTH = 6, 11
CAUSE, ROW, RECORD_WIDTH = 6, 7, 8  # in a request's own record, after what has a price
MISSED_REQUESTS = READ  # in a tally of misses, where nothing is read


class Requests(NamedTuple):
    """In time order. Request i has `stops[first[i]:end[i]]`; requests may share stops."""

    time: Floats
    delay: Floats  # until what it writes can be read
    prefill: Floats  # further seconds for each token that is not read
    first: Ints
    end: Ints
    output: Ints
    cache: Ints  # which of the separate caches
    row: Ints  # of the tally, before the step for a long prompt
    chance: Floats  # one uniform draw
    stops: Array


class Policy(NamedTuple):
    """A model's rules, as numbers."""

    min_tokens: int
    lifetime: float
    long_lifetime: float
    refresh: bool
    miss_rate: float
    routed: bool  # there is more than one cache
    grid: bool
    upgrades: bool  # asking for the long lifetime over a short entry pays again
    rents: bool  # entries are paid for by the time that they are held
    whole_units: bool  # a prefix within a prompt is stored only once it has been sent twice
    step: int
    tail_tokens: int
    hidden_tokens: int
    curve: Floats  # rows of idle time and share alive


class Tally(NamedTuple):
    """What the caches add to. A prompt longer than n of the `sizes` counts n rows further down."""

    totals: Ints  # by row and column
    misses: Ints  # by row, cause, segment and class of tokens; NO_CAUSE is scratch space
    sizes: Ints
    each: Ints  # a record per request, or empty
