"""A pool of clients. Each sends at time 0, waits for the reply, thinks, and sends again."""

import math

from cachecast.core.arrays import INSTANT
from cachecast.core.distribution import Distribution
from cachecast.core.errors import InputError
from cachecast.core.random_fields import Pause, Several, pause
from cachecast.traffic.base import Method, Traffic
from cachecast.traffic.closed_loops.buffer import RequestBuffer, ticket
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port, Process

MOST_WORKERS = 100_000


def most_workers(count: Distribution, key: str) -> int:
    """Returns how many workers there can be, or raises InputError if that is past the limit."""
    _, most = count.bounds
    if most > MOST_WORKERS:
        raise InputError(f"is past the limit of {MOST_WORKERS:,} workers", key)
    return int(most)


class Workers(Traffic):
    """So many clients, each with one request in flight at a time."""

    count: Several
    think: Pause = pause(0)

    def method(self, context: Context) -> Method:
        """Returns that each request is an event on SimPy's clock."""
        return Method.REQUEST_BY_REQUEST

    def labels(self) -> dict[str, int]:
        """Returns the one label, `worker`."""
        return {"worker": most_workers(self.count, "count")}

    def expected_requests(self, context: Context) -> float:
        """Returns the requests that fit in the duration. Raises InputError if they take no time."""
        cycle = self.think.mean + context.mean_reply
        if cycle < INSTANT:
            raise InputError(
                "with no think time and no latency, workers send endless requests; "
                "set think or latency.first_token"
            )
        return self.count.mean * math.ceil((context.until - INSTANT) / cycle)

    def process(self, port: Port) -> Process:
        """Starts a process for each worker."""
        expected = self.expected_requests(port.context)
        buffer = RequestBuffer(port, self.think, expected, in_suite=False)
        for worker in range(port.draw(self.count, "workers", 1)[0]):
            port.env.process(_work(port, buffer, worker))
        yield port.wait_until(port.context.until)


def _work(port: Port, buffer: RequestBuffer, worker: int) -> Process:
    """Has one worker send, wait for the reply and think, over and over until the duration ends."""
    # This loop runs for every request, so all that it needs is in local names.
    timeout = port.env.timeout
    sent = buffer.sent
    end = port.context.until - INSTANT
    waits_for_prefill = port.context.waits_for_prefill
    now = 0.0
    for _, cycle in buffer.draws:
        sent += now, worker
        now += cycle
        if now >= end:
            return
        yield timeout(cycle)
        if waits_for_prefill:
            yield timeout(port.prefill_wait(ticket(worker)))
            now = port.env.now
            if now >= end:
                return
