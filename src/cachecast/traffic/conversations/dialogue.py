"""The settings of traffic whose requests come in threads: turns, tool loops and sub-agents."""

from typing import Annotated

from pydantic import Field

from cachecast.core.distributions import (
    Amount,
    Distribution,
    Length,
    Pause,
    Several,
    length,
    pause,
    several,
)
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Count, Share, at_most
from cachecast.core.settings import Settings
from cachecast.providers.rules import MarkerField
from cachecast.traffic.calling import KeepAlive, Models
from cachecast.traffic.port import Context
from cachecast.traffic.segment import Name, Prompt

MOST_CALLS = 5_000_000


class Tools(Settings):
    steps: Amount
    """Calls in a turn after its first."""
    gap: Pause = pause(0)
    result: Length = length(0)
    output_tokens: Length | None = None
    """Of a reply that calls a tool."""
    blocks: Annotated[Count, POSITIVE, at_most(10_000)] = 2


class Thread(Settings):
    think: Pause = pause(0)
    tools: Tools | None = None

    @property
    def turn_count(self) -> Distribution:
        raise NotImplementedError

    @property
    def children(self) -> "dict[str, Subagent]":
        return {}

    @property
    def mean_calls(self) -> float:
        """Of the thread itself, without its sub-agents."""
        alone = 1.0
        for child in self.children.values():
            alone *= 1 - child.chance
        return self.turn_count.mean * (2 - alone + (self.tools.steps.mean if self.tools else 0))

    def mean_spawned(self, child: "Subagent") -> float:
        return self.turn_count.mean * child.chance * child.count.mean

    @property
    def mean_calls_in_all(self) -> float:
        children = self.children.values()
        return self.mean_calls + sum(self.mean_spawned(c) * c.mean_calls for c in children)

    def mean_length(self, context: Context) -> float:
        """Seconds, roughly."""
        waits = self.think.mean + (self.tools.steps.mean * self.tools.gap.mean if self.tools else 0)
        return self.turn_count.mean * waits + self.mean_calls_in_all * context.mean_reply

    def check_size(self) -> None:
        counts = [self.turn_count, *([self.tools.steps] if self.tools else [])]
        counts += [child.count for child in self.children.values()]
        if max(self.mean_calls_in_all * 5, *(count.bounds[1] for count in counts)) > MOST_CALLS:
            raise InputError(f"one conversation could pass the limit of {MOST_CALLS:,} requests")
        for child in self.children.values():
            child.check_size()


class Subagent(Thread):
    """Started by a turn's first reply. Its parent waits, and then reads its last reply."""

    prompt: Prompt
    chance: Share = 1.0
    count: Several = several(1)
    turns: Several = several(1)
    model: Models | None = None
    output_tokens: Length | None = None
    auto_cache: MarkerField | None = None
    keep_alive: KeepAlive | None = None

    @property
    def turn_count(self) -> Distribution:
        return self.turns


class Dialogue(Thread):
    subagents: Annotated[dict[Name, Subagent], Field(max_length=10)] = Field(default_factory=dict)
    concurrency: Annotated[Count, POSITIVE] | None = None
    """The most requests in flight at once, sub-agents included."""

    @property
    def children(self) -> dict[str, Subagent]:
        return self.subagents
