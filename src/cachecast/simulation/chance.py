"""Draws for requests of several workloads at once."""

import numpy as np

from cachecast.client.batch import Outgoing
from cachecast.core.arrays import Floats, numbers_in
from cachecast.core.streams import Streams
from cachecast.simulation.plan import Plan


class Chance:
    """Draws for each workload from its own streams, and for its pings from theirs.

    More requests from one of them thus never change the draws of another.
    """

    def __init__(self, plan: Plan, streams: Streams) -> None:
        self._streams = streams
        self._prefixes = [
            f"{workload.context.name}/{sender}"
            for workload in plan.workloads
            for sender in ("", "pings: ")
        ]
        self._has_one_sender = len(plan.workloads) == 1 and not plan.workloads[0].client.pings

    def uniform(self, requests: Outgoing, name: str, needed: float = 0) -> Floats:
        """Returns a uniform draw for each request. `needed` is as in `Streams.uniform`."""
        if self._has_one_sender:
            return self._streams.uniform(self._prefixes[0] + name, requests.size, needed)
        senders = 2 * requests.workload + requests.is_ping
        draws = np.empty(requests.size)
        for sender in numbers_in(senders):
            rows = np.flatnonzero(senders == sender)
            draws[rows] = self._streams.uniform(self._prefixes[sender] + name, len(rows), needed)
        return draws
