"""Requests at even intervals, the first at time 0."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from cachecast.core.arrays import INSTANT, Floats
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Rate, Seconds
from cachecast.traffic.base import OpenTraffic, batch_size
from cachecast.traffic.port import Context, Port


class Steady(OpenTraffic):
    rate: Annotated[Rate, POSITIVE] | None = None
    every: Annotated[Seconds, POSITIVE] | None = None

    @model_validator(mode="after")
    def _one_pace(self) -> Self:
        if (self.rate is None) == (self.every is None):
            raise InputError("steady traffic needs either a rate or every, not both")
        return self

    @property
    def gap(self) -> float:
        return self.every or 1 / (self.rate or math.nan)

    def expected_requests(self, context: Context) -> float:
        return float(np.ceil((context.until - INSTANT) / self.gap))

    def times(self, port: Port) -> Iterator[Floats]:
        size = batch_size(self.expected_requests(port.context), cv=0)
        return (np.arange(first, first + size, dtype=float) * self.gap for first in count(0, size))
