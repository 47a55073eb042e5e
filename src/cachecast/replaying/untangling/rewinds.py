"""Finds the calls that go back to an earlier prompt of their thread."""

import numpy as np

from cachecast.core.arrays import Ints
from cachecast.core.compiled import kernel
from cachecast.replaying.threads import NONE
from cachecast.replaying.untangling.calls import Calls, reads, within_reach


def rewound_to(calls: Calls) -> Ints:
    """Returns the row whose prompt each call read, if its own has shrunk, or else NONE."""
    rows = np.full(len(calls.row), NONE)
    _find(calls, rows)
    return rows


@kernel
def _find(calls: Calls, rows: Ints) -> None:
    for thread in range(len(calls.bounds) - 1):
        start, end = calls.bounds[thread], calls.bounds[thread + 1]
        for call in range(start + 1, end):
            if calls.extent[call] >= calls.extent[call - 1]:
                continue
            # A read of the first prompt may be only one of the head.
            for earlier in within_reach(call, start + 1):
                if reads(calls, call, earlier):
                    rows[call] = calls.row[earlier]
                    break
