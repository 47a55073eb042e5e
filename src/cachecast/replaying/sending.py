"""A recording's requests, as its plans send them."""

from typing import NamedTuple

import numpy as np

from cachecast.cache.usage import OUTPUT
from cachecast.replaying.recording import Recording
from cachecast.replaying.traffic import TO_BE_DRAWN
from cachecast.traffic.requests import Requests


class Replies(NamedTuple):
    """What the settings say of the replies. What they state replaces what was logged."""

    output_factors: tuple[float, ...]
    """What the outputs of each logged model are multiplied by."""
    states_output: bool
    states_first_token: bool


class SentRequests:
    """Remembers its last result, so that plans with the same replies share their arrays."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._last: tuple[Replies, Requests] | None = None

    def with_replies(self, replies: Replies) -> Requests:
        """Returns the requests. Their columns may be replaced, but not written into."""
        if self._last is None or self._last[0] != replies:
            self._last = replies, _requests(self.recording, replies)
        return self._last[1].copy()


def _requests(recording: Recording, replies: Replies) -> Requests:
    logged = recording.log.requests
    keeps_output = (logged.has_output & (not replies.states_output)) | logged.only_warms
    if recording.is_summary is not None:
        keeps_output |= recording.is_summary
    lacks_first_token = np.isnan(recording.first_token) | replies.states_first_token
    output = logged.usage[:, OUTPUT] * np.array(replies.output_factors)[logged.model]
    return Requests(
        time=recording.log.time,
        first_token=np.where(lacks_first_token, TO_BE_DRAWN, recording.first_token),
        output=np.where(keeps_output, output.round().astype(np.int64), TO_BE_DRAWN),
        model=logged.model,
        log_row=np.arange(logged.size),
        log_file=logged.file,
        test=logged.test,
    )
