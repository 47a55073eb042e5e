"""From the waves that were seen to the shape of a suite: its stages, workers and cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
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
    prefix: int
    """As in `Subject`."""
    under_way: int
    """How many of the requests just before it had no reply when it came."""


def places_of(arrivals: Sequence[Arrival], processes: int, has_slow_workers: bool) -> list[Place]:
    """Returns each request's place. They are in the order of their tests, and then as they came.

    `processes` is the number of pytest-xdist's workers, or 0.
    """
    places: list[Place] = []
    number = 0
    timed: dict[tuple[str | None, int], list[_Stage]] = {}
    for test, run in groupby(arrivals, lambda arrival: arrival.test):
        own = list(run)
        stages = _stages([arrival.wave for arrival in own], has_slow_workers)
        if any(arrival.wave and arrival.wave.opens_prefix for arrival in own):
            timed[test.name, len(own)] = stages
        else:  # it was hardly held, and is taken to send as its function did before
            stages = timed.get((test.name, len(own)), stages)
        primers = list(_primers(own))
        besides = _besides(stages, primers)
        if processes > 1 and test != NO_TEST:
            places += [Place(processes, 0, test.number, test.name, beside=n) for n in besides]
            continue
        if processes > 1:  # without the plugin, they cannot be told apart
            places += [Place(max(processes, *(stage.workers for stage in stages)))] * len(own)
            continue
        is_split = test != NO_TEST and any(stage.workers > 1 for stage in stages)
        waits = zip(primers, besides, strict=True)
        for stage in stages:
            # Requests that go one at a time make one long stage, whatever their tests.
            number += bool(places) and max(stage.workers, places[-1].workers) > 1
            places += [
                Place(
                    stage.workers,
                    number,
                    test.number,
                    test.name,
                    is_split,
                    primer,
                    beside * is_split,
                )
                for primer, beside in islice(waits, stage.requests)
            ]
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
                racers = min(wave.racers, last.requests)
                last.requests -= racers
                stages.append(_Stage(wave.size, first_wave=wave.size, requests=racers))
        stages[-1].workers = max(stages[-1].workers, wave.size if wave else 1)
        stages[-1].requests += len(list(run))
    # Workers that start one by one have no primer.
    if len(stages) > 1 and 2 * stages[1].first_wave < stages[1].workers:
        first = stages.pop(0)
        stages[0].requests += first.requests
    return [stage for stage in stages if stage.requests]


def _primers(arrivals: Sequence[Arrival]) -> Iterator[int]:
    """Yields how many requests before each one its primer is, or 0.

    These primers went among other requests, and were answered before their prefix came again.
    """
    firsts: dict[int, int] = {}
    is_primed: dict[int, bool] = {}
    for number, arrival in enumerate(arrivals):
        first = firsts.setdefault(arrival.prefix, number)
        if first < number:
            had_company = arrivals[first].under_way + arrivals[first + 1].under_way > 0
            is_primed.setdefault(arrival.prefix, had_company and first < number - arrival.under_way)
        yield number - first if is_primed.get(arrival.prefix) else 0


def _besides(stages: list[_Stage], primers: list[int]) -> list[int]:
    """Returns how many of a test's requests go on beside each one, if the test has one worker."""
    in_stage = [min(n, stage.workers - 1) for stage in stages for n in range(stage.requests)]
    return [
        min(beside, primer - 1) if primer else beside
        for beside, primer in zip(in_stage, primers, strict=True)
    ]
