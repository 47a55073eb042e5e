"""A log's requests, sent as a test suite sends them: by workers that share a queue of cases."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from pydantic import SkipValidation
from simpy import Event

from cachecast.core.errors import InputError
from cachecast.replaying.recording import Recording
from cachecast.replaying.traffic import LoggedTraffic
from cachecast.scenario.schema import LogSetup, SuiteKeys
from cachecast.traffic.base import Method
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port, Process
from cachecast.traffic.requests import Requests


class Stage(NamedTuple):
    """Cases that are sent once all the earlier ones are answered."""

    workers: int
    cases: list[list[int]]
    """The rows of each."""


class Suite(NamedTuple):
    """How the requests are sent."""

    stages: list[Stage]
    setup: float
    """The seconds before each case."""
    primers: dict[int, int]
    """By row, the earlier row whose reply a case waits for if it begins there."""
    beside: list[int]
    """As in `LoggedRequests`."""

    @property
    def workers(self) -> int:
        """Returns the most that any stage has."""
        return max(stage.workers for stage in self.stages)


def suite_of(recording: Recording, setup: LogSetup) -> Suite | None:
    """Returns the suite that was measured or that the user asks for, or None if there is none."""
    requests, stated = recording.log.requests, setup.traffic or SuiteKeys()
    was_measured = requests.is_measured
    if requests.workers.any() and not (was_measured or stated.workers):
        raise InputError(
            "a measured suite has workers and no times, so it cannot be mixed with other logs. "
            "Give it alone, or set traffic.workers to send all the requests as one suite"
        )
    if not was_measured and setup.traffic is None:
        return None
    if not (stated.workers or was_measured):
        with setup.locating("traffic"):
            raise InputError("needs the key 'workers', since the log does not say how many")
    stages = _measured_stages(recording) if was_measured else []
    prime = stated.prime
    primed = np.flatnonzero((requests.primer > 0) & (requests.primer <= np.arange(requests.size)))
    primers = dict(zip(primed.tolist(), (primed - requests.primer[primed]).tolist(), strict=True))
    if stated.workers or prime is False:
        if prime is None:  # a suite that has a primer keeps it
            prime = len(stages) > 1 and stages[0].workers == len(stages[0].cases) == 1
        workers = stated.workers or max(stage.workers for stage in stages)
        stages, primers = [Stage(workers, recording.cases)], {}
    beside = requests.beside * ~requests.is_split
    if stated.workers and len(np.unique(requests.case)) > 1:
        # The workers take whole tests, as pytest-xdist's do. A lone test's pool is replaced.
        stages, beside = [Stage(stated.workers, recording.whole_cases)], requests.beside
        prime = stated.prime or (prime and len(recording.whole_cases[0]) == 1)
    if prime:
        stages = [each for stage in stages for each in _primed(stage)]
    return Suite(stages, stated.setup, primers, beside.tolist())


def _measured_stages(recording: Recording) -> list[Stage]:
    """Returns the stages that were seen. A case belongs to the one in which it begins."""
    requests = recording.log.requests
    marks = list(
        zip(*(c.tolist() for c in (requests.file, requests.stage, requests.workers)), strict=True)
    )
    runs = groupby(recording.cases, lambda rows: marks[rows[0]])
    return [Stage(workers, list(cases)) for (_, _, workers), cases in runs]


def _primed(stage: Stage) -> list[Stage]:
    """Returns the stage with its first case run before the others."""
    if stage.workers == 1:
        return [stage]
    return [Stage(1, stage.cases[:1]), Stage(stage.workers, stage.cases[1:])]


class SuiteTraffic(LoggedTraffic):
    """All the requests of a log, at the times that a suite's workers reach them."""

    suite: SkipValidation[Suite]

    def method(self, context: Context) -> Method:
        """Returns that each request is an event on SimPy's clock."""
        return Method.REQUEST_BY_REQUEST

    def process(self, port: Port) -> Process:
        """Starts the workers of each stage together, once those of the last have ended."""
        workers = _Workers(port, Requests.joined(list(self.batches(port))), self.suite)
        for stage in self.suite.stages:
            cases, count = iter(stage.cases), min(stage.workers, len(stage.cases))
            yield port.env.all_of(port.env.process(workers.work(cases)) for _ in range(count))


class _Workers:
    """What the workers of one run share."""

    def __init__(self, port: Port, requests: Requests, suite: Suite) -> None:
        self._port = port
        self._suite = suite
        self._answered = {row: port.env.event() for row in suite.primers.values()}
        self._requests = requests
        self._replies = port.context.reply_seconds(requests).tolist()
        self._rows: list[int] = []
        self._times: list[float] = []
        if port.context.waits_for_prefill:
            requests.ticket = 1 + np.arange(requests.size)
        port.collect = self._hand_over

    def work(self, cases: Iterator[list[int]]) -> Process:
        """Has one worker take cases from the queue, and send each one's requests in their order."""
        env, suite = self._port.env, self._suite
        for rows in cases:
            if suite.setup:
                yield env.timeout(suite.setup)
            if rows[0] in suite.primers:
                yield self._answered[suite.primers[rows[0]]]
            under_way: deque[Event] = deque()
            for row in rows:
                while len(under_way) > suite.beside[row]:
                    yield under_way.popleft()
                under_way.append(env.process(self._send(row)))
            yield from under_way

    def _send(self, row: int) -> Process:
        port, env = self._port, self._port.env
        self._rows.append(row)
        self._times.append(env.now)
        yield env.timeout(self._replies[row])
        if port.context.waits_for_prefill:
            yield env.timeout(port.prefill_wait(1 + row))
        if row in self._answered:
            self._answered[row].succeed()

    def _hand_over(self) -> None:
        if self._rows:
            sent = self._requests.take(np.array(self._rows))
            sent.time = np.array(self._times, np.float64)
            self._rows, self._times = [], []
            self._port.hand_over(sent)
