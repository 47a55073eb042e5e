"""A log's requests, sent as a test suite sends them: by workers that share a queue of cases."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import simpy
from pydantic import SkipValidation

from cachecast.core.arrays import Bools
from cachecast.core.errors import InputError
from cachecast.replaying.recording import Recording
from cachecast.replaying.traffic import LoggedTraffic
from cachecast.scenario.schema import LogSetup, SuiteKeys
from cachecast.traffic.base import Method
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port, Process
from cachecast.traffic.requests import Requests


class Suite(NamedTuple):
    """How the requests are sent."""

    workers: int
    prime: bool
    """The first case ends before any other begins."""
    setup: float
    is_alone: Bools
    """By request: no other is sent while it waits for its reply."""


def suite_of(recording: Recording, setup: LogSetup) -> Suite | None:
    """Returns the suite that was measured or that the user asks for, or None if there is none."""
    requests = recording.log.requests
    seen = int(requests.workers.max())
    if not seen and setup.traffic is None:
        return None
    stated = setup.traffic or SuiteKeys()
    if not (stated.workers or seen):
        with setup.locating("traffic"):
            raise InputError("needs the key 'workers', since the log does not say how many")
    is_alone = requests.is_alone.copy()
    if stated.workers not in (None, seen):
        is_alone[1:] = False  # of what ran by itself, only a primer is meant to
    if stated.prime is False:
        is_alone[0] = False
    return Suite(stated.workers or seen, bool(stated.prime), stated.setup, is_alone)


class SuiteTraffic(LoggedTraffic):
    """All the requests of a log, at the times that a suite's workers reach them."""

    suite: Suite
    cases: SkipValidation[list[list[int]]]

    def method(self, context: Context) -> Method:
        """Returns that each request is an event on SimPy's clock."""
        return Method.REQUEST_BY_REQUEST

    def process(self, port: Port) -> Process:
        """Starts the workers together, after any primer, and ends when they all have."""
        workers = _Workers(port, Requests.joined(list(self.batches(port))), self.suite)
        cases = iter(self.cases)
        if self.suite.prime:
            yield from workers.work(islice(cases, 1))
        count = min(self.suite.workers, len(self.cases))
        yield port.env.all_of(port.env.process(workers.work(cases)) for _ in range(count))


class _Workers:
    """What the workers of one run share."""

    def __init__(self, port: Port, requests: Requests, suite: Suite) -> None:
        self._port = port
        self._suite = suite
        self._requests = requests
        self._replies = port.context.reply_seconds(requests).tolist()
        self._rows: list[int] = []
        self._times: list[float] = []
        self._lone_reply: simpy.Event | None = None
        """The reply to the last request that was sent alone."""
        if port.context.waits_for_prefill:
            requests.ticket = 1 + np.arange(requests.size)
        port.collect = self._hand_over

    def work(self, cases: Iterator[list[int]]) -> Process:
        """Has one worker take cases from the queue, and send each one's requests in turn."""
        env = self._port.env
        for rows in cases:
            if self._suite.setup:
                yield env.timeout(self._suite.setup)
            for row in rows:
                while self._lone_reply is not None and not self._lone_reply.processed:
                    yield self._lone_reply
                self._rows.append(row)
                self._times.append(env.now)
                if self._suite.is_alone[row]:
                    self._lone_reply = env.process(self._reply(row))
                    yield self._lone_reply
                else:
                    yield from self._reply(row)

    def _reply(self, row: int) -> Process:
        port = self._port
        yield port.env.timeout(self._replies[row])
        if port.context.waits_for_prefill:
            yield port.env.timeout(port.prefill_wait(1 + row))

    def _hand_over(self) -> None:
        if self._rows:
            sent = self._requests.take(np.array(self._rows))
            sent.time = np.array(self._times, np.float64)
            self._rows, self._times = [], []
            self._port.hand_over(sent)
