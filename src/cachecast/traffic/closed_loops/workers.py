"""A pool of clients. Each sends at time 0, waits for the reply, thinks, and sends again."""

import math

from cachecast.core.arrays import INSTANT
from cachecast.core.distributions import Pause, Several, pause
from cachecast.core.errors import InputError
from cachecast.traffic.base import Traffic
from cachecast.traffic.closed_loops.buffer import Notebook
from cachecast.traffic.port import Context, Port, Process

MOST_WORKERS = 100_000


def check_workers(count: Several, key: str) -> int:
    if count.bounds[1] > MOST_WORKERS:
        raise InputError(f"is past the limit of {MOST_WORKERS:,} workers", key)
    return int(count.bounds[1])


class Workers(Traffic):
    count: Several
    think: Pause = pause(0)

    def effort(self, context: Context) -> float:
        return 30

    def labels(self) -> dict[str, int]:
        return {"worker": check_workers(self.count, "count")}

    def expected_requests(self, context: Context) -> float:
        cycle = self.think.mean + context.mean_reply
        if cycle < INSTANT:
            raise InputError(
                "with no think time and no latency, workers send endless requests; "
                "set think or latency.first_token"
            )
        return self.count.mean * math.ceil((context.until - INSTANT) / cycle)

    def process(self, port: Port) -> Process:
        notebook = Notebook(port, ("worker",), self.think, self.expected_requests(port.context))
        for worker in range(port.draw(self.count, "workers", 1)[0]):
            port.env.process(_work(port, notebook, worker))
        yield port.wait_until(port.context.until)


def _work(port: Port, notebook: Notebook, worker: int) -> Process:
    timeout, rows, end = port.env.timeout, notebook.rows, port.context.until - INSTANT
    now, waits = 0.0, port.waits_for_prefill
    for _, cycle in notebook.draws:
        rows += now, worker
        now += cycle
        if now >= end:
            return
        yield timeout(cycle)
        if waits:
            yield timeout(port.prefill_wait(notebook.ticket(worker)))
            if (now := port.env.now) >= end:
                return
