"""From the waves that were seen to the shape of a suite: its stages, workers and cases."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from cachecast.live.pacing import Wave
from cachecast.logs.formats.measured import Place


class Test(NamedTuple):
    """One run of a test."""

    number: int
    """Its place in pytest's order, from 1."""
    name: str | None


NO_TEST = Test(0, None)


class Arrival(NamedTuple):
    """What is known of a request besides its body."""

    test: Test
    wave: Wave | None


def places_of(arrivals: Sequence[Arrival], processes: int) -> list[Place]:
    """Returns each request's place. They are in the order of their tests, and then as they came.

    `processes` is the number of pytest-xdist's workers, or 0.
    """
    if processes > 1:
        return _of_processes(arrivals, processes)
    places: list[Place] = []
    stage = 0
    for test, run in groupby(arrivals, lambda arrival: arrival.test):
        workers = _workers([arrival.wave for arrival in run])
        case = test.number if max(workers) == 1 else 0
        for index, count in enumerate(workers):
            # Tests that send one request at a time make one long stage.
            is_new = places and (count != places[-1].workers or (index == 0 and count > 1))
            stage += bool(is_new)
            places.append(Place(workers=count, stage=stage, case=case, test=test.name))
    return places


def _workers(waves: Sequence[Wave | None]) -> list[int]:
    """Returns, for each request of a test, 1 if it went by itself, and else the most at once."""
    most = max((wave.size for wave in waves if wave), default=1)
    first_crowd = next((wave.size for wave in waves if wave and wave.size > 1), 1)
    if 2 * first_crowd < most:  # workers that start one by one have no primer
        return [most] * len(waves)
    counts, count = [], 1
    for wave in waves:
        if wave and wave.size > 1:
            count = most
        elif wave and wave.opens_prefix:
            count = 1
        counts.append(count)
    return counts


def _of_processes(arrivals: Sequence[Arrival], processes: int) -> list[Place]:
    """Returns the places in one stage. A test whose requests overlap is several cases."""
    held = [(arrival.test, id(arrival.wave)) for arrival in arrivals if arrival.wave]
    overlapping = {test for (test, _), run in groupby(held) if len(list(run)) > 1}
    workers = max(processes, *(arrival.wave.size for arrival in arrivals if arrival.wave))
    return [
        Place(workers=workers, case=0 if test in overlapping else test.number, test=test.name)
        for test, _ in arrivals
    ]
