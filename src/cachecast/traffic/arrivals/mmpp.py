"""Poisson arrivals whose rate moves through states in turn, each for an exponential time.

A stay is one such time in one state. The load at a time is the number of arrivals expected by then.
"""

from collections.abc import Iterator
from itertools import repeat
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Rate, Seconds
from cachecast.core.settings import Settings
from cachecast.traffic.base import OpenTraffic, batch_size, running_sums
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port

_MOST_STAYS = 100_000_000
# Replications go on until even the shortest state has been met about so often.
_STAYS_NEEDED = 25


class State(Settings):
    """A rate, and the mean time for which it holds."""

    rate: Rate
    lasts: Annotated[Seconds, POSITIVE]


class Mmpp(OpenTraffic):
    """A Markov-modulated Poisson process whose states form a cycle."""

    states: Annotated[list[State], Field(min_length=1, max_length=100)]

    @model_validator(mode="after")
    def _some_traffic(self) -> Self:
        if not any(state.rate for state in self.states):
            raise InputError("needs a state whose rate is above 0", "states")
        return self

    @property
    def cycle(self) -> float:
        """Returns the mean time that one stay in every state takes."""
        return sum(state.lasts for state in self.states)

    @property
    def has_known_mean(self) -> bool:
        """Returns True, since time 0 is like any other."""
        return True

    def scaled(self, factor: float) -> Self:
        """Returns it with the rate of each state multiplied by the factor."""
        states = [each.model_copy(update={"rate": each.rate.times(factor)}) for each in self.states]
        return self.model_copy(update={"states": states})

    def _expected_stays(self, context: Context) -> float:
        return context.until / self.cycle * len(self.states)

    def memory(self, context: Context) -> float:
        """Returns a time that holds many cycles."""
        return 10 * self.cycle

    def other_steps(self, context: Context) -> float:
        """Returns the number of changes of state."""
        return self._expected_stays(context)

    def expected_requests(self, context: Context) -> float:
        """Returns the mean rate times the duration, unless the states change too often."""
        if self._expected_stays(context) > _MOST_STAYS:
            raise InputError(
                f"would change over {_MOST_STAYS:,} times; let them last longer", "states"
            )
        return sum(state.rate * state.lasts for state in self.states) / self.cycle * context.until

    def times(self, port: Port) -> Iterator[Floats]:
        """Yields the times of arrivals.

        Each is drawn as a load, on which scale arrivals have a steady rate of 1, and is then turned
        into the time at which that load is reached.
        """
        size = batch_size(self.expected_requests(port.context))
        batches = running_sums(map(port.rng("arrivals").standard_exponential, repeat(size)))
        arrivals = next(batches)
        for clock, load in self._stay_batches(port):
            while arrivals[0] < load[-1]:
                count = int(np.searchsorted(arrivals, load[-1]))
                yield np.interp(arrivals[:count], load, clock)
                arrivals = arrivals[count:]
                if not len(arrivals):
                    arrivals = next(batches)

    def _stay_batches(self, port: Port) -> Iterator[tuple[Floats, Floats]]:
        """Yields the stays in batches, as the time and the load at each change of state.

        Each batch begins with the point at which the one before it ended.
        """
        rng = port.rng("states")
        rates, lasts = np.array([(state.rate, state.lasts) for state in self.states]).T
        # How often a run meets the shortest state: perhaps at the start, and once in each cycle.
        rarest_stays = (lasts.min() + port.context.until) / self.cycle
        port.streams.count_draws(port.stream_name("states"), rarest_stays, _STAYS_NEEDED)
        # The first state is met in proportion to its length, which keeps the mean rate exact.
        first = int(np.searchsorted(lasts.cumsum(), rng.random() * self.cycle))
        stays_at_a_time = int(min(self._expected_stays(port.context) * 1.2 + 8, 8192))
        cycles = stays_at_a_time // len(rates) + 1
        order = (first + np.arange(cycles * len(rates))) % len(rates)
        clock, load = np.zeros(1), np.zeros(1)
        while not port.is_over(clock[-1]):
            stays = rng.standard_exponential(len(order)) * lasts[order]
            clock = np.concatenate([clock[-1:], stays]).cumsum()
            load = np.concatenate([load[-1:], stays * rates[order]]).cumsum()
            yield clock, load
