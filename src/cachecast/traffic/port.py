"""Where a source of traffic meets the simulation."""

from collections.abc import Callable, Generator
from typing import Any

import simpy

from cachecast.core.arrays import INSTANT
from cachecast.core.streams import Streams
from cachecast.traffic.context import Context
from cachecast.traffic.draws import Draws
from cachecast.traffic.requests import Requests

# Large enough to hide Python's overhead, small enough to stay in the processor's cache.
BATCH = 16_384

Process = Generator[simpy.Event, Any, None]


class Port(Draws):
    """Takes one source's requests, and holds them until the engine serves them.

    A source hands over each request by the time the clock passes it, and often well before.
    """

    def __init__(
        self, env: simpy.Environment, streams: Streams, context: Context, serve: Callable[..., None]
    ) -> None:
        super().__init__(streams, context)
        self.env = env
        self.serve = serve
        """Serves the requests of every source that come before a time, or else before now."""
        self.collect: Callable[[], None] | None = None
        """Set by a source that holds requests back, to have it hand them over."""
        self.subagents: dict[str, Port] = {}
        self.prefill_waits: dict[int, float] = {}
        """By ticket, the seconds of prefill that senders have yet to hear of."""
        self.was_cut = False
        """The duration ended before the traffic did."""
        self.queued = 0.0
        """Seconds that requests have waited for a free connection, in all."""
        self._waiting: list[Requests] = []
        self._conversations = 0

    def number_conversations(self, count: int) -> int:
        """Reserves `count` consecutive numbers for new conversations, and returns the first."""
        self._conversations += count
        return self._conversations - count

    def is_over(self, time: float) -> bool:
        """Returns whether a request at this time would come after the duration."""
        return time >= self.context.until - INSTANT

    def wait_until(self, time: float) -> simpy.Event:
        """Returns an event that happens at that time, or now if that has passed."""
        return self.env.timeout(max(time - self.env.now, 0))

    def prefill_wait(self, ticket: int) -> float:
        """Returns the seconds of prefill that the request with this ticket adds to its reply.

        They depend on what the cache served, so it has all requests up to now served if need be.
        Each ticket is answered once.
        """
        if ticket not in self.prefill_waits:
            self.serve(self.env.now + INSTANT / 2)
        return self.prefill_waits.pop(ticket, 0.0)

    def hand_over(self, requests: Requests) -> None:
        """Takes requests in any order, which may overlap those that were handed over before."""
        if not requests.size:
            return
        # What is left of earlier ones is sorted in with them if it is little, which saves a sort.
        parts, room = [requests], requests.size // 2
        while self._waiting and self._waiting[-1].size <= room:
            room -= self._waiting[-1].size
            parts.insert(0, self._waiting.pop())
        self._waiting.append(Requests.joined(parts).in_time_order())

    def catch_up(self, time: float) -> Process:
        """Waits until `time` and has everything earlier served, so that little piles up.

        It does nothing if no request is waiting, or if that time has come already.
        """
        if self._waiting and time > self.env.now:
            yield self.wait_until(time)
            self.serve()

    def drain(self) -> Process:
        """Has the waiting requests served a batch at a time, to keep each batch small.

        It does nothing unless more than two batches wait, and it leaves the last batch waiting.
        """
        if sum(requests.size for requests in self._waiting) > 2 * BATCH:
            self._waiting = [Requests.joined(self._waiting).in_time_order()]
            batch_starts = self._waiting[0].time[BATCH::BATCH].tolist()
            for time in batch_starts:
                yield from self.catch_up(time)

    def take_due(self, before: float) -> Requests | None:
        """Removes and returns the waiting requests before that time, in order, if there are any."""
        due: list[Requests] = []
        later: list[Requests] = []
        for requests in self._waiting:
            if requests.time[-1] < before:
                due.append(requests)
                continue
            count = int(requests.time.searchsorted(before))
            if count:
                due.append(requests.take(slice(count)))
                requests = requests.take(slice(count, None))
            # Small remainders are copied together, as a slice keeps all of its batch in memory.
            if later and later[-1].size + requests.size < BATCH // 4:
                requests = Requests.joined([later.pop(), requests]).in_time_order()
            later.append(requests)
        self._waiting = later
        if len(due) > 1:
            return Requests.joined(due).in_time_order()
        return next(iter(due), None)

    def close(self) -> None:
        """Breaks the cycles of references, so that a run's memory is freed when it ends."""
        del self.serve, self.collect
