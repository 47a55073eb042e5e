"""Conversations that begin by any open process. One that has begun runs to its end."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from cachecast.core.arrays import Floats
from cachecast.core.distributions import Distribution, Several
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Rate
from cachecast.traffic import port as ports
from cachecast.traffic.arrivals.kinds import AnyOpenTraffic
from cachecast.traffic.arrivals.poisson import Poisson
from cachecast.traffic.base import OpenTraffic, Traffic
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Context, Port, Process

# Each is drawn whole when it begins, and its calls wait in memory.
_MOST_WAITING = 10_000_000


class Conversations(Traffic, Dialogue):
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
    def turn_count(self) -> Distribution:
        return self.turns

    @property
    def thread(self) -> Dialogue:
        return self

    @property
    def _source(self) -> OpenTraffic | None:
        source = (
            Poisson.model_construct(kind="poisson", rate=self.rate) if self.rate else self.arrivals
        )
        return source if isinstance(source, OpenTraffic) else None

    @property
    def ends_by_itself(self) -> bool:
        return bool(self.count or (self._source and self._source.ends_by_itself))

    @property
    def always_draws(self) -> bool:
        return bool(self._source and self._source.always_draws)

    def files(self, folder: Path) -> list[Path]:
        return self.arrivals.files(folder) if self.arrivals else []

    def loaded(self, folder: Path) -> Traffic:
        arrivals = self.arrivals and self.arrivals.loaded(folder)
        return self.model_copy(update={"arrivals": arrivals})

    @property
    def start(self) -> datetime | None:
        return self.arrivals.start if self.arrivals else None

    def labels(self) -> dict[str, int]:
        return {"conversation": ports.OPEN_ENDED}

    def _held_up(self, context: Context) -> bool:
        return bool(self.concurrency or context.latency.prefill_tokens_per_second)

    def effort(self, context: Context) -> float:
        return 200 if self._held_up(context) else 12

    @property
    def season(self) -> float:
        return self.arrivals.season if self.arrivals else 0

    def memory(self, context: Context) -> float:
        return math.inf  # they run on past the end, so no two slices of a run are alike

    def threads(self, context: Context) -> float:
        begun = self._source.expected_requests(context) if self._source else math.inf
        return min(begun, self.count.mean if self.count else math.inf)

    def _waiting(self, context: Context) -> float:
        """How many calls are drawn and not yet sent, at any one time."""
        threads = self.threads(context)
        if self._source and not self._source.ends_by_itself:
            pace = self._source.expected_requests(context.lasting(1e6)) / 1e6
            threads = min(threads, pace * self.mean_length(context) / 2)
        elif self._source:
            threads = 1
        return threads * self.mean_calls_in_all

    def expected_requests(self, context: Context) -> float:
        if self._waiting(context) > _MOST_WAITING:
            raise InputError(
                f"the conversations under way at one time would hold over {_MOST_WAITING:,} "
                "requests, which is the limit. Lower the rate or the count, and scale the result"
            )
        return self.threads(context) * self.mean_calls

    def _beginnings(self, port: Port) -> Iterator[Floats]:
        # Larger pieces when many are under way keep the number of waiting pieces small.
        calls = max(ports.BATCH, self._waiting(port.context) / 16)
        size = max(int(calls / self.mean_calls_in_all), 1)
        left = int(port.draw(self.count, "count", 1)[0]) if self.count else 1 << 62
        for times in self._source.times_within(port) if self._source else [np.zeros(left)]:
            times, left = times[:left], left - len(times)
            yield from (times[at : at + size] for at in range(0, len(times), size))
            if left <= 0:
                return
        port.was_cut |= bool(self.count)

    def process(self, port: Port) -> Process:
        from cachecast.traffic.conversations.player import Part, Player, send_on_time
        from cachecast.traffic.conversations.script import write_script

        player = Player(port, self.concurrency) if self._held_up(port.context) else None
        end = 0.0 if self.ends_by_itself else port.context.until
        for begins in self._beginnings(port):
            yield from port.catch_up(begins[0])
            script = write_script(port, self, port.members(len(begins)), len(begins))
            if player is None:
                end = max(end, send_on_time(script, begins))
                continue
            part = Part(script)
            for index, begin in enumerate(begins.tolist()):
                if begin > port.env.now:
                    yield port.wait_until(begin)
                port.env.process(player.play(part, index))
        yield from port.drain()
        yield port.wait_until(end)
