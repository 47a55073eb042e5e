"""A cache of unlimited capacity, from which entries go only with time."""

from collections.abc import Callable

import numpy as np

from cachecast.cache.entries import ENTRY, Memory, entry_key
from cachecast.cache.inputs import KernelRequests, KernelRules
from cachecast.cache.protocol import Lifespan
from cachecast.cache.usage import Tally
from cachecast.core.table import GrowingTable

Kernel = Callable[[Memory, KernelRules, KernelRequests, Tally, int], int]
"""Serves from a request on, and returns the first for which the table had no room."""

CLAIMS_PER_STOP = 2
"""A stop may be stored on its own machine, and on the one that stands for anywhere."""


class UnboundedCache:
    """Holds the memory that a kernel works on."""

    def __init__(self, kernel: Kernel, rules: KernelRules) -> None:
        self._kernel = kernel
        self._rules = rules
        self._entries = GrowingTable(ENTRY)
        self._sent = np.zeros(0, np.uint32)
        self._has_gambled = np.zeros(1, np.bool_)

    def serve(self, requests: KernelRequests, tally: Tally) -> None:
        """Serves the requests and adds them to the tally."""
        self._entries.run(
            lambda table, at: self._kernel(
                Memory(table, self._sent, self._has_gambled), self._rules, requests, tally, at
            ),
            requests.time,
            claims=lambda at: CLAIMS_PER_STOP * (requests.end[at] - requests.first[at]),
        )

    @property
    def has_gambled(self) -> bool:
        """Returns whether any hit so far has depended on a request's `miss_draw`."""
        return bool(self._has_gambled[0])

    def reserve_slots(self, count: int) -> None:
        """Makes room for so many slots. The room at least doubles, so that it seldom grows."""
        if count > len(self._sent):
            sent = np.zeros(max(count, 2 * len(self._sent)), np.uint32)
            sent[: len(self._sent)] = self._sent
            self._sent = sent

    def lifespan(self, prefix: int, machine: int, now: float) -> Lifespan | None:
        """Returns the lifespan of the prefix's entry, or None if it has none that is alive."""
        entries = self._entries.table.records
        found = entries[(entries["key"] == entry_key(prefix, machine)) & (entries["expiry"] > now)]
        if not len(found):
            return None
        return Lifespan(float(found["ready"][0]), float(found["expiry"][0]))
