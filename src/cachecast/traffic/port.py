"""Where a source of traffic meets the simulation."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
import simpy

from cachecast.arrays import INSTANT, Array, Columns, Floats, in_time_order, joined, take
from cachecast.distributions import Distribution, Pause, Streams, length, pause
from cachecast.quantities import POSITIVE, Number
from cachecast.settings import Settings
from cachecast.traffic.populations import Population

# Large enough to hide Python's overhead, small enough to stay in the processor's cache.
BATCH = 16_384
A_MONDAY = datetime(2027, 1, 4, tzinfo=UTC)

Process = Generator[simpy.Event, Any, None]


class Latency(Settings):
    first_token: Pause = pause("1s")
    tokens_per_second: Annotated[Number, POSITIVE] = 60.0


@dataclass(frozen=True)
class Context:
    """What a source needs to know of the scenario around it."""

    name: str = ""
    until: float = math.inf
    start: datetime = A_MONDAY
    latency: Latency = field(default_factory=Latency)
    output_tokens: Distribution = field(default_factory=lambda: length(0))
    token_scale: float = 1.0
    populations: Mapping[str, Population] = field(default_factory=dict)

    @property
    def since_monday(self) -> float:
        """Seconds from a Monday's midnight to time 0, in the zone in which `start` is given."""
        return (self.start.replace(tzinfo=UTC) - datetime(1969, 12, 29, tzinfo=UTC)).total_seconds()

    @property
    def mean_reply(self) -> float:
        output = self.output_tokens.mean * self.token_scale
        return self.latency.first_token.mean + output / self.latency.tokens_per_second

    def scaled(self, tokens: Array) -> Array:
        if self.token_scale == 1:
            return tokens
        return np.floor(tokens * self.token_scale + 0.5).astype(np.int64)


class Port:
    """A source hands over each request by the time the clock passes it, and often well before."""

    def __init__(
        self, env: simpy.Environment, streams: Streams, context: Context, serve: Callable[[], None]
    ) -> None:
        self.env, self.streams, self.context = env, streams, context
        self.serve = serve
        """Serves all requests before now, from every source."""
        self.collect: Callable[[], None] | None = None
        """Set by a source that holds requests back, to have it hand them over."""
        self.was_cut = False
        self._waiting: list[Columns] = []

    def rng(self, name: str) -> np.random.Generator:
        return self.streams[f"{self.context.name}/{name}"]

    def draw(self, quantity: Distribution, name: str, size: int) -> Array:
        return quantity.draw(self.streams, f"{self.context.name}/{name}", size)

    def members(self, size: int) -> Columns:
        """A member of each population, so many times."""
        return {
            name: population.draw(self.rng(f"population/{name}"), size)
            for name, population in self.context.populations.items()
        }

    def replies(self, size: int) -> Columns:
        context = self.context
        return {
            "delay": self.draw(context.latency.first_token, "first_token", size),
            "output": context.scaled(self.draw(context.output_tokens, "output", size)),
        }

    def calls(self, size: int) -> Columns:
        return self.replies(size) | self.members(size)

    def reply_seconds(self, calls: Columns) -> Floats:
        return calls["delay"] + calls["output"] / self.context.latency.tokens_per_second

    def hand_over(self, calls: Columns) -> None:
        """`calls` are in time order, but may overlap those handed over before."""
        if len(calls["time"]):
            self._waiting.append(calls)

    def catch_up(self, time: float) -> Process:
        """Waits until then, and has everything earlier served, so that little piles up."""
        if self._waiting:
            yield self.wait_until(time)
            self.serve()

    def wait_until(self, time: float) -> simpy.Event:
        return self.env.timeout(max(time - self.env.now, 0))

    def take(self, before: float) -> Columns | None:
        """The waiting requests up to then, in time order."""
        if self.collect:
            self.collect()
        due, later = [], []
        for calls in self._waiting:
            if calls["time"][-1] < before:
                due.append(calls)
                continue
            count = int(np.searchsorted(calls["time"], before))
            due += [take(calls, slice(count))] if count else []
            later.append(take(calls, slice(count, None)))
        self._waiting = later
        return (in_time_order(joined(due)) if len(due) > 1 else due[0]) if due else None

    def close(self) -> None:
        """Breaks the cycles of references, so that a run's memory is freed when it ends."""
        del self.serve, self.collect

    def is_over(self, time: float) -> bool:
        return time >= self.context.until - INSTANT
