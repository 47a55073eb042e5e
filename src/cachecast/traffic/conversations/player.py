"""Gives a script its times: all at once, or call by call where something can hold a call up."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import simpy

from cachecast.core.arrays import Floats, in_time_order, take
from cachecast.traffic.conversations.script import Schedule, Script, schedule
from cachecast.traffic.port import Port, Process


def send_on_time(script: Script, begins: Floats, times: Schedule | None = None) -> float:
    """Hands over the conversations that begin at these times, and says when the last ends."""
    times = times or schedule(script)
    clock = np.repeat(begins, np.diff(script.bounds)) + times.offsets
    calls = {name: column for name, column in script.calls.items() if name != "pause"}
    script.port.hand_over(in_time_order(calls | {"time": clock}))
    for brood, own in zip(script.broods, times.broods, strict=True):
        send_on_time(brood.script, (clock - times.pauses)[brood.parents], own)
    return float((begins + times.lengths).max(initial=0))


class Part:
    """A script as Python lists, which SimPy's processes read fastest."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.bounds: list[int] = script.bounds.tolist()
        self.pauses: list[float] = script.calls["pause"].tolist()
        self.replies: list[float] = script.port.reply_seconds(script.calls).tolist()
        self.broods = [(Part(brood.script), brood.parents.tolist()) for brood in script.broods]
        self.sent: list[float] = []

    def children(self, row: int) -> Iterator[tuple["Part", int]]:
        for part, parents in self.broods:
            yield from (
                (part, i) for i in range(bisect_left(parents, row), bisect_right(parents, row))
            )


class Player:
    """Plays conversations on SimPy's clock. `labels` name what its caller adds to each call."""

    def __init__(self, port: Port, concurrency: int | None, labels: tuple[str, ...] = ()) -> None:
        self._port, self._labels = port, labels
        self._slots = simpy.Resource(port.env, concurrency) if concurrency else None
        self._parts: list[Part] = []
        self._count = 0
        port.collect = self._hand_over

    def play(self, part: Part, conversation: int, labels: tuple[int, ...] = ()) -> Process:
        env, port = self._port.env, part.script.port
        for row in range(part.bounds[conversation], part.bounds[conversation + 1]):
            if part.pauses[row]:
                yield env.timeout(part.pauses[row])
            if part.broods and (children := list(part.children(row))):
                yield env.all_of(env.process(self.play(*child, labels)) for child in children)
            asked = env.now
            with self._slots.request() if self._slots else nullcontext() as slot:
                if slot:
                    yield slot
                    port.queued += env.now - asked
                if not part.sent:
                    self._parts.append(part)
                ticket = self._count = self._count + 1
                part.sent += env.now, row, ticket, *labels
                yield env.timeout(part.replies[row])
                if port.waits_for_prefill:
                    yield env.timeout(port.prefill_wait(ticket))
            if not ticket % 8192:
                port.serve()

    def _hand_over(self) -> None:
        for part in self._parts:
            time, *numbers = np.array(part.sent).reshape(-1, 3 + len(self._labels)).T
            rows, *labels = (column.astype(np.int64) for column in numbers)
            calls = take(part.script.calls, rows) | {"time": time.copy()}
            calls |= dict(zip(["ticket", *self._labels], labels, strict=True))
            part.script.port.hand_over(calls)
            part.sent.clear()
        self._parts.clear()
