"""What every kind of traffic provides."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np

from cachecast.core.arrays import INSTANT, Columns, Floats
from cachecast.core.settings import Settings
from cachecast.traffic import port as ports
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Context, Port, Process


class Traffic(Settings):
    kind: str

    def effort(self, context: Context) -> float:
        """Roughly what a request costs to simulate, where a Poisson request costs 1."""
        return 1

    @property
    def thread(self) -> Dialogue | None:
        """Its turns, tools and sub-agents, if its requests come in conversations."""
        return None

    def threads(self, context: Context) -> float:
        """How many conversations are expected."""
        return 0

    @property
    def ends_by_itself(self) -> bool:
        return False

    @property
    def always_draws(self) -> bool:
        """Whether it is known to be random before it has run."""
        return False

    def labels(self) -> dict[str, int]:
        """What requests carry for `per` and `routing.by`, and how many values each can take."""
        return {}

    def never_repeats(self, label: str) -> bool:
        """Whether each value of the label belongs to one request alone."""
        return False

    def files(self, folder: Path) -> list[Path]:
        return []

    def loaded(self, folder: Path) -> "Traffic":
        """With its files read, so that it can run in any process."""
        return self

    @property
    def start(self) -> datetime | None:
        """The calendar time of second 0, if the traffic has its own."""
        return None

    def expected_requests(self, context: Context) -> float:
        raise NotImplementedError

    @property
    def season(self) -> float:
        """The length of the cycle that its rate follows, if it has one."""
        return 0

    def memory(self, context: Context) -> float:
        """Seconds after which arrivals no longer depend on earlier ones."""
        return 0

    def extra_effort(self, context: Context) -> float:
        """Work that does not grow with the requests, in the unit of `effort`."""
        return 0

    def process(self, port: Port) -> Process:
        raise NotImplementedError


class OpenTraffic(Traffic):
    """Traffic whose times do not depend on replies, and so can be drawn many at once."""

    def times(self, port: Port) -> Iterator[Floats]:
        """Rising times, in batches. They may run past the end."""
        raise NotImplementedError

    def times_within(self, port: Port) -> Iterator[Floats]:
        for times in self.times(port):
            count = int(np.searchsorted(times, port.context.until - INSTANT))
            if count:
                yield times[:count]
            if count < len(times):
                port.was_cut = self.ends_by_itself
                return

    def batches(self, port: Port) -> Iterator[Columns]:
        return ({"time": times, **port.calls(len(times))} for times in self.times_within(port))

    def process(self, port: Port) -> Process:
        end = 0.0 if self.ends_by_itself else port.context.until
        for calls in self.batches(port):
            yield from port.catch_up(calls["time"][0])
            port.hand_over(calls)
            if self.ends_by_itself:
                end = max(end, (calls["time"] + port.reply_seconds(calls)).max())
        yield port.wait_until(end)


def batch_size(expected: float, cv: float = 1) -> int:
    """Nearly always enough for a short run, and no more than a batch."""
    return int(min(expected + 4 * cv * math.sqrt(expected) + 16, ports.BATCH))


def running_sums(batches: Iterator[Floats], scale: float = 1.0) -> Iterator[Floats]:
    """Times from gaps. The sums do not depend on where the batches end."""
    from cachecast.traffic.arrivals.sums import add_up

    last = 0.0
    for gaps in batches:
        last = add_up(gaps, float(scale), last)
        yield gaps
