"""Runs replications here, or on all cores when there is enough work to pay for starting them."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack
from functools import reduce
from operator import add
from typing import NamedTuple

from cachecast.experiment import pools
from cachecast.experiment.sample import Sample, simulate
from cachecast.simulation.gateway import Watchers
from cachecast.simulation.plan import Plan

# In Poisson requests, of which about 40 million take a second.
_WORTH_WORKERS = 8_000_000 if pools.FORKS else 150_000_000
_SMALLEST_PIECE, _LARGEST_PIECE = 500_000, 10_000_000

Progress = Callable[[float, float], None]
"""Told the work done, and the work known of so far."""


class Task(NamedTuple):
    plan: Plan
    replications: range
    slices: int = 1

    @property
    def effort(self) -> float:
        return self.plan.effort * len(self.replications)


class Runner(ExitStack):
    """Use it in a `with`. Where work runs, and on how many cores, never changes a result."""

    def __init__(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        super().__init__()
        self._jobs = min(jobs or pools.cores(), pools.cores())
        self._progress = progress
        self._done = self._known = 0.0
        self._pool = self.enter_context(pools.cluster(scheduler)) if scheduler else None
        self._remote = bool(scheduler)

    def run(self, tasks: Sequence[Task]) -> list[Sample]:
        effort = sum(task.effort for task in tasks)
        self._known += effort
        size = min(max(effort / (8 * self._jobs), _SMALLEST_PIECE), _LARGEST_PIECE)
        split = [list(_pieces(task, size)) for task in tasks]
        pieces = [piece for parts in split for piece in parts]
        divisible = len(pieces) > 1 and effort > 2 * _SMALLEST_PIECE
        if not self._pool and divisible and self._jobs > 1 and self._known > _WORTH_WORKERS:
            self._pool = self.enter_context(pools.local_pool(self._jobs))
        away = self._pool if divisible or self._remote else None
        samples = self._spread(away, pieces) if away else map(self._here, pieces)
        return [reduce(add, (next(samples) for _ in parts)) for parts in split]

    def _advance(self, effort: float) -> None:
        self._done = min(self._done + effort, self._known)
        if self._progress:
            self._progress(self._done, self._known)

    def _here(self, task: Task) -> Sample:
        each, end = task.plan.effort / max(task.plan.requests, 1), self._done + task.effort
        watchers = Watchers(served=lambda count: self._advance(count * each))
        sample = simulate(*task, watchers if task.plan.effort > _LARGEST_PIECE else None)
        self._advance(end - self._done)
        return sample

    def _spread(self, pool: Executor, pieces: list[Task]) -> Iterator[Sample]:
        # The longest first, so that no core is left alone with one at the end.
        order = sorted(range(len(pieces)), key=lambda index: -pieces[index].effort)
        futures = {index: pool.submit(simulate, *pieces[index]) for index in order}
        try:
            for index in order:
                futures[index].result()
                self._advance(pieces[index].effort)
        except BrokenExecutor:
            raise MemoryError("a worker was killed") from None
        return (futures[index].result() for index in range(len(pieces)))


def _pieces(task: Task, effort: float) -> Iterator[Task]:
    size = max(math.floor(effort / task.plan.effort), 1)
    for start in range(0, len(task.replications), size):
        yield task._replace(replications=task.replications[start : start + size])
