"""The jobs of a suite's run, and the order in which workers take them.

A job is one case with one combination of the values in `across`. Its number is that of the case
times the count of combinations, plus that of the combination, whatever the order of the run. Its
position is its place in that order.
"""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import chain
from typing import Any

import numpy as np
import simpy

from cachecast.traffic.across import strides
from cachecast.traffic.port import BATCH


class Jobs:
    """The jobs of one run. `sizes` has the loops in their default order, with `case` first."""

    def __init__(self, sizes: Mapping[str, int], order: Sequence[str]) -> None:
        self.sizes = sizes
        self.count = math.prod(sizes.values())
        self.position_strides = strides({loop: sizes[loop] for loop in order})
        self._number_strides = strides(sizes)

    def at(self, position: Any) -> Any:
        """Returns the number of the job at a position, for numbers or arrays."""
        number = 0
        for loop, size in self.sizes.items():
            value = position // self.position_strides[loop] % size
            number += value * self._number_strides[loop]
        return number

    def in_order(self) -> Iterator[int]:
        """Returns the jobs' numbers, as one queue for all the workers."""
        if self.position_strides == self._number_strides:
            return iter(range(self.count))
        firsts = range(0, self.count, BATCH)
        batches = (np.arange(first, min(first + BATCH, self.count)) for first in firsts)
        return chain.from_iterable(self.at(positions).tolist() for positions in batches)


class PrimedQueue:
    """Hands out the earliest position that is not waiting for its group's primer.

    A group is all the jobs with one value of `loop`, and its primer is the first of them.
    """

    def __init__(self, env: simpy.Environment, jobs: Jobs, loop: str) -> None:
        self._env = env
        self._count = jobs.count
        self._groups = jobs.sizes[loop]
        self._stride = jobs.position_strides[loop]
        self._unanswered = self._groups
        self._idle: deque[simpy.Event] = deque()
        self._ready = [0]
        """A heap of the next primer, and of the next position in each group that is primed."""

    @property
    def is_finished(self) -> bool:
        """Returns whether every job has been handed out."""
        return not self._ready and not self._unanswered

    def is_primer(self, position: int) -> bool:
        """Returns whether the job at this position is the first of its group."""
        return position % self._stride == 0 and position < self._stride * self._groups

    def take(self) -> int | None:
        """Removes and returns the earliest position that can be sent, if there is one."""
        if not self._ready:
            return None
        position = heappop(self._ready)
        if not self.is_primer(position):
            self._offer_next_in_group(position)
        elif self.is_primer(position + self._stride):
            heappush(self._ready, position + self._stride)
        return position

    def wait(self) -> simpy.Event:
        """Returns an event for an idle worker, which happens when it should look again."""
        self._idle.append(self._env.event())
        return self._idle[-1]

    def answered(self, primer: int) -> None:
        """Lets the rest of a primer's group go, and wakes the idle workers that it has jobs for."""
        self._offer_next_in_group(primer)
        self._unanswered -= 1
        woken = len(self._idle)  # after the last primer, those without a job must end
        if self._unanswered:
            woken = min(woken, self._count // self._groups - 1)
        for _ in range(woken):
            self._idle.popleft().succeed()

    def _offer_next_in_group(self, position: int) -> None:
        position += 1
        if position % self._stride == 0:  # the other groups come before this one's next stretch
            position += self._stride * (self._groups - 1)
        if position < self._count:
            heappush(self._ready, position)
