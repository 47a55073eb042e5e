"""A test suite: workers start together and take cases from one queue."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Self

from pydantic import model_validator

from cachecast.core.distributions import Distribution, Pause, Several, pause, several
from cachecast.core.errors import InputError
from cachecast.traffic import port as ports
from cachecast.traffic.base import Traffic
from cachecast.traffic.closed_loops.buffer import Notebook
from cachecast.traffic.closed_loops.workers import check_workers
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Context, Port, Process

_LABELS = ("worker", "case", "run")
Work = Callable[[int, Iterator[int], int], Process]
"""One worker's process, given its number, the queue of cases and the run."""


class CiSuite(Traffic, Dialogue):
    cases: Several
    workers: Several = several(1)
    setup: Pause = pause(0)
    prime: bool = False
    runs: Several = several(1)
    run_gap: Pause | None = None
    """From start to start. Without it, each run starts when the last has ended."""
    calls: Several = several(1)
    """Turns in a case."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.runs.mean * min(self.workers.mean, self.cases.mean) > 2_000_000:
            raise InputError("runs times workers is past the limit of 2,000,000", "runs")
        self.check_size()
        return self

    @property
    def turn_count(self) -> Distribution:
        return self.calls

    @property
    def thread(self) -> Dialogue | None:
        """A case is a conversation, once the suite says anything of its calls."""
        return self if self.model_fields_set & {"calls", *Dialogue.model_fields} else None

    @property
    def ends_by_itself(self) -> bool:
        return True

    def labels(self) -> dict[str, int]:
        return {
            "worker": check_workers(self.workers, "workers"),
            "case": int(self.cases.bounds[1]),
            "run": int(self.runs.bounds[1]),
        } | ({"conversation": ports.OPEN_ENDED} if self.thread else {})

    def never_repeats(self, label: str) -> bool:
        return label == "case" and self.runs.bounds[1] == 1 and self.mean_calls_in_all == 1

    def effort(self, context: Context) -> float:
        return 200 if self.thread else 35

    def threads(self, context: Context) -> float:
        return self.cases.mean * self.runs.mean

    def expected_requests(self, context: Context) -> float:
        return self.threads(context) * self.mean_calls

    def process(self, port: Port) -> Process:
        if self.thread:
            work = self._conversing(port)
        else:
            work = partial(
                _work, port, Notebook(port, _LABELS, self.setup, self.threads(port.context))
            )
        runs = port.draw(self.runs, "runs", 1)[0]
        for run in range(runs):
            if port.is_over(port.env.now):
                port.was_cut = True
                return
            running = port.env.process(self._run(port, work, run))
            if self.run_gap is None:
                yield running
            elif run + 1 < runs:
                yield port.env.timeout(float(port.draw(self.run_gap, "run_gap", 1)[0]))

    def _run(self, port: Port, work: Work, run: int) -> Process:
        count = port.draw(self.cases, "cases", 1)[0]
        workers = min(port.draw(self.workers, "workers", 1)[0], count)
        cases = iter(range(count))
        if self.prime:
            yield from work(0, islice(cases, 1), run)
        yield port.env.all_of(
            port.env.process(work(worker, cases, run)) for worker in range(workers)
        )

    def _conversing(self, port: Port) -> Work:
        from cachecast.traffic.conversations.player import Part, Player
        from cachecast.traffic.conversations.script import write_script

        def scripts() -> Iterator[tuple[Part, int, float]]:
            size = int(min(self.threads(port.context), ports.BATCH / self.mean_calls_in_all)) or 1
            while True:
                part = Part(write_script(port, self, port.members(size), size))
                setups = port.draw(self.setup, "pause", size).tolist()
                yield from ((part, index, setup) for index, setup in enumerate(setups))

        player, drawn = Player(port, self.concurrency, _LABELS), scripts()

        def work(worker: int, cases: Iterator[int], run: int) -> Process:
            for case, (part, index, setup) in zip(cases, drawn, strict=False):
                if port.is_over(port.env.now + setup):
                    port.was_cut = True
                    return
                yield port.env.timeout(setup)
                yield from player.play(part, index, (worker, case, run))

        return work


def _work(port: Port, notebook: Notebook, worker: int, cases: Iterator[int], run: int) -> Process:
    timeout, rows, until = port.env.timeout, notebook.rows, port.context.until
    now, waits = port.env.now, port.waits_for_prefill
    for case, (setup, whole) in zip(cases, notebook.draws, strict=False):
        rows += now + setup, worker, case, run
        if now + setup >= until:
            port.was_cut = True
            return
        now += whole
        yield timeout(whole)
        if waits:
            yield timeout(port.prefill_wait(notebook.ticket(worker, run)))
            now = port.env.now
