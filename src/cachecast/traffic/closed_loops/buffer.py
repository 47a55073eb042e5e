"""Bookkeeping for sources that wait for replies: draws ahead, and hands over in batches."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from cachecast.core.arrays import INSTANT, Columns, in_time_order, take
from cachecast.core.distributions import Distribution
from cachecast.traffic.base import batch_size
from cachecast.traffic.port import Port


class Notebook:
    """For each request a worker takes one of `draws`, and adds its time and labels to `rows`."""

    def __init__(
        self, port: Port, labels: tuple[str, ...], pause: Distribution, expected: float
    ) -> None:
        self._port, self._labels, self._pause = port, labels, pause
        self._size = batch_size(expected)
        self._calls: Columns = {}
        self.rows: list[float] = []
        self.draws: Iterator[tuple[float, float]] = chain.from_iterable(self._batches())
        """The pause, and the pause and the reply together."""
        port.collect = self._hand_over

    @staticmethod
    def ticket(worker: Any, run: Any = 0) -> Any:
        """Names the one request that a worker has in flight."""
        return 1 + worker + (run << 20)

    def _batches(self) -> Iterator[Iterator[tuple[float, float]]]:
        while True:
            self._calls = self._port.calls(self._size)
            pauses = self._port.draw(self._pause, "pause", self._size)
            whole = pauses + self._port.reply_seconds(self._calls)
            yield zip(pauses.tolist(), whole.tolist(), strict=True)
            self._port.serve()

    def _hand_over(self) -> None:
        if not self.rows:
            return
        time, *labels = np.array(self.rows, np.float64).reshape(-1, len(self._labels) + 1).T
        self.rows.clear()
        calls = take(self._calls, slice(len(time))) | {"time": time.copy()}
        calls |= {n: c.astype(np.int64) for n, c in zip(self._labels, labels, strict=True)}
        if self._port.waits_for_prefill:
            calls["ticket"] = self.ticket(calls["worker"], calls.get("run", 0))
        self._calls = take(self._calls, slice(len(time), None))
        in_time = time < self._port.context.until - INSTANT
        self._port.hand_over(in_time_order(calls if in_time.all() else take(calls, in_time)))
