"""A test suite: workers start together and take cases from one queue."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, Self

from pydantic import model_validator

from cachecast.distributions import Pause, Several, pause, several
from cachecast.errors import InputError
from cachecast.traffic.base import Traffic
from cachecast.traffic.closed_loop import Notebook
from cachecast.traffic.port import Context, Port, Process
from cachecast.traffic.workers import check_workers


class CiSuite(Traffic):
    cases: Several
    workers: Several = several(1)
    setup: Pause = pause(0)
    prime: bool = False
    runs: Several = several(1)
    run_gap: Pause | None = None
    """From start to start. Without it, each run starts when the last has ended."""
    effort: ClassVar[float] = 35

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.runs.mean * min(self.workers.mean, self.cases.mean) > 2_000_000:
            raise InputError("runs times workers is past the limit of 2,000,000", "runs")
        return self

    @property
    def ends_by_itself(self) -> bool:
        return True

    def labels(self) -> dict[str, int]:
        return {
            "worker": check_workers(self.workers, "workers"),
            "case": int(self.cases.bounds[1]),
            "run": int(self.runs.bounds[1]),
        }

    def never_repeats(self, label: str) -> bool:
        return label == "case" and self.runs.bounds[1] == 1

    def expected_requests(self, context: Context) -> float:
        return self.cases.mean * self.runs.mean

    def process(self, port: Port) -> Process:
        expected = self.expected_requests(port.context)
        notebook = Notebook(port, ["worker", "case", "run"], self.setup, expected)
        runs = port.draw(self.runs, "runs", 1)[0]
        for run in range(runs):
            if port.is_over(port.env.now):
                port.was_cut = True
                return
            running = port.env.process(self._run(port, notebook, run))
            if self.run_gap is None:
                yield running
            elif run + 1 < runs:
                yield port.env.timeout(float(port.draw(self.run_gap, "run_gap", 1)[0]))

    def _run(self, port: Port, notebook: Notebook, run: int) -> Process:
        count = port.draw(self.cases, "cases", 1)[0]
        workers = min(port.draw(self.workers, "workers", 1)[0], count)
        cases = iter(range(count))
        if self.prime:
            yield from _work(port, notebook, 0, islice(cases, 1), run)
        team = [_work(port, notebook, worker, cases, run) for worker in range(workers)]
        yield port.env.all_of(map(port.env.process, team))


def _work(port: Port, notebook: Notebook, worker: int, cases: Iterator[int], run: int) -> Process:
    timeout, rows, until = port.env.timeout, notebook.rows, port.context.until
    now = port.env.now
    for case, (setup, whole) in zip(cases, notebook.draws, strict=False):
        rows += now + setup, worker, case, run
        if now + setup >= until:
            port.was_cut = True
            return
        now += whole
        yield timeout(whole)
