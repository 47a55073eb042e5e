"""Gamma-distributed gaps: a cv of 1 is Poisson, and more is burstier."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field

from cachecast.core.arrays import Floats
from cachecast.core.quantities import POSITIVE, Number, Rate, at_most
from cachecast.traffic.base import OpenTraffic, batch_size, running_sums
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port


class Bursty(OpenTraffic):
    """Independent gaps whose coefficient of variation is `cv`."""

    rate: Annotated[Rate, POSITIVE]
    cv: Annotated[Number, Field(ge=0.001), at_most(100)]

    @property
    def always_draws(self) -> bool:
        """Returns True, since every gap is drawn."""
        return True

    @property
    def has_known_mean(self) -> bool:
        """Returns True, since time 0 is like any other."""
        return True

    def scaled(self, factor: float) -> Self:
        """Returns it with its rate multiplied by the factor."""
        return self.model_copy(update={"rate": self.rate.times(factor)})

    def expected_requests(self, context: Context) -> float:
        """Returns the mean rate times the duration."""
        return self.rate * context.until

    def memory(self, context: Context) -> float:
        """Returns a time that holds many of the longest gaps."""
        return 20 * self.cv**2 / self.rate

    def times(self, port: Port) -> Iterator[Floats]:
        """Yields the running sums of gamma gaps."""
        return running_sums(self._gaps(port))

    def _gaps(self, port: Port) -> Iterator[Floats]:
        """Yields batches of gaps without end. The very first gap is from time 0 to a request."""
        rng = port.rng("arrivals")
        shape = self.cv**-2
        scale = self.cv**2 / self.rate
        size = batch_size(self.expected_requests(port.context), self.cv)
        # Time 0 falls inside a gap, more likely a long one. That keeps the mean rate exact.
        first = rng.random() * rng.gamma(shape + 1, scale)
        gaps = rng.gamma(shape, scale, size)
        gaps[0] = first
        while True:
            yield gaps
            gaps = rng.gamma(shape, scale, size)
