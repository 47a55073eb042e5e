"""A test suite: workers start together and take cases from one queue."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from cachecast.core.distribution import Distribution
from cachecast.core.errors import InputError
from cachecast.core.random_fields import Pause, Several, pause, several
from cachecast.traffic import port as ports
from cachecast.traffic.base import OPEN_ENDED, Method, Traffic
from cachecast.traffic.closed_loops.buffer import RequestBuffer, ticket
from cachecast.traffic.closed_loops.workers import most_workers
from cachecast.traffic.context import Context
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Port, Process

if TYPE_CHECKING:
    from cachecast.traffic.conversations.player import Playable

_MOST_PROCESSES = 2_000_000

_Work = Callable[[int, Iterator[int], int], Process]
"""One worker's process, given its number, the queue of cases and the run."""


class CiSuite(Traffic, Dialogue):
    """Runs of the same cases, each of which is one request or one conversation."""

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
        if self.runs.mean * min(self.workers.mean, self.cases.mean) > _MOST_PROCESSES:
            raise InputError(f"runs times workers is past the limit of {_MOST_PROCESSES:,}", "runs")
        self.check_size()
        return self

    @property
    def turn_count(self) -> Distribution:
        """Returns the number of turns in a case."""
        return self.calls

    @property
    def thread(self) -> Dialogue | None:
        """Returns the suite itself if cases are conversations, as any key for those makes them."""
        if self.model_fields_set & {"calls", *Dialogue.model_fields}:
            return self
        return None

    @property
    def ends_by_itself(self) -> bool:
        """Returns True, since it ends with its last run."""
        return True

    def labels(self) -> dict[str, int]:
        """Returns `worker`, `case` and `run`, and `conversation` if a case is one."""
        labels = {
            "worker": most_workers(self.workers, "workers"),
            "case": int(self.cases.bounds[1]),
            "run": int(self.runs.bounds[1]),
        }
        if self.thread:
            labels["conversation"] = OPEN_ENDED
        return labels

    def never_repeats(self, label: str) -> bool:
        """Returns True for `case`, if each is one request and there is one run."""
        return label == "case" and self.runs.bounds[1] == 1 and self.mean_calls_in_all == 1

    def method(self, context: Context) -> Method:
        """Returns that each call is an event on SimPy's clock."""
        if self.thread:
            return Method.CONVERSATION_BY_CONVERSATION
        return Method.REQUEST_BY_REQUEST

    def expected_conversations(self, context: Context) -> float:
        """Returns the mean number of cases in all the runs."""
        return self.cases.mean * self.runs.mean

    def expected_requests(self, context: Context) -> float:
        """Returns the mean number of calls in all the cases."""
        return self.expected_conversations(context) * self.mean_calls

    def process(self, port: Port) -> Process:
        """Starts each run `run_gap` after the one before it began, or else when that has ended."""
        work = self._worker_process(port)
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

    def _run(self, port: Port, work: _Work, run: int) -> Process:
        """Plays one run, whose workers share a queue of cases, and ends when they all have."""
        count = port.draw(self.cases, "cases", 1)[0]
        workers = min(port.draw(self.workers, "workers", 1)[0], count)
        cases = iter(range(count))
        if self.prime:  # the first case goes alone, to warm the cache for the others
            yield from work(0, islice(cases, 1), run)
        yield port.env.all_of(
            port.env.process(work(worker, cases, run)) for worker in range(workers)
        )

    def _worker_process(self, port: Port) -> _Work:
        """Returns the function that makes a worker's process, for this suite's kind of case."""
        if self.thread:
            return self._conversing_process(port)
        expected = self.expected_conversations(port.context)
        return partial(_send_cases, port, RequestBuffer(port, self.setup, expected, in_suite=True))

    def _conversing_process(self, port: Port) -> _Work:
        """Returns the function that makes a worker's process, where each case is a conversation."""
        from cachecast.traffic.conversations.player import Player, SuitePlace

        player = Player(port, self.concurrency)
        drawn = self._drawn_cases(port)

        def work(worker: int, cases: Iterator[int], run: int) -> Process:
            for case, (script, conversation, setup) in zip(cases, drawn, strict=False):
                if port.is_over(port.env.now + setup):
                    port.was_cut = True
                    return
                yield port.env.timeout(setup)
                yield from player.play(script, conversation, SuitePlace(worker, case, run))

        return work

    def _drawn_cases(self, port: Port) -> Iterator[tuple["Playable", int, float]]:
        """Yields without end a script, one of its conversations, and the pause before that."""
        from cachecast.traffic.conversations.player import Playable
        from cachecast.traffic.conversations.script import write_script

        expected = self.expected_conversations(port.context)
        cases_in_a_batch = ports.BATCH / self.mean_calls_in_all
        size = max(int(min(expected, cases_in_a_batch)), 1)
        while True:
            script = Playable(write_script(port, self, port.members(size)))
            for conversation, setup in enumerate(port.draw(self.setup, "pause", size).tolist()):
                yield script, conversation, setup


def _send_cases(
    port: Port, buffer: RequestBuffer, worker: int, cases: Iterator[int], run: int
) -> Process:
    """Has one worker take cases from the shared queue, and send a single request for each."""
    # This loop runs for every request, so all that it needs is in local names.
    timeout = port.env.timeout
    sent = buffer.sent
    until = port.context.until
    waits_for_prefill = port.context.waits_for_prefill
    now = port.env.now
    for case, (setup, cycle) in zip(cases, buffer.draws, strict=False):
        sent += now + setup, worker, case, run
        if now + setup >= until:
            port.was_cut = True
            return
        now += cycle
        yield timeout(cycle)
        if waits_for_prefill:
            yield timeout(port.prefill_wait(ticket(worker, run)))
            now = port.env.now
