"""Plays a script call by call on SimPy's clock, for where something can hold a call up."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import simpy

from cachecast.core.arrays import Floats
from cachecast.traffic.conversations.script import Script
from cachecast.traffic.port import Port, Process

# After so many calls they are served, even if no one waits for that.
_CALLS_BETWEEN_SERVING = 8192


class SuitePlace(NamedTuple):
    """Where in a suite a conversation is played."""

    worker: int = 0
    job: int = 0
    run: int = 0


_NO_SUITE = SuitePlace()
_ALL_CALLS = slice(None)
_SENT_WIDTH = 3 + len(SuitePlace._fields)


class Playable:
    """A script as Python lists, which SimPy's processes read fastest."""

    def __init__(self, script: Script) -> None:
        self.port = script.port
        self.requests = script.requests
        self.bounds: list[int] = script.bounds.tolist()
        self.pauses: list[float] = script.pauses.tolist()
        self.replies: list[float] = script.port.context.reply_seconds(script.requests).tolist()
        self.subagents = [(Playable(child), rows.tolist()) for child, rows in script.subagents]
        self.sent: list[float] = []
        """Call after call: its time, its row, its ticket and its place in a suite."""

    def awaited_by(self, row: int) -> Iterator[tuple["Playable", int]]:
        """Yields the script and the conversation of each sub-agent that this call waits for."""
        for child, parents in self.subagents:
            for conversation in range(bisect_left(parents, row), bisect_right(parents, row)):
                yield child, conversation

    def hand_over(self) -> None:
        """Hands the calls that were sent since the last time to the port."""
        sent = np.array(self.sent, np.float64).reshape(-1, _SENT_WIDTH)
        self.sent.clear()
        rows, tickets, *place = np.ascontiguousarray(sent[:, 1:].T, np.int64)
        requests = self.requests.take(rows)
        requests.time = sent[:, 0].copy()
        requests.ticket = tickets
        requests.worker, jobs, requests.run = place
        self.port.context.set_jobs(requests, jobs)
        self.port.hand_over(requests)


class _Connections:
    """Taken in turn, like a `simpy.Resource`, but with an event only for a call that must wait."""

    def __init__(self, env: simpy.Environment, count: int) -> None:
        self._env = env
        self._free = count
        self._waiting: deque[tuple[simpy.Event, Port, float]] = deque()

    def take(self, port: Port) -> simpy.Event | None:
        """Takes one at once, or else returns the event at which one is handed over."""
        if self._free:
            self._free -= 1
            return None
        turn = self._env.event()
        self._waiting.append((turn, port, self._env.now))
        return turn

    def release(self) -> None:
        if not self._waiting:
            self._free += 1
            return
        turn, port, since = self._waiting.popleft()
        port.queued += self._env.now - since
        turn.succeed()


class Player:
    """Plays one workload's conversations, with at most `concurrency` calls in flight."""

    def __init__(self, port: Port, concurrency: int | None) -> None:
        self._port = port
        self._connections = _Connections(port.env, concurrency) if concurrency else None
        self._with_sent_calls: list[Playable] = []
        self._tickets = 0
        port.collect = self._hand_over

    def start_each(self, script: Playable, begins: Floats) -> Process:
        """Starts each of the script's conversations at its time."""
        for conversation, begin in enumerate(begins.tolist()):
            if begin > self._port.env.now:
                yield self._port.wait_until(begin)
            self._port.env.process(self.play(script, conversation))

    def play(
        self,
        script: Playable,
        conversation: int,
        place: SuitePlace = _NO_SUITE,
        calls: slice = _ALL_CALLS,
    ) -> Process:
        """Sends these of one conversation's calls, and ends when the last reply has."""
        env, port, connections = self._port.env, script.port, self._connections
        waits_for_prefill = port.context.waits_for_prefill
        rows = range(script.bounds[conversation], script.bounds[conversation + 1])[calls]
        pause = script.pauses[rows.start] if rows else 0
        for row in rows:
            if pause:
                yield env.timeout(pause)
            if script.subagents:
                yield from self._await_subagents(script, row, place)
            if connections and (turn := connections.take(port)):
                yield turn
            ticket = self._send(script, row, place)
            wait = script.replies[row]
            pause = script.pauses[row + 1] if row + 1 < rows.stop else 0
            if not connections:
                # The later the prefill is asked for, the more calls are served together.
                wait, pause = wait + pause, 0
            yield env.timeout(wait)
            if waits_for_prefill:
                yield env.timeout(port.prefill_wait(ticket))
            if connections:
                connections.release()
            if ticket % _CALLS_BETWEEN_SERVING == 0:
                port.serve()

    def _await_subagents(self, script: Playable, row: int, place: SuitePlace) -> Process:
        """Starts the sub-agents that this row's call waits for, and ends when they all have."""
        env = self._port.env
        started = [env.process(self.play(*child, place)) for child in script.awaited_by(row)]
        if started:
            yield env.all_of(started)

    def _send(self, script: Playable, row: int, place: SuitePlace) -> int:
        """Notes that a call is sent now, and returns its ticket."""
        if not script.sent:
            self._with_sent_calls.append(script)
        self._tickets += 1
        script.sent += self._port.env.now, row, self._tickets, *place
        return self._tickets

    def _hand_over(self) -> None:
        for script in self._with_sent_calls:
            script.hand_over()
        self._with_sent_calls.clear()
