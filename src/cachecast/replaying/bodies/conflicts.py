"""Where a log's usage says otherwise than its bodies and the provider's rules."""

from collections.abc import Iterator

import numpy as np

from cachecast.cache.causes import CHANGED
from cachecast.cache.stops import WARM, has_flag
from cachecast.core.arrays import Array
from cachecast.core.quantities import counted
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.hidden import is_known_loss
from cachecast.replaying.recording import Recording

_FOLLOWED = "The usage is followed."


def conflicts_in(recording: Recording) -> Iterator[str]:
    """Yields a sentence on each kind of conflict in a reconciled recording of bodies."""
    body, stops = BodyStops(recording.log, recording.prompts), recording.prompts.stops

    def requests(selected: Array) -> str:
        rows = np.unique(body.owner[selected])
        return f"{counted(len(rows), 'request')}, first {body.log.sender(int(rows[0]))}"

    is_idle = recording.log.requests.had_idle_markers[body.owner]
    if is_idle.any():
        yield (
            f"The usage shows nothing cached in spite of breakpoints, in {requests(is_idle)}. A "
            "gateway may be removing them, so they are taken as not sent."
        )
    is_loss = is_known_loss(stops) & (stops["cause"] == CHANGED)
    if is_loss.any():
        yield (
            "The usage shows a miss where the bodies and the provider's rules give a hit, in "
            f"{requests(is_loss)}. {_FOLLOWED}"
        )
    warm = body.last_of_each(has_flag(stops, WARM))
    read_end = np.full(body.log.requests.size, -1)
    read_end[body.owner[warm]] = warm
    _, first_uses = np.unique(stops["slot"], return_index=True)
    # The log's first request has parted from no earlier one.
    forks = first_uses[(stops["varies_by"][first_uses] != 0) & (body.owner[first_uses] > 0)]
    passed = forks[forks <= read_end[body.owner[forks]]]
    spot = recording.spots.get(int(stops["segment"][passed[0]])) if len(passed) else None
    if spot and spot.difference:
        yield (
            f"The usage shows a hit past a change at {spot.difference.path}, where the provider's "
            f"rules give a miss unless other traffic had cached it, in {requests(passed)}. "
            f"{_FOLLOWED}"
        )
    elif len(warm):
        yield (
            "The usage shows a hit on a prefix that the log's own requests had not kept alive, in "
            f"{requests(warm)}. Other traffic is taken to keep it warm."
        )
