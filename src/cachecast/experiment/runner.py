"""Runs replications here, or on all cores when there is enough work to pay for starting them."""

import math
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack
from functools import reduce
from itertools import chain, islice
from operator import add
from typing import NamedTuple

from cachecast.core import progress
from cachecast.experiment import budget, pools
from cachecast.experiment.quote import Quote
from cachecast.experiment.sample import Sample, simulate
from cachecast.simulation.engine import Watchers
from cachecast.simulation.plan import Plan

_PIECES_PER_JOB = 8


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

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        super().__init__()
        self._jobs = min(jobs or pools.cores(), pools.cores())
        self.quotes: dict[Hashable, Quote] = {}
        """What it has found for the islands of scenarios, so that none is simulated twice."""
        self._effort_so_far = 0.0
        self._local_pool: Executor | None = None
        self._cluster: Executor | None = None
        if scheduler:
            self._cluster = self.enter_context(pools.cluster(scheduler))

    def run(self, tasks: Sequence[Task]) -> list[Sample]:
        """Returns the sample of each task."""
        effort = sum(task.effort for task in tasks)
        self._effort_so_far += effort
        progress.expect(effort)
        piece_effort = effort / (_PIECES_PER_JOB * self._jobs)
        piece_effort = min(max(piece_effort, budget.SMALLEST_PIECE), budget.LARGEST_PIECE)
        pieces_by_task = [list(_pieces(task, piece_effort)) for task in tasks]
        pieces = list(chain.from_iterable(pieces_by_task))
        if pool := self._pool_for(pieces, effort):
            samples = iter(self._run_on(pool, pieces))
        else:
            samples = map(_run_here, pieces)
        # The samples come in the order of the pieces, so each task sums the next few.
        return [reduce(add, islice(samples, len(task_pieces))) for task_pieces in pieces_by_task]

    def _pool_for(self, pieces: list[Task], effort: float) -> Executor | None:
        """Returns the pool for this work, or None if it is better run in this process.

        A local pool is started only once all the work so far is enough to pay for that.
        """
        if self._cluster:
            return self._cluster
        if self._jobs == 1 or len(pieces) == 1:
            return None
        sending = sum(budget.effort_to_send(piece.plan) for piece in pieces)
        if effort <= budget.WORTH_SHARING + sending:
            return None
        worth_starting = budget.WORTH_FORKING if pools.FORKS else budget.WORTH_SPAWNING
        if self._local_pool is None and self._effort_so_far > worth_starting:
            self._local_pool = self.enter_context(pools.local_pool(self._jobs))
        return self._local_pool

    def _run_on(self, pool: Executor, pieces: list[Task]) -> list[Sample]:
        """Runs the pieces on the pool, and returns their samples in the order of the pieces."""
        # The longest first, so that no core is left alone with one at the end.
        order = sorted(range(len(pieces)), key=lambda index: -pieces[index].effort)
        try:
            futures = {index: pool.submit(simulate, *pieces[index]) for index in order}
            for index in order:
                futures[index].result()
                progress.advance(pieces[index].effort)
        except BrokenExecutor:
            raise MemoryError("a worker was killed") from None
        return [futures[index].result() for index in range(len(pieces))]


def _run_here(task: Task) -> Sample:
    """Runs the task in this process. A long replication tells its progress as it goes."""
    effort = budget.effort(task.plan)
    told = 0.0

    def tell(requests: int) -> None:
        nonlocal told
        step = min(requests * effort / max(task.plan.requests, 1), task.effort - told)
        told += step
        progress.advance(step)

    is_long = effort > budget.LARGEST_PIECE
    sample = simulate(*task, Watchers(progress=tell if is_long else None))
    progress.advance(task.effort - told)
    return sample


def _pieces(task: Task, effort: float) -> Iterator[Task]:
    """Splits the task into pieces of at most this effort, but of at least one replication."""
    size = max(math.floor(effort / budget.effort(task.plan)), 1)
    for start in range(0, len(task.replications), size):
        yield task._replace(replications=task.replications[start : start + size])
