"""Independent arrivals, at a steady rate or following the hours of the day or week."""

from collections.abc import Iterator
from itertools import repeat
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainValidator

from cachecast.core import quantities
from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import HOUR, POSITIVE, Rate
from cachecast.traffic.base import OpenTraffic, batch_size, running_sums
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port

BUSINESS_HOURS = [float(day < 5 and 9 <= hour < 17) for day in range(7) for hour in range(24)]


def _profile(value: Any) -> list[float]:
    """Returns a weight for each hour of a day or of a week, from what the user wrote."""
    if quantities.word(value) in ("business_hours", "business"):
        return BUSINESS_HOURS
    if not isinstance(value, list) or len(value) not in (7, 24, 168):
        got = shown(value)
        if isinstance(value, list):
            got = f"{len(value)} weights"
        raise InputError(
            "use business_hours, or a list of weights: 24 for the hours of a day, 7 for the days "
            f"of a week or 168 for its hours, from Monday (got {got})"
        )
    weights = [quantities.number(weight) for weight in value]
    if not 1e-9 < max(weights) < 1e15:
        raise InputError("needs a weight above 0, and none past 1e15")
    if len(weights) == 7:
        return [weight for weight in weights for _hour in range(24)]
    return weights


class _WeightedClock:
    """A clock that runs fast in busy hours and slowly in quiet ones, by the profile's weights.

    On it, arrivals have a steady rate. It shows 0 at time 0, and keeps real time on average.
    """

    def __init__(self, weights: list[float], context: Context) -> None:
        self.period = len(weights) * HOUR
        self._weights = np.array(weights) / np.mean(weights)
        self._edges = np.concatenate([[0], np.cumsum(self._weights) * HOUR])
        """The weighted seconds from the profile's start to each full hour."""
        self._offset = context.since_monday % self.period
        """The real seconds from the profile's start to time 0."""
        self._origin = self._since_profile_start(self._offset)
        """The weighted seconds from the profile's start to time 0."""

    def _since_profile_start(self, time: float) -> float:
        """Returns the weighted seconds in the first `time` real seconds of the repeated profile."""
        periods, rest = divmod(time, self.period)
        within = np.interp(rest / HOUR, np.arange(len(self._edges)), self._edges)
        return float(periods * self._edges[-1] + within)

    def weighted(self, time: float) -> float:
        """Returns what this clock shows at a real time."""
        return self._since_profile_start(self._offset + time) - self._origin

    def real(self, weighted: Floats) -> Floats:
        """Returns the real times at which this clock shows these weighted times."""
        periods, rest = np.divmod(weighted + self._origin, self._edges[-1])
        hour = np.searchsorted(self._edges, rest, "right") - 1
        within = hour * HOUR + (rest - self._edges[hour]) / self._weights[hour]
        return np.asarray(periods * self.period + within - self._offset)


Profile = Annotated[list[float], PlainValidator(_profile, json_schema_input_type=str | list[float])]


class Poisson(OpenTraffic):
    """Independent arrivals at a mean rate."""

    rate: Annotated[Rate, POSITIVE]
    profile: Profile | None = None

    @property
    def always_draws(self) -> bool:
        """Returns True, since every gap is drawn."""
        return True

    @property
    def has_known_mean(self) -> bool:
        """Returns True, since the rate holds at every instant."""
        return True

    def scaled(self, factor: float) -> Self:
        """Returns it with its rate multiplied by the factor."""
        return self.model_copy(update={"rate": self.rate.times(factor)})

    def expected_requests(self, context: Context) -> float:
        """Returns the rate times the duration, weighted if that is only part of a profile."""
        if self.profile is None or context.until >= len(self.profile) * HOUR:
            return self.rate * context.until
        return self.rate * _WeightedClock(self.profile, context).weighted(context.until)

    @property
    def season(self) -> float:
        """Returns the length of the profile, or 0."""
        return len(self.profile or []) * HOUR

    def memory(self, context: Context) -> float:
        """Returns the length of the profile, since its hours differ."""
        return self.season

    def times(self, port: Port) -> Iterator[Floats]:
        """Yields the running sums of exponential gaps."""
        expected = self.expected_requests(port.context)
        gaps = map(port.rng("arrivals").standard_exponential, repeat(batch_size(expected)))
        if self.profile is None:
            return running_sums(gaps, 1 / self.rate)
        clock = _WeightedClock(self.profile, port.context)
        mean_gap = 1 / self.rate
        if expected:
            # This makes the mean rate hold even over 30 days, which are no whole number of weeks.
            mean_gap = clock.weighted(port.context.until) / expected
        return map(clock.real, running_sums(gaps, mean_gap))
