"""What every kind of traffic provides."""

import math
from collections.abc import Iterator, Mapping, Set
from datetime import datetime
from enum import Enum, auto
from pathlib import Path

import numpy as np

from cachecast.core.arrays import INSTANT, Floats
from cachecast.core.settings import Settings
from cachecast.traffic import port as ports
from cachecast.traffic.context import Context
from cachecast.traffic.conversations.dialogue import Dialogue
from cachecast.traffic.port import Port, Process
from cachecast.traffic.requests import Requests

OPEN_ENDED = 1 << 18
"""Stands for the size of a label that counts on for ever. Few of its values are in use at once."""


class Method(Enum):
    """How a source gives its requests their times, which decides how much work they are."""

    ARRIVALS_IN_BATCHES = auto()
    CONVERSATIONS_IN_BATCHES = auto()
    REQUEST_BY_REQUEST = auto()
    CONVERSATION_BY_CONVERSATION = auto()


class Traffic(Settings):
    """A kind of traffic: the keys that describe it, and the SimPy process that sends it."""

    kind: str

    def process(self, port: Port) -> Process:
        """Hands the requests of one replication to the port, and ends when the last reply has."""
        raise NotImplementedError

    def expected_requests(self, context: Context) -> float:
        """Returns the mean requests in a replication, or raises InputError past a limit."""
        raise NotImplementedError

    def expected_conversations(self, context: Context) -> float:
        """Returns the mean number of conversations in a replication."""
        return 0

    @property
    def thread(self) -> Dialogue | None:
        """Returns the settings of its conversations, or None if its requests stand alone."""
        return None

    @property
    def ends_by_itself(self) -> bool:
        """Returns whether it needs no duration."""
        return False

    @property
    def always_draws(self) -> bool:
        """Returns whether it is known to be random before it has run."""
        return False

    def labels(self) -> dict[str, int]:
        """Returns the labels for `per` and `routing.by`, and how many values each can take."""
        return {}

    @property
    def named_loops(self) -> Mapping[str, int]:
        """Returns those of its labels that the user has named, with their numbers of values."""
        return {}

    def never_repeats(self, labels: Set[str]) -> bool:
        """Returns whether no two requests have the same values of all these labels."""
        return "request" in labels

    def scaled(self, factor: float) -> "Traffic | None":
        """Returns it with its rate multiplied by the factor, or None if it has no rate."""
        return None

    def files(self, folder: Path) -> list[Path]:
        """Returns the files that it reads, given the scenario's folder."""
        return []

    def loaded(self, folder: Path) -> "Traffic":
        """Returns it with its files read, so that it can run in any process."""
        return self

    def delayed(self, seconds: float) -> "Traffic":
        """Returns a copy whose times are so much later. Only traffic with a `start` needs it."""
        raise NotImplementedError

    @property
    def start(self) -> datetime | None:
        """Returns the calendar time of second 0, if the traffic has its own."""
        return None

    @property
    def season(self) -> float:
        """Returns the length of the cycle that its rate follows, or 0."""
        return 0

    def memory(self, context: Context) -> float:
        """Returns the seconds after which arrivals no longer depend on earlier ones.

        A run can be cut into nearly independent slices only if those are far longer than this.
        """
        return 0

    def method(self, context: Context) -> Method:
        """Returns how it gives its requests their times."""
        return Method.ARRIVALS_IN_BATCHES

    def other_steps(self, context: Context) -> float:
        """Returns the effort of a replication besides its requests, as a number of small steps."""
        return 0


class OpenTraffic(Traffic):
    """Traffic whose times do not depend on replies, and so can be drawn many at once."""

    @property
    def has_known_mean(self) -> bool:
        """Returns whether the number of arrivals is random, with exactly the expected mean."""
        return False

    def times(self, port: Port) -> Iterator[Floats]:
        """Yields rising times, in batches. They may run past the end."""
        raise NotImplementedError

    def times_within(self, port: Port) -> Iterator[Floats]:
        """Yields the batches of times, as far as the duration goes.

        If the duration cuts off traffic that would have ended by itself, it sets `port.was_cut`.
        """
        for times in self.times(port):
            count = int(np.searchsorted(times, port.context.until - INSTANT))
            if count:
                yield times[:count]
            if count < len(times):
                port.was_cut = self.ends_by_itself
                return

    def batches(self, port: Port) -> Iterator[Requests]:
        """Yields the requests within the duration, a batch at a time."""
        for times in self.times_within(port):
            requests = port.requests(len(times))
            requests.time = times.astype(np.float64, copy=False)
            yield requests

    def process(self, port: Port) -> Process:
        """Hands over each batch when the clock reaches its first request.

        It ends with the duration or, for traffic that ends by itself, with the last reply.
        """
        end = port.context.until
        if self.ends_by_itself:
            end = 0.0
        count = 0
        for requests in self.batches(port):
            count += requests.size
            yield from port.catch_up(requests.time[0])
            port.hand_over(requests)
            if self.ends_by_itself:
                end = max(end, (requests.time + port.context.reply_seconds(requests)).max())
        if self.has_known_mean:
            port.count_surplus(count - self.expected_requests(port.context))
        yield port.wait_until(end)


def batch_size(expected: float, cv: float = 1) -> int:
    """Returns how many requests to draw at a time, if a run has `expected` of them on average.

    That is nearly always enough for all of a short run, and at most a full batch. `cv` is the
    coefficient of variation of the gaps between requests.
    """
    standard_deviation = cv * math.sqrt(expected)
    return int(min(expected + 4 * standard_deviation + 16, ports.BATCH))


def running_sums(batches: Iterator[Floats], scale: float = 1.0) -> Iterator[Floats]:
    """Yields each batch of gaps, times `scale`, as running sums. It overwrites the batches.

    The sums go on from batch to batch, and do not depend on where the batches end.
    """
    from cachecast.traffic.arrivals.sums import add_up

    last = 0.0
    for gaps in batches:
        last = add_up(gaps, float(scale), last)
        yield gaps
