"""Independent arrivals, at a steady rate or following the hours of the day or week."""

from collections.abc import Iterator
from itertools import repeat
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from cachecast.core import quantities
from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import HOUR, POSITIVE, Rate
from cachecast.traffic.base import OpenTraffic, batch_size, running_sums
from cachecast.traffic.port import Context, Port

BUSINESS_HOURS = [float(day < 5 and 9 <= hour < 17) for day in range(7) for hour in range(24)]


def _profile(value: Any) -> list[float]:
    if quantities.word(value) in ("business_hours", "business"):
        return BUSINESS_HOURS
    if not isinstance(value, list) or len(value) not in (7, 24, 168):
        given = f"{len(value)} weights" if isinstance(value, list) else shown(value)
        raise InputError(
            "use business_hours, or a list of weights: 24 for the hours of a day, 7 for the days "
            f"of a week or 168 for its hours, from Monday (got {given})"
        )
    weights = [quantities.number(weight) for weight in value]
    if not 1e-9 < max(weights) < 1e15:
        raise InputError("needs a weight above 0, and none past 1e15")
    return [weight for weight in weights for _ in range(24 if len(weights) == 7 else 1)]


class _Hours:
    """Weighted seconds, counted from time 0, and back."""

    def __init__(self, weights: list[float], context: Context) -> None:
        self.period = len(weights) * HOUR
        self._weights = np.array(weights) / np.mean(weights)
        self._edges = np.concatenate([[0], np.cumsum(self._weights) * HOUR])
        self._offset = context.since_monday % self.period
        self._origin = self._since_midnight(self._offset)

    def _since_midnight(self, time: float) -> float:
        periods, rest = divmod(time, self.period)
        within = np.interp(rest / HOUR, np.arange(len(self._edges)), self._edges)
        return float(periods * self._edges[-1] + within)

    def weighted(self, time: float) -> float:
        return self._since_midnight(self._offset + time) - self._origin

    def real(self, weighted: Floats) -> Floats:
        periods, rest = np.divmod(weighted + self._origin, self._edges[-1])
        hour = np.searchsorted(self._edges, rest, "right") - 1
        within = hour * HOUR + (rest - self._edges[hour]) / self._weights[hour]
        return np.asarray(periods * self.period + within - self._offset)


class Poisson(OpenTraffic):
    rate: Annotated[Rate, POSITIVE]
    profile: (
        Annotated[list[float], PlainValidator(_profile, json_schema_input_type=str | list[float])]
        | None
    ) = None

    @property
    def always_draws(self) -> bool:
        return True

    def expected_requests(self, context: Context) -> float:
        if self.profile is None or context.until >= len(self.profile) * HOUR:
            return self.rate * context.until
        return self.rate * _Hours(self.profile, context).weighted(context.until)

    @property
    def season(self) -> float:
        return len(self.profile or []) * HOUR

    def memory(self, context: Context) -> float:
        return self.season

    def times(self, port: Port) -> Iterator[Floats]:
        expected = self.expected_requests(port.context)
        rng, sizes = port.rng("arrivals"), repeat(batch_size(expected))
        if self.profile is None:
            return running_sums(map(rng.standard_exponential, sizes), 1 / self.rate)
        # The mean holds over the whole run, though 30 days are not a whole number of weeks.
        hours = _Hours(self.profile, port.context)
        gap = hours.weighted(port.context.until) / expected if expected else 1 / self.rate
        return map(hours.real, running_sums(map(rng.standard_exponential, sizes), gap))
