"""Runs replications here, or on all cores when there is enough work to pay for starting them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

from cachecast.simulation.gateway import Watchers
from cachecast.simulation.plan import Plan
from cachecast.simulation.sample import Sample, simulate

# In Poisson requests. Starting workers takes about a second, and 50 million take about as long.
_WORTH_WORKERS = 150_000_000
_WORTH_WARM_WORKERS = 5_000_000
_PIECE = 10_000_000

Progress = Callable[[float, float], None]
"""Told the work done, and the work known of so far."""


class Task(NamedTuple):
    plan: Plan
    replications: range
    slices: int = 1

    @property
    def effort(self) -> float:
        return self.plan.effort * len(self.replications)


@dataclass
class Runner:
    """`jobs` is the most processes to use; None is one per core. It never changes a result."""

    jobs: int | None = None
    progress: Progress | None = None
    _done: float = 0
    _known: float = 0
    _warm: bool = False

    def run(self, tasks: Sequence[Task]) -> list[Sample]:
        effort = sum(task.effort for task in tasks)
        self._known += effort
        split = [list(_pieces(task)) for task in tasks]
        pieces = [piece for parts in split for piece in parts]
        worth = effort > (_WORTH_WARM_WORKERS if self._warm else _WORTH_WORKERS)
        spread = worth and self.jobs != 1 and len(pieces) > 1
        samples = iter(list(self._spread(pieces) if spread else map(self._here, pieces)))
        return [reduce(add, (next(samples) for _ in parts)) for parts in split]

    def _advance(self, effort: float) -> None:
        self._done = min(self._done + effort, self._known)
        if self.progress:
            self.progress(self._done, self._known)

    def _here(self, task: Task) -> Sample:
        each, end = task.plan.effort / max(task.plan.requests, 1), self._done + task.effort
        watchers = Watchers(served=lambda count: self._advance(count * each))
        sample = simulate(*task, watchers if task.plan.effort > _PIECE else None)
        self._advance(end - self._done)
        return sample

    def _spread(self, pieces: list[Task]) -> Iterable[Sample]:
        from joblib import Parallel, cpu_count, delayed

        self._warm = True
        jobs = min(self.jobs or cpu_count(), cpu_count())
        pool = Parallel(jobs, return_as="generator", max_nbytes=None)
        for piece, sample in zip(pieces, pool(delayed(simulate)(*p) for p in pieces), strict=True):
            self._advance(piece.effort)
            yield sample


def _pieces(task: Task) -> Iterator[Task]:
    size = max(math.floor(_PIECE / task.plan.effort), 1)
    for start in range(0, len(task.replications), size):
        yield task._replace(replications=task.replications[start : start + size])
