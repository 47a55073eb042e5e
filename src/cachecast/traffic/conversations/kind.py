"""Conversations that begin by any open process. One that has begun runs to its end."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from cachecast.core.arrays import Floats
from cachecast.core.distribution import Distribution
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Rate
from cachecast.core.random_fields import Several
from cachecast.traffic import port as ports
from cachecast.traffic.arrivals.kinds import AnyOpenTraffic
from cachecast.traffic.arrivals.poisson import Poisson
from cachecast.traffic.base import OPEN_ENDED, Method, OpenTraffic, Traffic
from cachecast.traffic.context import Context
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Port, Process

# Each is drawn whole when it begins, and its calls wait in memory.
_MOST_WAITING = 10_000_000
# Over so many seconds, any profile has averaged out.
_A_LONG_TIME = 1e6
_UNLIMITED = 1 << 62


class Conversations(Traffic, Dialogue):
    """Conversations of several turns."""

    turns: Several
    rate: Annotated[Rate, POSITIVE] | None = None
    arrivals: AnyOpenTraffic | None = None
    count: Several | None = None
    """With neither of the two above, they all begin at time 0."""

    @model_validator(mode="after")
    def _some_beginning(self) -> Self:
        if self.rate and self.arrivals:
            raise InputError("give a rate or arrivals, not both")
        if not (self.rate or self.arrivals or self.count):
            raise InputError("conversations need a rate, arrivals or a count")
        self.check_size()
        return self

    @property
    def _beginnings(self) -> OpenTraffic | None:
        """Returns the process by which conversations begin, unless they all do at time 0."""
        if self.rate:
            return Poisson.model_construct(kind="poisson", rate=self.rate)
        if isinstance(self.arrivals, OpenTraffic):
            return self.arrivals
        return None

    @property
    def _has_known_mean(self) -> bool:
        """Returns whether `expected_conversations` is the exact mean."""
        if self._beginnings is None:
            return True
        return self._beginnings.has_known_mean and not self.count

    @property
    def turn_count(self) -> Distribution:
        """Returns the number of turns in a conversation."""
        return self.turns

    @property
    def thread(self) -> Dialogue:
        """Returns these same settings, which say how a conversation goes."""
        return self

    @property
    def ends_by_itself(self) -> bool:
        """Returns whether there is a count, or a trace of beginnings."""
        return bool(self.count or (self.arrivals and self.arrivals.ends_by_itself))

    @property
    def always_draws(self) -> bool:
        """Returns whether the beginnings are random."""
        return bool(self._beginnings and self._beginnings.always_draws)

    def scaled(self, factor: float) -> Traffic | None:
        """Returns it with the rate at which conversations begin multiplied, if it has one."""
        if self.rate:
            return self.model_copy(update={"rate": self.rate.times(factor)})
        if self.arrivals and (arrivals := self.arrivals.scaled(factor)):
            return self.model_copy(update={"arrivals": arrivals})
        return None

    def files(self, folder: Path) -> list[Path]:
        """Returns the files that the arrivals read."""
        if self.arrivals is None:
            return []
        return self.arrivals.files(folder)

    def loaded(self, folder: Path) -> Traffic:
        """Returns it with the files of its arrivals read."""
        if self.arrivals is None:
            return self
        return self.model_copy(update={"arrivals": self.arrivals.loaded(folder)})

    def delayed(self, seconds: float) -> Traffic:
        """Returns it with all its arrivals so much later."""
        assert self.arrivals
        return self.model_copy(update={"arrivals": self.arrivals.delayed(seconds)})

    @property
    def start(self) -> datetime | None:
        """Returns the date of the first arrival, if the arrivals have dates."""
        if self.arrivals is None:
            return None
        return self.arrivals.start

    @property
    def season(self) -> float:
        """Returns the length of the cycle that the arrivals follow, or 0."""
        if self.arrivals is None:
            return 0
        return self.arrivals.season

    def labels(self) -> dict[str, int]:
        """Returns the one label, `conversation`."""
        return {"conversation": OPEN_ENDED}

    def method(self, context: Context) -> Method:
        """Returns that times are worked out in batches, unless something can hold a call up."""
        if self.concurrency or context.waits_for_prefill:
            return Method.CONVERSATION_BY_CONVERSATION
        return Method.CONVERSATIONS_IN_BATCHES

    def memory(self, context: Context) -> float:
        """Returns infinity: conversations run past the end, so a run cannot be cut into slices."""
        return math.inf

    def other_steps(self, context: Context) -> float:
        """Returns those of the arrivals."""
        if self.arrivals is None:
            return 0
        return self.arrivals.other_steps(context)

    def expected_conversations(self, context: Context) -> float:
        """Returns how many begin within the duration, up to the count."""
        expected = math.inf
        if self._beginnings:
            expected = self._beginnings.expected_requests(context)
        if self.count:
            expected = min(expected, self.count.mean)
        return expected

    def expected_requests(self, context: Context) -> float:
        """Returns the mean calls of all conversations, without those of their sub-agents.

        Raises InputError if too many would be under way at once.
        """
        if self._waiting_calls(context) > _MOST_WAITING:
            raise InputError(
                f"the conversations under way at one time would hold over {_MOST_WAITING:,} "
                "requests, which is the limit. Lower the rate or the count, and scale the result"
            )
        return self.expected_conversations(context) * self.mean_calls

    def _waiting_calls(self, context: Context) -> float:
        """Returns roughly how many calls are drawn and not yet sent, at any one time."""
        under_way = self.expected_conversations(context)  # if they all begin at time 0
        if self._beginnings and self._beginnings.ends_by_itself:
            under_way = 1  # a trace has no rate to tell the overlap from
        elif self._beginnings:
            seconds = min(context.until, _A_LONG_TIME)
            rate = self._beginnings.expected_requests(replace(context, until=seconds)) / seconds
            # Little's law, halved because each has sent half of its calls on average.
            under_way = min(under_way, rate * self.mean_length(context) / 2)
        return under_way * self.mean_calls_in_all

    def _begin_times(self, port: Port) -> Iterator[Floats]:
        """Yields when conversations begin, in groups whose calls fill about a batch.

        It stops at `count`, and sets `port.was_cut` if the beginnings run out before that.
        """
        # Larger groups when many are under way keep the number of waiting groups small.
        calls_per_group = max(ports.BATCH, self._waiting_calls(port.context) / 16)
        size = max(int(calls_per_group / self.mean_calls_in_all), 1)
        left = _UNLIMITED
        if self.count:
            left = int(port.draw(self.count, "count", 1)[0])
        batches: Iterable[Floats]
        if self._beginnings:
            batches = self._beginnings.times_within(port)
        else:
            batches = [np.zeros(left)]
        for times in batches:
            for at in range(0, min(len(times), left), size):
                yield times[at : min(at + size, left)]
            left -= len(times)
            if left <= 0:
                return
        if self.count:
            port.was_cut = True

    def process(self, port: Port) -> Process:
        """Draws conversations as they begin, and has their calls sent."""
        from cachecast.traffic.conversations.player import Playable, Player
        from cachecast.traffic.conversations.schedule import send_on_time
        from cachecast.traffic.conversations.script import count_conversations, write_script

        player = None
        if self.method(port.context) is Method.CONVERSATION_BY_CONVERSATION:
            player = Player(port, self.concurrency)
        end = port.context.until
        if self.ends_by_itself:
            end = 0.0
        begun = 0
        for begins in self._begin_times(port):
            begun += len(begins)
            yield from port.catch_up(begins[0])
            script = write_script(port, self, port.members(len(begins)))
            if player:
                yield from player.start_each(Playable(script), begins)
            else:
                end = max(end, send_on_time(script, begins))
        if self._has_known_mean:
            count_conversations(port, self, begun - self.expected_conversations(port.context))
        yield from port.drain()
        yield port.wait_until(end)
