"""Logged requests as traffic, and their prompts, in the forms that generated ones have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cachecast.cache.stops import Prompts
from cachecast.core import keys
from cachecast.core.arrays import Floats, Ints, sums_within
from cachecast.core.streams import Streams
from cachecast.prompts.composer import Composed, Composer, Due, Histories
from cachecast.replaying.edits import EditedPrompts
from cachecast.replaying.recording import Outlined
from cachecast.traffic import port as ports
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.context import Context
from cachecast.traffic.history import BLOCKS_PER_CALL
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
        """Yields the requests. Outputs and first tokens that are TO_BE_DRAWN are drawn here."""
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

    edited: EditedPrompts
    segments: Sequence[str | None]
    slots: int
    histories: Histories | None
    miss_draws: Floats | None
    miss_rates: Floats | None

    @property
    def prompts(self) -> Prompts:
        """Returns the prompts of all rows."""
        return self.edited.whole()

    def composer(self, streams: Streams, with_histories: bool) -> Composer:
        """Returns these prompts themselves, which have histories wherever any can be needed."""
        return self

    def compose(self, due: Due) -> list[Composed]:
        """Returns the prompts of each workload in `due`."""
        return [self._composed(requests) for requests in due.values()]

    def _composed(self, requests: Requests) -> Composed:
        rows = requests.log_row
        composed = Composed(self.edited.of(rows))
        if self.histories:
            composed = composed._replace(histories=self.histories.take(rows))
        if self.miss_draws is not None:
            composed = composed._replace(miss_draws=self.miss_draws[rows])
        if self.miss_rates is not None:
            composed = composed._replace(miss_rates=self.miss_rates[rows])
        return composed


def histories_of(outlined: Outlined, prompts: Prompts) -> Histories:
    """Returns where each outlined prompt's history ends, and the lineage that it belongs to."""
    threads, stop = outlined.threads, outlined.history_stop
    # Each edit begins a new lineage of its conversation.
    edits_so_far = sums_within(threads.opener, outlined.is_edited.astype(np.int64))
    lineage = keys.mix((threads.opener + 1).view(np.uint64), edits_so_far.view(np.uint64))
    has_history = threads.in_conversation & (stop >= 0)
    calls: Ints = sums_within(threads.opener, np.ones(threads.size, np.int64))
    return Histories(
        lineage=np.where(has_history, lineage, np.uint64(0)),
        stop=stop,
        tokens=prompts.stops["tokens"][prompts.first + stop].astype(np.int64),
        blocks=BLOCKS_PER_CALL * calls,
        calls=calls,
    )
