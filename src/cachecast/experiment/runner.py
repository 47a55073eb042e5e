"""Runs replications here, or on all cores when there is enough work to pay for starting them."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack
from functools import reduce
from itertools import chain, islice
from operator import add
from typing import NamedTuple

from cachecast.experiment import budget, pools
from cachecast.experiment.quote import Quote
from cachecast.experiment.sample import Sample, simulate
from cachecast.simulation.engine import Watchers
from cachecast.simulation.plan import Plan

_PIECES_PER_JOB = 8

Progress = Callable[[float, float], None]
"""Told the work done, and the work known of so far."""


class Task(NamedTuple):
    """The arguments of one call of `simulate`."""

    plan: Plan
    replications: range
    slices: int = 1
    metered: int = 0

    @property
    def effort(self) -> float:
        """Returns what it costs."""
        return budget.effort(self.plan) * len(self.replications)


class Runner(ExitStack):
    """Runs tasks, and owns any pool that it starts, so use it in a `with`.

    Where work runs, and on how many cores, never changes a result.
    """

    def __init__(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        super().__init__()
        self._jobs = min(jobs or pools.cores(), pools.cores())
        self._progress = progress
        self.quotes: dict[Hashable, Quote] = {}
        """What it has found for the islands of scenarios, so that none is simulated twice."""
        self._done = 0.0
        self._known = 0.0
        self._local_pool: Executor | None = None
        self._cluster: Executor | None = None
        if scheduler:
            self._cluster = self.enter_context(pools.cluster(scheduler))

    def run(self, tasks: Sequence[Task]) -> list[Sample]:
        """Returns the sample of each task."""
        effort = sum(task.effort for task in tasks)
        self._known += effort
        piece_effort = effort / (_PIECES_PER_JOB * self._jobs)
        piece_effort = min(max(piece_effort, budget.SMALLEST_PIECE), budget.LARGEST_PIECE)
        pieces_by_task = [list(_pieces(task, piece_effort)) for task in tasks]
        pieces = list(chain.from_iterable(pieces_by_task))
        if pool := self._pool_for(len(pieces), effort):
            samples = iter(self._run_on(pool, pieces))
        else:
            samples = map(self._run_here, pieces)
        # The samples come in the order of the pieces, so each task sums the next few.
        return [reduce(add, islice(samples, len(task_pieces))) for task_pieces in pieces_by_task]

    def _pool_for(self, pieces: int, effort: float) -> Executor | None:
        """Returns the pool for this work, or None if it is better run in this process.

        A local pool is started only once all the work so far is enough to pay for that.
        """
        if self._cluster:
            return self._cluster
        if self._jobs == 1 or pieces == 1 or effort <= budget.WORTH_SHARING:
            return None
        worth_starting = budget.WORTH_FORKING if pools.FORKS else budget.WORTH_SPAWNING
        if self._local_pool is None and self._known > worth_starting:
            self._local_pool = self.enter_context(pools.local_pool(self._jobs))
        return self._local_pool

    def _run_here(self, task: Task) -> Sample:
        """Runs the task in this process. A long replication reports progress as it goes."""
        done_after = self._done + task.effort
        effort = budget.effort(task.plan)
        watchers = Watchers()
        if effort > budget.LARGEST_PIECE:
            per_request = effort / max(task.plan.requests, 1)
            watchers = Watchers(progress=lambda count: self._advance(count * per_request))
        sample = simulate(*task, watchers)
        self._advance(done_after - self._done)
        return sample

    def _run_on(self, pool: Executor, pieces: list[Task]) -> list[Sample]:
        """Runs the pieces on the pool, and returns their samples in the order of the pieces."""
        # The longest first, so that no core is left alone with one at the end.
        order = sorted(range(len(pieces)), key=lambda index: -pieces[index].effort)
        try:
            futures = {index: pool.submit(simulate, *pieces[index]) for index in order}
            for index in order:
                futures[index].result()
                self._advance(pieces[index].effort)
        except BrokenExecutor:
            raise MemoryError("a worker was killed") from None
        return [futures[index].result() for index in range(len(pieces))]

    def _advance(self, effort: float) -> None:
        """Counts so much more effort as done, and reports the progress."""
        self._done = min(self._done + effort, self._known)
        if self._progress:
            self._progress(self._done, self._known)


def _pieces(task: Task, effort: float) -> Iterator[Task]:
    """Splits the task into pieces of at most this effort, but of at least one replication."""
    size = max(math.floor(effort / budget.effort(task.plan)), 1)
    for start in range(0, len(task.replications), size):
        yield task._replace(replications=task.replications[start : start + size])
