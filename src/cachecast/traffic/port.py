"""Where a source of traffic meets the simulation."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
import simpy
from pydantic import Field

from cachecast.core.arrays import INSTANT, Array, Columns, Floats, in_time_order, joined, take
from cachecast.core.distributions import Distribution, Pause, Streams, length, pause
from cachecast.core.quantities import Number
from cachecast.core.settings import Settings
from cachecast.traffic.history import Compact, Trim
from cachecast.traffic.populations import Population

# Large enough to hide Python's overhead, small enough to stay in the processor's cache.
BATCH = 16_384
# Stands for the size of a label that counts on for ever; few of its values are in use at once.
OPEN_ENDED = 1 << 18
A_MONDAY = datetime(2027, 1, 4, tzinfo=UTC)

Process = Generator[simpy.Event, Any, None]
Speed = Annotated[Number, Field(ge=0.01)]


class Latency(Settings):
    first_token: Pause = pause("1s")
    tokens_per_second: Speed = 60.0
    prefill_tokens_per_second: Speed | None = None
    """Makes the first token wait for the tokens that are not read from the cache."""
    write_delay: Pause = pause(0)
    """From the first token until a write can be read."""


@dataclass(frozen=True)
class History:
    """A history segment, as those who draw conversations need it."""

    adds: Distribution
    blocks: int
    trim: Trim | None
    compact: Compact | None
    token_scale: float
    lifetime: float
    last: int
    """How many of the last calls have a breakpoint."""
    stride: int
    strides: int
    depth: int
    """How many of the calls just before may have the entry that is read."""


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
    history: History | None = None
    lanes: Mapping[int, float] = field(default_factory=lambda: {0: 1.0})
    """The plan's models that it uses, and their shares."""
    lanes_per: str = "request"

    def lasting(self, seconds: float) -> "Context":
        return replace(self, until=seconds)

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
        self, env: simpy.Environment, streams: Streams, context: Context, serve: Callable[..., None]
    ) -> None:
        self.env, self.streams, self.context = env, streams, context
        self.serve = serve
        """Serves the requests of every source that come before a time, or else before now."""
        self.collect: Callable[[], None] | None = None
        """Set by a source that holds requests back, to have it hand them over."""
        self.children: dict[str, Port] = {}
        """Those of its sub-agents."""
        self.memory: dict[str, Any] = {}
        """What the maker of its prompts keeps from batch to batch."""
        self.prefill_waits: dict[int, float] = {}
        self.was_cut, self.queued = False, 0.0
        self._waiting: list[Columns] = []
        self._numbered = 0

    def rng(self, name: str) -> np.random.Generator:
        return self.streams[f"{self.context.name}/{name}"]

    def draw(self, quantity: Distribution, name: str, size: int) -> Array:
        return quantity.draw(self.streams, f"{self.context.name}/{name}", size)

    def number(self, count: int) -> int:
        """The first of so many new numbers for conversations."""
        self._numbered += count
        return self._numbered - count

    def members(self, size: int) -> Columns:
        """A member of each population, so many times."""
        return {
            name: population.draw(self.rng(f"population/{name}"), size)
            for name, population in self.context.populations.items()
        }

    def lanes(self, size: int) -> Columns:
        if len(self.context.lanes) == 1:
            return {}
        edges = np.cumsum(list(self.context.lanes.values()))
        chosen = np.searchsorted(edges, self.rng("model").random(size) * edges[-1], "right")
        return {"lane": np.array(list(self.context.lanes))[chosen]}

    def replies(self, size: int) -> Columns:
        context = self.context
        return {
            "delay": self.draw(context.latency.first_token, "first_token", size),
            "output": context.scaled(self.draw(context.output_tokens, "output", size)),
        }

    def calls(self, size: int) -> Columns:
        return self.replies(size) | self.members(size) | self.lanes(size)

    def reply_seconds(self, calls: Columns) -> Floats:
        return calls["delay"] + calls["output"] / self.context.latency.tokens_per_second

    @property
    def waits_for_prefill(self) -> bool:
        return self.context.latency.prefill_tokens_per_second is not None

    def prefill_wait(self, ticket: int) -> float:
        """How much longer a request that was sent with this `ticket` takes for what it missed."""
        if ticket not in self.prefill_waits:
            self.serve(self.env.now + INSTANT / 2)
        return self.prefill_waits.pop(ticket, 0.0)

    def hand_over(self, calls: Columns) -> None:
        """`calls` are in time order, but may overlap those handed over before."""
        if len(calls["time"]):
            self._waiting.append(calls)

    def wait_until(self, time: float) -> simpy.Event:
        return self.env.timeout(max(time - self.env.now, 0))

    def catch_up(self, time: float) -> Process:
        """Waits until then, and has everything earlier served, so that little piles up."""
        if self._waiting and time > self.env.now:
            yield self.wait_until(time)
            self.serve()

    def drain(self) -> Process:
        """Has what was handed over served a batch at a time."""
        if sum(len(calls["time"]) for calls in self._waiting) > 2 * BATCH:
            self._waiting = [in_time_order(joined(self._waiting))]
            for time in self._waiting[0]["time"][BATCH::BATCH].tolist():
                yield from self.catch_up(time)

    def take(self, before: float) -> Columns | None:
        """The waiting requests up to then, in time order."""
        due: list[Columns] = []
        later: list[Columns] = []
        for calls in self._waiting:
            if calls["time"][-1] < before:
                due.append(calls)
                continue
            if count := int(calls["time"].searchsorted(before)):
                due.append(take(calls, slice(count)))
                calls = take(calls, slice(count, None))
            # A few stragglers would otherwise keep all of their batch in memory.
            if later and len(later[-1]["time"]) + len(calls["time"]) < BATCH // 4:
                calls = in_time_order(joined([later.pop(), calls]))
            later.append(calls)
        self._waiting = later
        return (in_time_order(joined(due)) if len(due) > 1 else due[0]) if due else None

    def close(self) -> None:
        """Breaks the cycles of references, so that a run's memory is freed when it ends."""
        del self.serve, self.collect

    def is_over(self, time: float) -> bool:
        return time >= self.context.until - INSTANT
