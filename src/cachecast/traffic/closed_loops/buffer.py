"""For sources that wait for replies: draws ahead, and hands requests over in batches."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from cachecast.core.arrays import INSTANT
from cachecast.core.distribution import Distribution
from cachecast.traffic.base import batch_size
from cachecast.traffic.port import Port

_WORKER_BITS = 20


def ticket(worker: Any, run: Any = 0) -> Any:
    """Returns the ticket of the one request that a worker has in flight, for numbers or arrays.

    A ticket is a number above 0, by which a sender asks the port how long its prefill took.
    """
    return 1 + worker + (run << _WORKER_BITS)


class RequestBuffer:
    """Draws requests ahead for workers, and hands those that they have sent to the port.

    For each request, a worker takes one of `draws` and adds a row to `sent`. The rows are matched
    to the drawn requests by their order.
    """

    def __init__(self, port: Port, pause: Distribution, expected: float, in_suite: bool) -> None:
        self._port = port
        self._pause = pause
        self._size = batch_size(expected)
        self._in_suite = in_suite
        self._drawn = port.requests(self._size)
        self.sent: list[float] = []
        """Row after row: the time and the worker, and in a suite the job and the run."""
        self.draws: Iterator[tuple[float, float]] = chain.from_iterable(self._batches())
        """For each request, the seconds of its pause and of its cycle: the pause plus the reply."""
        port.collect = self._hand_over

    def _batches(self) -> Iterator[Iterator[tuple[float, float]]]:
        """Yields the `draws` of one batch of requests after another, without end."""
        while True:
            pauses = self._port.draw(self._pause, "pause", self._size)
            cycles = pauses + self._port.context.reply_seconds(self._drawn)
            yield zip(pauses.tolist(), cycles.tolist(), strict=True)
            # Serving collects what was sent, which must happen before `_drawn` is replaced.
            self._port.serve()
            self._drawn = self._port.requests(self._size)

    def _hand_over(self) -> None:
        """Empties `sent` into the next drawn requests, and hands over those within the duration."""
        if not self.sent:
            return
        rows = np.array(self.sent, np.float64).reshape(-1, 4 if self._in_suite else 2)
        self.sent.clear()
        requests = self._drawn.take(slice(len(rows)))
        self._drawn = self._drawn.take(slice(len(rows), None))
        requests.time = rows[:, 0].copy()
        requests.worker = rows[:, 1].astype(np.int64)
        if self._in_suite:
            self._port.context.set_jobs(requests, rows[:, 2].astype(np.int64))
            requests.run = rows[:, 3].astype(np.int64)
        if self._port.context.waits_for_prefill:
            requests.ticket = ticket(requests.worker, requests.run)
        in_time = requests.time < self._port.context.until - INSTANT
        if not in_time.all():
            requests = requests.take(in_time)
        self._port.hand_over(requests)
