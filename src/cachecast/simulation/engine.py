"""One replication: SimPy runs the sources, and what they send goes down the pipeline in order."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import simpy

from cachecast.cache.usage import UNREAD
from cachecast.core.streams import Streams
from cachecast.prompts.composer import Due
from cachecast.simulation.caches import Counts
from cachecast.simulation.pipeline import Pipeline, Served
from cachecast.simulation.plan import Plan
from cachecast.traffic.port import Port, Process


class Watchers(NamedTuple):
    """Those who follow a replication as it goes."""

    sent: Callable[[Due], None] | None = None
    """Given the requests that are about to be served."""
    served: Callable[[Served], None] | None = None
    """Given each batch that was served, with its outcomes."""
    progress: Callable[[int], None] | None = None
    """Told how many requests were just served."""


class Ending(NamedTuple):
    """How a replication went, besides what it counted."""

    elapsed: float
    queued: float
    """Seconds that requests waited for a free connection, in all."""
    was_cut: bool
    """The duration ended before the traffic did."""
    is_random: bool
    """Another replication could go otherwise."""


class Engine:
    """Runs a plan once. `slices` has counts for each equal part of the period, usually just one."""

    def __init__(
        self, plan: Plan, streams: Streams, slices: Sequence[Counts], watchers: Watchers
    ) -> None:
        self._plan = plan
        self._streams = streams
        self._slices = slices
        self._counts = slices[0]
        self._watchers = watchers
        self._env = simpy.Environment()
        self._ports = [Port(self._env, streams, w.context, self._serve) for w in plan.workloads]
        with_outcomes = watchers.served is not None or plan.waits_for_prefill
        self._pipeline = Pipeline(plan, streams, with_outcomes)

    def run(self) -> Ending:
        """Runs until the last reply and the last ping."""
        for workload, port in zip(self._plan.workloads, self._ports, strict=True):
            if workload.parent is None:
                self._env.process(workload.traffic.process(port))
            else:
                assert workload.role
                self._ports[workload.parent].subagents[workload.role] = port
        if len(self._slices) > 1:
            self._env.process(self._move_through_slices())
        self._env.run()
        self._serve(math.inf)
        for port in self._ports:
            port.close()
        return Ending(
            elapsed=float(self._plan.period or self._env.now),
            queued=sum(port.queued for port in self._ports),
            was_cut=any(port.was_cut for port in self._ports),
            is_random=self._streams.used or self._pipeline.caches.is_random,
        )

    def _move_through_slices(self) -> Process:
        """Switches to the next slice's counts as each equal part of the period ends."""
        assert self._plan.period
        for counts in self._slices[1:]:
            yield self._env.timeout(self._plan.period / len(self._slices))
            self._serve()
            self._counts = counts

    def _serve(self, before: float | None = None) -> None:
        """Serves the requests of every source that come before a time, or else before now."""
        if before is None:
            before = self._env.now
        due = self._take_due(before)
        if self._watchers.sent:
            self._watchers.sent(due)
        served = self._pipeline.send(due, before, self._counts)
        if served is None:
            return
        if self._plan.waits_for_prefill:
            self._report_prefill(served)
        if self._watchers.served:
            self._watchers.served(served)
        if self._watchers.progress:
            self._watchers.progress(served.batch.requests.size)

    def _take_due(self, before: float) -> Due:
        """Takes from every port the requests that come before that time."""
        for port in self._ports:
            if port.collect:
                port.collect()
        due = {}
        for number, port in enumerate(self._ports):
            if requests := port.take_due(before):
                due[number] = requests
        return due

    def _report_prefill(self, served: Served) -> None:
        """Tells the senders that wait for a reply how long its prefill takes."""
        requests = served.batch.requests
        waits = served.outcomes.tokens[:, UNREAD].sum(axis=1) * requests.prefill
        rows = np.flatnonzero(requests.ticket)
        columns = requests.workload[rows], requests.ticket[rows], waits[rows]
        for workload, ticket, wait in zip(*(column.tolist() for column in columns), strict=True):
            self._ports[workload].prefill_waits[ticket] = wait
