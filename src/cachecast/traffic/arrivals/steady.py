"""Requests at even intervals, the first at time 0."""

from collections.abc import Iterator
from itertools import count
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from cachecast.core.arrays import INSTANT, Floats
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Rate, Seconds
from cachecast.traffic.base import OpenTraffic, batch_size
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port


class Steady(OpenTraffic):
    """Even gaps, given as a rate or as a time."""

    rate: Annotated[Rate, POSITIVE] | None = None
    every: Annotated[Seconds, POSITIVE] | None = None

    @model_validator(mode="after")
    def _one_pace(self) -> Self:
        if (self.rate is None) == (self.every is None):
            raise InputError("steady traffic needs either a rate or every, not both")
        return self

    @property
    def gap(self) -> float:
        """Returns the seconds between two requests."""
        if self.rate:
            return 1 / self.rate
        assert self.every
        return self.every

    def scaled(self, factor: float) -> Self:
        """Returns it with its rate multiplied by the factor."""
        if self.rate:
            return self.model_copy(update={"rate": self.rate.times(factor)})
        return self.model_copy(update={"every": self.gap / factor})

    def expected_requests(self, context: Context) -> float:
        """Returns the exact number of requests within the duration."""
        return float(np.ceil((context.until - INSTANT) / self.gap))

    def times(self, port: Port) -> Iterator[Floats]:
        """Yields the multiples of the gap."""
        size = batch_size(self.expected_requests(port.context), cv=0)
        for first in count(0, size):
            yield np.arange(first, first + size, dtype=float) * self.gap
