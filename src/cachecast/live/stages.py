"""From the waves that were seen to the shape of a suite: its stages, workers and cases."""

from collections.abc import Sequence
from dataclasses import dataclass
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


def places_of(arrivals: Sequence[Arrival], processes: int, has_slow_workers: bool) -> list[Place]:
    """Returns each request's place. They are in the order of their tests, and then as they came.

    `processes` is the number of pytest-xdist's workers, or 0.
    """
    if processes > 1:
        return _of_processes(arrivals, processes)
    places: list[Place] = []
    number = 0
    for test, run in groupby(arrivals, lambda arrival: arrival.test):
        stages = _stages([arrival.wave for arrival in run], has_slow_workers)
        is_serial = all(stage.workers == 1 for stage in stages)
        for stage in stages:
            # Requests that go one at a time make one long stage, whatever their tests.
            number += bool(places) and max(stage.workers, places[-1].workers) > 1
            place = Place(stage.workers, number, test.number if is_serial else 0, test.name)
            places += [place] * stage.requests
    return places


@dataclass
class _Stage:
    workers: int
    first_wave: int
    requests: int = 0


def _stages(waves: Sequence[Wave | None], has_slow_workers: bool) -> list[_Stage]:
    """Returns the stages of one test, given each request's wave.

    A wave begins a stage if all before it was answered. Slow workers only seem to pause like that.
    """
    stages = [_Stage(workers=1, first_wave=1)]
    for wave, run in groupby(waves):
        last = stages[-1]
        if wave and wave.follows_pause and (wave.size > 1 or wave.opens_prefix):
            goes_on = last.workers == wave.size == 1 or (has_slow_workers and last.workers > 1)
            if not goes_on:
                stages.append(_Stage(wave.size, first_wave=wave.size))
        stages[-1].workers = max(stages[-1].workers, wave.size if wave else 1)
        stages[-1].requests += len(list(run))
    # Workers that start one by one have no primer.
    if len(stages) > 1 and 2 * stages[1].first_wave < stages[1].workers:
        first = stages.pop(0)
        stages[0].requests += first.requests
    return [stage for stage in stages if stage.requests]


def _of_processes(arrivals: Sequence[Arrival], processes: int) -> list[Place]:
    """Returns the places in one stage. A test whose requests overlap is several cases."""
    held = [(arrival.test, arrival.wave) for arrival in arrivals if arrival.wave]
    overlapping = {test for (test, _), run in groupby(held) if len(list(run)) > 1}
    workers = max(processes, *(arrival.wave.size for arrival in arrivals if arrival.wave))
    return [
        Place(workers=workers, case=0 if test in overlapping else test.number, test=test.name)
        for test, _ in arrivals
    ]
