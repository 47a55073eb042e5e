"""How a suite's workers send their jobs: as single requests, or as conversations."""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

import simpy

from cachecast.core.distribution import Distribution
from cachecast.traffic import port as ports
from cachecast.traffic.closed_loops.buffer import RequestBuffer, ticket
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Port

if TYPE_CHECKING:
    from cachecast.traffic.conversations.player import Playable

Sending = Generator[simpy.Event, Any, bool]
"""A process that returns whether it sent all its jobs before the duration ended."""


class JobSender(Protocol):
    """Makes the processes of one suite's workers."""

    def send(self, worker: int, jobs: Iterable[int], run: int) -> Sending:
        """Has one worker set up and send each job that it gets from `jobs`, one at a time."""

    def send_primer(self, worker: int, job: int, run: int, answered: Callable[[], None]) -> Sending:
        """Has one worker send one job, and calls `answered` when its first reply has ended."""


class RequestSender:
    """Sends a single request for each job."""

    def __init__(self, port: Port, setup: Distribution, expected_jobs: float) -> None:
        self._port = port
        self._buffer = RequestBuffer(port, setup, expected_jobs, in_suite=True)

    def send(self, worker: int, jobs: Iterable[int], run: int) -> Sending:
        """Has one worker set up and send each job that it gets from `jobs`, one at a time."""
        # This loop runs for every request, so all that it needs is in local names.
        port = self._port
        timeout = port.env.timeout
        sent = self._buffer.sent
        until = port.context.until
        waits_for_prefill = port.context.waits_for_prefill
        now = port.env.now
        for job, (setup, cycle) in zip(jobs, self._buffer.draws, strict=False):
            sent += now + setup, worker, job, run
            if now + setup >= until:
                port.was_cut = True
                return False
            now += cycle
            yield timeout(cycle)
            if waits_for_prefill:
                yield timeout(port.prefill_wait(ticket(worker, run)))
                now = port.env.now
        return True

    def send_primer(self, worker: int, job: int, run: int, answered: Callable[[], None]) -> Sending:
        """Has one worker send one job, and calls `answered` when its reply has ended."""
        was_sent = yield from self.send(worker, [job], run)
        if was_sent:
            answered()
        return was_sent


class ConversationSender:
    """Plays a conversation for each job."""

    def __init__(
        self, port: Port, dialogue: Dialogue, setup: Distribution, expected_jobs: float
    ) -> None:
        from cachecast.traffic.conversations.player import Player

        self._port = port
        self._player = Player(port, dialogue.concurrency)
        self._drawn = _drawn_conversations(port, dialogue, setup, expected_jobs)

    def send(self, worker: int, jobs: Iterable[int], run: int) -> Sending:
        """Has one worker set up and play each job that it gets from `jobs`, one at a time."""
        return self._play(worker, jobs, run, answered=None)

    def send_primer(self, worker: int, job: int, run: int, answered: Callable[[], None]) -> Sending:
        """Has one worker play one job, and calls `answered` when its first reply has ended."""
        return self._play(worker, [job], run, answered)

    def _play(
        self, worker: int, jobs: Iterable[int], run: int, answered: Callable[[], None] | None
    ) -> Sending:
        from cachecast.traffic.conversations.player import SuitePlace

        port, play = self._port, self._player.play
        for job, (script, conversation, setup) in zip(jobs, self._drawn, strict=False):
            if port.is_over(port.env.now + setup):
                port.was_cut = True
                return False
            yield port.env.timeout(setup)
            place = SuitePlace(worker, job, run)
            if answered:
                yield from play(script, conversation, place, calls=slice(1))
                answered()
                yield from play(script, conversation, place, calls=slice(1, None))
            else:
                yield from play(script, conversation, place)
        return True


def _drawn_conversations(
    port: Port, dialogue: Dialogue, setup: Distribution, expected: float
) -> Iterator[tuple["Playable", int, float]]:
    """Yields without end a script, one of its conversations, and the pause before that."""
    from cachecast.traffic.conversations.player import Playable
    from cachecast.traffic.conversations.script import write_script

    jobs_in_a_batch = ports.BATCH / dialogue.mean_calls_in_all
    size = max(int(min(expected, jobs_in_a_batch)), 1)
    while True:
        script = Playable(write_script(port, dialogue, port.members(size)))
        for conversation, pause in enumerate(port.draw(setup, "pause", size).tolist()):
            yield script, conversation, pause
