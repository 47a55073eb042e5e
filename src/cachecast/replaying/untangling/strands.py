"""Gives each thread within a conversation a key of its own, and each rewind its parent."""

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Bools, Keys
from cachecast.logs.rows import LoggedRequests
from cachecast.replaying.threads import NONE, Strands
from cachecast.replaying.untangling.calls import calls_of
from cachecast.replaying.untangling.parallel import thread_numbers
from cachecast.replaying.untangling.rewinds import rewound_to
from cachecast.replaying.untangling.side_calls import side_calls


def untangled(requests: LoggedRequests, conversation_keys: Keys, on_grid: Bools) -> Strands:
    """Returns the threads in these conversations. An agent's log has named its own already."""
    found = Strands(conversation_keys, conversation_keys.copy(), np.full(requests.size, NONE))
    rows = np.flatnonzero((requests.thread != 0) & ~requests.is_from_agent)
    if not len(rows):
        return found
    thread_keys = found.thread_keys

    calls = calls_of(requests, rows, conversation_keys, on_grid)
    is_side = side_calls(calls)
    thread_keys[calls.row] = keys.mix(thread_keys[calls.row], is_side.astype(np.uint64))
    # With no breakpoint, nothing shows that a side call shares any text with the next.
    is_lone = is_side & ~calls.uses_cache & ~calls.on_grid
    thread_keys[calls.row[is_lone]] = 0

    if is_side.any():
        rows = rows[thread_keys[rows] != 0]
        calls = calls_of(requests, rows, thread_keys, on_grid)
    numbers = thread_numbers(calls)
    thread_keys[calls.row] = keys.mix(thread_keys[calls.row], numbers.view(np.uint64))

    if numbers.any():
        calls = calls_of(requests, rows, thread_keys, on_grid)
    found.rewound_to[calls.row] = rewound_to(calls)
    return found
