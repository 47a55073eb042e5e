"""What a source of traffic needs to know of the scenario around it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated

import numpy as np
from pydantic import Field

from cachecast.core.arrays import Array, Floats, Ints
from cachecast.core.distribution import Distribution
from cachecast.core.quantities import Number
from cachecast.core.random_fields import Pause, length, pause
from cachecast.core.settings import Settings
from cachecast.traffic.across import strides
from cachecast.traffic.history import History
from cachecast.traffic.populations import Population
from cachecast.traffic.requests import LABELS, Requests

A_MONDAY = datetime(2027, 1, 4, tzinfo=UTC)
"""When traffic starts unless it is given a date."""
_AN_EARLY_MONDAY = datetime(1969, 12, 29, tzinfo=UTC)

Speed = Annotated[Number, Field(ge=0.01)]


class Latency(Settings):
    """How long replies take."""

    first_token: Pause = pause("1s")
    tokens_per_second: Speed = 60.0
    prefill_tokens_per_second: Speed | None = None
    """Makes the first token wait for the tokens that are not read from the cache."""
    write_delay: Pause = pause(0)
    """From the first token until a write can be read."""


@dataclass(frozen=True)
class Context:
    """One workload's surroundings. Its name sets its random streams apart from the others'."""

    name: str = ""
    until: float = math.inf
    start: datetime = A_MONDAY
    latency: Latency = field(default_factory=Latency)
    output_tokens: Distribution = field(default_factory=lambda: length(0))
    token_scale: float = 1.0
    populations: Mapping[str, Population] = field(default_factory=dict)
    across: Mapping[str, int] = field(default_factory=dict)
    history: History | None = None
    model_shares: tuple[float, ...] = (1.0,)
    models_drawn_per: str = "request"

    @property
    def since_monday(self) -> float:
        """Returns the seconds from a Monday's midnight to time 0, in the zone of `start`."""
        return (self.start.replace(tzinfo=UTC) - _AN_EARLY_MONDAY).total_seconds()

    @property
    def waits_for_prefill(self) -> bool:
        """Returns whether a reply's time depends on what the cache served."""
        return self.latency.prefill_tokens_per_second is not None

    @property
    def mean_reply(self) -> float:
        """Returns the mean seconds that a reply takes, besides any prefill."""
        output = self.output_tokens.mean * self.token_scale
        return self.latency.first_token.mean + output / self.latency.tokens_per_second

    def reply_seconds(self, requests: Requests) -> Floats:
        """Returns how long each reply takes, besides any prefill."""
        seconds = requests.first_token + requests.output / self.latency.tokens_per_second
        if not requests.has("longest_reply"):
            return seconds
        # A log may show that the reply ended sooner than this estimate.
        longest = requests.longest_reply
        return np.where(longest > 0, np.minimum(seconds, longest), seconds)

    def scaled(self, tokens: Array) -> Array:
        """Returns token counts as the model's tokenizer has them."""
        if self.token_scale == 1:
            return tokens
        return np.floor(tokens * self.token_scale + 0.5).astype(np.int64)

    def label(self, requests: Requests, name: str) -> Ints:
        """Returns each request's value of a population, a loop, or a label like `worker`."""
        if name in self.populations:
            return requests.members[:, list(self.populations).index(name)]
        if name in self.across:
            return requests.combination // strides(self.across)[name] % self.across[name]
        return LABELS[name](requests)

    def set_jobs(self, requests: Requests, jobs: Ints) -> None:
        """Sets each request's case and combination, from the number of its job in a suite."""
        if self.across:
            requests.case, requests.combination = np.divmod(jobs, math.prod(self.across.values()))
        else:
            requests.case = jobs
