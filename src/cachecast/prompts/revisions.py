"""`changes`: how often each content has been replaced, by the requests of all workloads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Ints, Keys
from cachecast.core.table import Counters
from cachecast.prompts.composer import Due
from cachecast.prompts.layout import Layout, PlacedSegment
from cachecast.traffic.base import OPEN_ENDED
from cachecast.traffic.draws import Draws
from cachecast.traffic.requests import Requests

Revisions = dict[int, Ints]
"""By the position of a segment that changes, the revision that each request finds."""


class _Edits(NamedTuple):
    """What one workload's requests do to one of its segments."""

    workload: int
    position: int
    contents: Keys
    """For each request, the key of the counter for its version of the segment."""
    replaces: Ints
    """For each request, 1 if it replaces that content, or else 0."""


class RevisionCounter:
    """Counts how often each content has been replaced.

    It counts in time order across workloads, since they share a segment of one name.
    """

    def __init__(self, layouts: Sequence[Layout], draws: Sequence[Draws]) -> None:
        self._draws = draws
        self._changing = [
            {at: placed for at, placed in enumerate(layout.segments) if placed.changes}
            for layout in layouts
        ]
        self._counters = Counters()

    def count(self, due: Due) -> dict[int, Revisions]:
        """Returns the revisions that the requests of each workload find."""
        found: dict[int, Revisions] = {workload: {} for workload in due}
        edits = [
            self._edits(workload, position, placed, requests)
            for workload, requests in due.items()
            for position, placed in self._changing[workload].items()
        ]
        if edits:
            for each, counts in zip(edits, self._counted(edits, due), strict=True):
                found[each.workload][each.position] = counts
        return found

    def _edits(
        self, workload: int, position: int, placed: PlacedSegment, requests: Requests
    ) -> _Edits:
        """Draws which of the requests replace the segment, and returns that with their contents."""
        draws = self._draws[workload]
        contents = placed.content.repeat(requests.size)
        for label in placed.labels:
            if label != "request":
                # Conversations take turns with the counters, so that those do not pile up.
                values = draws.context.label(requests, label)
                if label == "conversation":
                    values = values % OPEN_ENDED
                contents = keys.mix(contents, values.view(np.uint64))
        name = f"changes/{placed.segment.name}"
        replaces = draws.happens(placed.segment.changes, name, requests.size)
        return _Edits(workload, position, contents, replaces.astype(np.int64))

    def _counted(self, edits: list[_Edits], due: Due) -> list[Ints]:
        """Counts the edits, and returns for each of them the revisions that its requests find."""
        times = np.concatenate([due[each.workload].time for each in edits])
        order = times.argsort(kind="stable")
        contents = np.concatenate([each.contents for each in edits])
        replaces = np.concatenate([each.replaces for each in edits])
        never_expire = np.full(len(order), np.inf)
        counts = np.empty(len(order), np.int64)
        counts[order] = self._counters.add(
            contents[order], replaces[order], times[order], never_expire
        )
        boundaries = np.cumsum([len(each.contents) for each in edits[:-1]], dtype=int)
        return np.split(counts, boundaries)
