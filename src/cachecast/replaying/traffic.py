"""Logged requests as traffic, and their prompts, in the forms that generated ones have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cachecast.cache.stops import Prompts
from cachecast.core.arrays import Floats
from cachecast.core.streams import Streams
from cachecast.prompts.composer import Composed, Composer, Due, Histories
from cachecast.traffic import port as ports
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port
from cachecast.traffic.requests import Requests

TO_BE_DRAWN = -1
"""In place of an output or a time to the first token, which the settings then give."""


class LoggedTraffic(OpenTraffic, arbitrary_types_allowed=True):
    """Requests at the times of a log."""

    kind: str = "logged"
    requests: Requests
    stops: int

    @property
    def ends_by_itself(self) -> bool:
        """Returns True, since it ends with its last request."""
        return True

    def expected_requests(self, context: Context) -> float:
        """Returns the exact number of requests."""
        return self.requests.size

    def other_steps(self, context: Context) -> float:
        """Returns the number of stops in all the prompts."""
        return self.stops

    def batches(self, port: Port) -> Iterator[Requests]:
        """Yields the requests, with all that is still to be drawn of their replies."""
        for at in range(0, self.requests.size, ports.BATCH):
            requests = self.requests.take(slice(at, at + ports.BATCH))
            lacks_output = requests.output == TO_BE_DRAWN
            lacks_first_token = requests.first_token == TO_BE_DRAWN
            drawn = port.replies(requests.size)
            output = port.context.scaled(requests.output)
            requests.output = np.where(lacks_output, drawn.output, output)
            requests.first_token = np.where(
                lacks_first_token, drawn.first_token, requests.first_token
            )
            yield requests


@dataclass(frozen=True)
class LoggedPrompts:
    """Prompts that are made already, by the row of their request. They serve every replication."""

    prompts: Prompts
    segments: Sequence[str | None]
    slots: int
    histories: Histories | None
    miss_draws: Floats | None

    def composer(self, streams: Streams, with_histories: bool) -> Composer:
        """Returns these prompts themselves, which have histories wherever any can be needed."""
        return self

    def compose(self, due: Due) -> list[Composed]:
        """Returns the prompts of each workload in `due`."""
        return [self._composed(requests) for requests in due.values()]

    def _composed(self, requests: Requests) -> Composed:
        rows = requests.log_row
        composed = Composed(self.prompts.of(rows))
        if self.histories:
            composed = composed._replace(histories=self.histories.take(rows))
        if self.miss_draws is not None:
            composed = composed._replace(miss_draws=self.miss_draws[rows])
        return composed
