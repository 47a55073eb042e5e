"""The opening of a plan's first replication: its requests, and the lives of their entries."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from cachecast.cache.stops import NO_SLOT
from cachecast.cache.usage import LONG_WRITE, READ, UNREAD, WRITE
from cachecast.experiment.sample import simulate
from cachecast.prompts.composer import Due
from cachecast.simulation.engine import Watchers
from cachecast.simulation.plan import Plan
from cachecast.simulation.session import Reply, Session
from cachecast.traffic.requests import Requests


class Sent(NamedTuple):
    """A request or a ping."""

    sender: str
    start: float
    end: float
    outcome: str


class Life(NamedTuple):
    """One stretch for which an entry was in the cache."""

    entry: str
    stored: float
    ready: float
    expiry: float


@dataclass
class Timeline:
    """What there is to draw."""

    requests: list[Sent] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)


class _EnoughError(Exception):
    """Ends the simulation once the timeline is long enough."""


def timeline(plan: Plan, count: int) -> Timeline:
    """Returns the first so many requests and pings, which a session serves again one by one."""
    drawing = _Drawing(plan, count)
    with suppress(_EnoughError):
        simulate(plan, range(1), watchers=Watchers(sent=drawing.serve_all))
        drawing.wait(math.inf)
    return Timeline(drawing.requests, list(drawing.lives.values()))


class _Drawing:
    """Serves requests one by one, and collects the first `count` with their entries' lives."""

    def __init__(self, plan: Plan, count: int) -> None:
        self._plan = plan
        self._count = count
        self._session = Session(plan)
        self._names: dict[tuple[int, ...], str] = {}
        """The names of the entries' rows, by segment, model, machine and owner."""
        self._senders: dict[tuple[int, int], str] = {}
        """By workload and conversation, so that a ping is drawn in the row of its request."""
        self.requests: list[Sent] = []
        self.lives: dict[tuple[str, float], Life] = {}

    def serve_all(self, due: Due) -> None:
        """Serves the due requests of all workloads in time order, with the pings between them."""
        earliest = [
            (time, workload, row)
            for workload, requests in due.items()
            for row, time in enumerate(requests.time[: self._count].tolist())
        ]
        for time, workload, row in sorted(earliest):
            self.wait(time)
            self._serve(workload, due[workload].take(slice(row, row + 1)))

    def wait(self, until: float) -> None:
        """Lets time pass, and adds the pings that are sent meanwhile."""
        for ping in self._session.wait(until):
            sent = ping.sent.requests
            sender = self._senders.get((sent.workload[0], sent.conversation[0]), "requests")
            self._add(ping, Sent(sender, ping.time, ping.time + sent.ready_after[0], "ping"))

    def _serve(self, number: int, request: Requests) -> None:
        """Serves one request of the workload with this number, and adds it under its sender."""
        workload = self._plan.workloads[number]
        reply = self._session.serve(request, number)
        sender = "requests"
        if "worker" in workload.traffic.labels():
            sender = f"worker {request.worker[0] + 1}"
        elif workload.in_conversations and request.conversation[0] >= 0:
            sender = f"conversation {request.conversation[0] + 1}"
        self._senders[number, reply.sent.requests.conversation[0]] = sender
        prefill = reply.tokens[UNREAD].sum() * reply.sent.requests.prefill[0]
        end = reply.time + prefill + workload.context.reply_seconds(request)[0]
        self._add(reply, Sent(sender, reply.time, float(end), _outcome(reply)))

    def _add(self, reply: Reply, sent: Sent) -> None:
        """Notes a request or ping, and the entries at its stops as they are after it.

        Raises _EnoughError once the timeline is full.
        """
        self.requests.append(sent)
        for stop in reply.stops[::-1]:
            if stop["key"] and (lifespan := self._session.lifespan(reply, stop["key"])):
                # In request bodies, a segment is the place of a miss and not that of an entry.
                segment = 0 if self._plan.spots else int(stop["segment"])
                name = self._entry_name(reply, segment, int(stop["slot"]))
                # A read only extends a life that is known already.
                known = self.lives.get((name, lifespan.ready))
                stored = known.stored if known else reply.time
                self.lives[name, lifespan.ready] = Life(name, stored, *lifespan)
        if len(self.requests) == self._count:
            raise _EnoughError

    def _entry_name(self, reply: Reply, segment: int, slot: int) -> str:
        """Returns the name of the row in which an entry is drawn, such as "system entry 2".

        All the entries of one conversation's history are drawn in one row.
        """
        sent = reply.sent.requests
        owner = sent.conversation[0] if slot == NO_SLOT else slot
        row = segment, sent.model[0], sent.machine[0], owner
        if row not in self._names:
            name = f"{self._plan.prompts.segments[segment] or 'prefix'} entry"
            if earlier := sum(other[0] == segment for other in self._names):
                name += f" {earlier + 1}"
            self._names[row] = name
        return self._names[row]


def _outcome(reply: Reply) -> str:
    has_written = reply.tokens[WRITE] or reply.tokens[LONG_WRITE]
    if reply.tokens[READ]:
        return "read and write" if has_written else "read"
    return "write" if has_written else "uncached"
