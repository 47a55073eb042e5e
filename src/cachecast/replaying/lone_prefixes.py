"""Keys for the prefixes of a log of content that the log itself sends only once."""

import numpy as np

from cachecast.cache.stops import Prompts
from cachecast.core import keys
from cachecast.core.arrays import Array, Ints
from cachecast.core.roles import FRAMING
from cachecast.replaying.threads import NONE

# Blocks that come later than this are taken together.
_MOST_POSITIONS = 63


def name_pinged_prefixes(prompts: Prompts, openers: Ints) -> None:
    """Gives keys to the prefixes that the log never sends again, but that a ping would.

    A client cannot know that a conversation has ended, or that a tenant will not come back. So it
    pings all of a conversation, and of any other request the blocks up to where most prefixes
    recur. The stops must lie end to end.
    """
    stops = prompts.stops
    owners = prompts.owners()
    in_conversation = openers[owners] != NONE
    is_block = stops["role"] != FRAMING
    before = stops["blocks"].cumsum(dtype=np.int64) - stops["blocks"]
    positions = np.minimum(before - before[prompts.first][owners], _MOST_POSITIONS)
    is_lone_block = is_block & ~in_conversation
    sent = np.bincount(positions[is_lone_block], minlength=positions.max() + 1)
    recurring = np.bincount(positions[is_lone_block & (stops["key"] != 0)], minlength=len(sent))
    mostly_recurs = 2 * recurring >= np.maximum(sent, 1)
    unnamed = is_block & (stops["key"] == 0) & (in_conversation | mostly_recurs[positions])
    stops["key"][unnamed] = made_up_keys(np.flatnonzero(unnamed))


def made_up_keys(indices: Ints) -> Array:
    """Returns a key for each of these stops that no other stop has."""
    return np.asarray(keys.mix(np.uint64(0), ~indices.astype(np.uint64)))
