"""Serves one request at a time, with no knowledge of the future."""

from typing import NamedTuple

from cachecast.cache.causes import CAUSE_NAMES
from cachecast.cache.protocol import Lifespan
from cachecast.client.batch import Batch
from cachecast.core.arrays import INSTANT, Array, Ints
from cachecast.core.errors import InputError
from cachecast.core.streams import Streams
from cachecast.simulation.pipeline import Pipeline, Served, empty_counts
from cachecast.simulation.plan import Plan
from cachecast.traffic.requests import Requests


class Reply(NamedTuple):
    """How one request, or one ping, was served."""

    time: float
    tokens: Ints
    """By class."""
    cost: float
    cause: str | None
    """Why most of its unread tokens were unread, if any of them repeat."""
    is_ping: bool
    sent: Batch
    """The request alone, as it reached the cache."""

    @property
    def stops(self) -> Array:
        """Returns the stops of its prompt, with the marks that counted."""
        return self.sent.stops[self.sent.prompts.indices()]


class Session:
    """The pipeline of a plan, for a caller who has a clock of their own.

    Given the requests of the plan's first replication, it answers just as the engine does.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._pipeline = Pipeline(plan, Streams(plan.seed, 0), with_outcomes=True)
        self._counts = empty_counts(plan)
        self._now = 0.0

    def wait(self, until: float) -> list[Reply]:
        """Moves the clock on, and returns the pings that were sent meanwhile."""
        if until < self._now:
            raise InputError(f"time cannot go back, from {self._now} s to {until} s")
        self._now = until
        return self._replies(self._pipeline.send({}, until, self._counts))

    def serve(self, request: Requests, workload: int = 0) -> Reply:
        """Serves a single request, after any pings before it."""
        time = float(request.time[0])
        self.wait(time)
        # The pipeline serves what comes before a time. This takes in the request, and no later one.
        just_after = time + INSTANT / 2
        served = self._pipeline.send({workload: request}, just_after, self._counts)
        return next(reply for reply in self._replies(served) if not reply.is_ping)

    def lifespan(self, reply: Reply, prefix: int) -> Lifespan | None:
        """Returns the lifespan of a prefix's entry on the reply's machine, if it is alive."""
        sent = reply.sent.requests
        model, machine = int(sent.model[0]), int(sent.machine[0])
        return self._pipeline.caches.lifespan(model, prefix, machine, reply.time)

    def _replies(self, served: Served | None) -> list[Reply]:
        if served is None:
            return []
        batch, outcomes = served
        costs = self._plan.costs_of(outcomes)
        return [
            Reply(
                time=float(batch.requests.time[i]),
                tokens=outcomes.tokens[i],
                cost=float(costs[i]),
                cause=CAUSE_NAMES[outcomes.cause[i]],
                is_ping=bool(batch.requests.is_ping[i]),
                sent=batch.take(slice(i, i + 1)),
            )
            for i in range(batch.requests.size)
        ]
