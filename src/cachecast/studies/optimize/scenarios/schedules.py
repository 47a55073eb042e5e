"""The schedules worth trying in a suite with `across`: orders of its loops, and primers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product

from cachecast.scenario.parts import Part
from cachecast.studies.optimize.config import Choices, Slot
from cachecast.traffic.closed_loops.ci_suite import CiSuite
from cachecast.traffic.segment import Segment

_MOST_PERMUTED = 4
# With more loops, another order is tried only with the same primers, and with its outermost loop's.
_MOST_WITH_EVERY_PRIMER = 3


@dataclass(frozen=True)
class Matrix:
    """A suite with `across`, and where it is written."""

    suite: CiSuite
    path: tuple[str, ...]
    workload: str
    """The name of the workload that states it, or empty if it is at the top of the scenario."""

    @classmethod
    def of(cls, part: Part) -> "Matrix | None":
        """Returns the part's suite, if it is live, has `across`, and is not a sub-agent's."""
        if not isinstance(part.traffic, CiSuite) or not part.traffic.across or part.parent:
            return None
        if part.settings.batch:  # the provider runs it in an order of its own
            return None
        workload = part.name if "traffic" in part.homes else ""
        return cls(part.traffic, tuple(map(str, part.path("traffic"))), workload)

    @property
    def order_slot(self) -> Slot:
        """Returns the slot for the order of the loops."""
        return Slot("run_order", (*self.path, "order"))

    @property
    def prime_slot(self) -> Slot:
        """Returns the slot for the primers."""
        return Slot.at(*self.path, "prime")

    def likely_for(self, prompt: list[Segment]) -> list[Choices]:
        """Returns the few schedules under which a prompt in this order is first judged.

        Loops that are nested as the prompt varies keep the uses of a prefix together, so that it
        does not expire. Several workers then race to write it, unless a primer goes first or its
        uses are spread out. Spreading them may also keep it alive from one run to the next.
        """
        labels = (label for segment in prompt for label in segment.per)
        varying = [label for label in dict.fromkeys(labels) if label in self._loops]
        others = [loop for loop in self._loops if loop not in varying]
        nested = [*varying, *others]
        schedules = [self._schedule(nested, prime=True)]
        if varying and self._can_race:
            schedules += [
                self._schedule(nested, prime=varying[0]),
                self._schedule([*others, *varying], prime=varying[0]),
            ]
        if self._can_race or self.suite.labels()["run"] > 1:
            schedules.append(self._schedule(nested[::-1], prime=True))
        return schedules

    def alternatives(self, order: tuple[str, ...], prime: bool | str) -> Iterator[Choices]:
        """Yields other orders and primers, for a schedule that has these."""
        loops = [loop for loop in order if loop in self._loops]
        for other in _orders_from(loops):
            yield self._schedule(other, prime)
            if not self._can_race:
                continue
            primers: list[bool | str] = [False, True, *other]
            if len(loops) > _MOST_WITH_EVERY_PRIMER and other != loops:
                primers = [other[0]]
            for primer in primers:
                yield self._schedule(other, primer)

    @property
    def _loops(self) -> list[str]:
        """Returns the loops that have more than one value, in their present order."""
        sizes = self.suite.labels()
        return [loop for loop in self.suite.loop_order if sizes[loop] > 1]

    @property
    def _can_race(self) -> bool:
        return self.suite.labels()["worker"] > 1

    def _schedule(self, loops: list[str], prime: bool | str) -> Choices:
        """Returns the choices for a schedule. A loop with a single value keeps its place."""
        moved = iter(loops)
        order = [next(moved) if loop in loops else loop for loop in self.suite.loop_order]
        return {self.order_slot: tuple(order), self.prime_slot: prime}


def _orders_from(loops: list[str]) -> Iterator[list[str]]:
    """Yields every order of a few loops. Of many, it yields those in which one loop has moved."""
    if len(loops) <= _MOST_PERMUTED:
        yield from map(list, permutations(loops))
        return
    for moved, place in product(loops, range(len(loops))):
        rest = [loop for loop in loops if loop != moved]
        yield [*rest[:place], moved, *rest[place:]]
