"""A quantity that may be random."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from cachecast.core.arrays import Array, Floats
from cachecast.core.quantities import LONGEST_TIME, MOST_TOKENS
from cachecast.core.streams import Streams, draws_needed, draws_needed_for

_NORMAL_P90 = 1.2815515655446004
_TAIL = 1e-9
_ROUNDING_MATTERS_UP_TO = 10_000
# From one in a million to all but that, in steps that are finest at the ends.
_SHARES = 1 / (1 + np.geomspace(1e6, 1e-6, 300))


@dataclass(frozen=True)
class Distribution:
    """A fixed value, or a way to draw one.

    `kind` is "fixed" or a key that users write. `values` holds the mean of an exponential, the two
    ends of a uniform, the median and p90 of a lognormal, or else the values to choose from. A
    `whole` distribution is of tokens or a count, and never falls below `least`. Any other is of
    seconds.
    """

    kind: str
    values: tuple[float, ...]
    whole: bool = False
    least: int = 0
    weights: tuple[float, ...] | None = None

    @cached_property
    def fixed(self) -> bool:
        """Returns whether every draw is the same."""
        if self.kind == "exponential":
            return self.values[0] == self.least  # a mean at the minimum leaves no room to vary
        return min(self.values) == max(self.values)

    @cached_property
    def mean(self) -> float:
        """Returns the mean of the draws."""
        if self.kind != "lognormal":
            return float(np.average(self.values, weights=self.weights))
        if self.fixed:
            return float(self.values[0])
        if self.whole:
            return self._mean_of_whole_lognormal()
        return self.values[0] * math.exp(self._sigma**2 / 2)

    @lru_cache(maxsize=256)  # noqa: B019  # a search makes equal distributions by the thousand
    def _mean_of_whole_lognormal(self) -> float:
        """Returns the mean after rounding and within the limits, as a sum of chances to exceed."""
        from scipy.special import ndtr

        median, sigma = self.values[0], self._sigma

        def mean_up_to(cap: float) -> float:
            place = math.log(cap / median) / sigma
            return float(median * math.exp(sigma**2 / 2) * ndtr(place - sigma) + cap * ndtr(-place))

        edges = np.arange(self.least, _ROUNDING_MATTERS_UP_TO) + 0.5
        small = float(ndtr(np.log(median / edges) / sigma).sum())
        large = mean_up_to(MOST_TOKENS) - mean_up_to(_ROUNDING_MATTERS_UP_TO)
        return self.least + small + large

    @property
    def typical(self) -> float:
        """Returns the value that users know it by: a lognormal's median, and any other's mean."""
        return self.values[0] if self.kind == "lognormal" else self.mean

    def times(self, factor: float) -> "Distribution":
        """Returns the same shape with all values multiplied, as far as whole numbers allow."""
        values = [value * factor for value in self.values]
        if self.whole and self.kind not in ("exponential", "lognormal"):
            values = [math.floor(value + 0.5) for value in values]
        return replace(self, values=tuple(max(value, self.least) for value in values))

    def share_below(self, limit: float) -> float:
        """Returns about what share of the draws is below the limit."""
        below = int(self._quantiles.searchsorted(limit))
        if below in (0, len(_SHARES)):
            return below / len(_SHARES)
        return float(_SHARES[below])

    @cached_property
    def _quantiles(self) -> Array:
        return self.quantile(_SHARES)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Returns the two values between which all but one draw in a billion lie."""
        low, high = self.quantile(np.array([_TAIL, 1 - _TAIL]))
        return float(low), float(high)

    @cached_property
    def draws_needed(self) -> float:
        """Returns how many draws it takes before their spread can be trusted."""
        if self.fixed or self.kind in ("exponential", "uniform"):
            return 0  # no rare value is large enough to matter
        if not self.whole:
            return self._draws_needed_of_pauses()
        if self.kind == "lognormal":
            squared_cv = math.expm1(self._sigma**2)
            squared_skew = (squared_cv + 3) ** 2 * squared_cv
            return draws_needed(squared_skew, squared_cv)
        deviations = np.array(self.values) - self.mean
        variance = np.average(deviations**2, weights=self.weights)
        third_moment = np.average(deviations**3, weights=self.weights)
        return draws_needed(
            squared_skew=third_moment**2 / variance**3, squared_cv=variance / self.mean**2
        )

    @cached_property
    def draws_needed_of_square(self) -> float:
        """Returns `draws_needed` where it is the square of each draw that counts."""
        return replace(self, values=tuple(value**2 for value in self.values)).draws_needed

    def _draws_needed_of_pauses(self) -> float:
        """Returns the draws that it takes for the shortest and the longest pause to show.

        A pause decides one hit at most, however long it is, so only how rare those two are counts.
        """
        if self.kind == "lognormal":
            return 0
        _, shares_so_far = self._steps
        shortest_share, longest_share = shares_so_far[0], 1 - shares_so_far[-2]
        return max(draws_needed_for(shortest_share), draws_needed_for(longest_share))

    def draw(self, streams: Streams, name: str, size: int) -> Array:
        """Returns so many draws from the stream of this name."""
        if not self.fixed:
            return self.quantile(streams.uniform(name, size, self.draws_needed))
        if self.whole:
            return np.full(size, self.values[0], np.int64)
        return np.full(size, self.values[0], np.float64)

    def quantile(self, share: Floats) -> Array:
        """Returns the values below which these shares of the draws fall."""
        values = self._unrounded_quantile(share)
        if not self.whole:
            return np.minimum(values, LONGEST_TIME, out=values)
        values += 0.5
        return values.clip(self.least, MOST_TOKENS, out=values).astype(np.int64)

    def _lognormal_quantile(self, share: Floats) -> Floats:
        from scipy.special import ndtri

        values: Floats = ndtri(share)
        values *= self._sigma
        np.exp(values, out=values)
        values *= self.values[0]
        return values

    def _unrounded_quantile(self, share: Floats) -> Array:
        """Returns the quantiles before `quantile` rounds them and keeps them within the limits."""
        first, last = self.values[0], self.values[-1]
        if self.fixed:
            return np.full(len(share), float(first))
        if self.kind == "exponential" and self.whole:
            # A geometric distribution, because rounding an exponential would move its mean.
            decay = math.log1p(1 / (first - self.least))
            return self.least + np.floor(np.log1p(-share) / -decay)
        if self.kind == "exponential":
            return -first * np.log1p(-share)
        if self.kind == "uniform" and self.whole:
            # Half a unit more at each end makes the ends as likely as the rest, once rounded.
            return first - 0.5 + share * (last - first + 1)
        if self.kind == "uniform":
            return first + share * (last - first)
        if self.kind == "lognormal":
            return self._lognormal_quantile(share)
        values, shares_so_far = self._steps
        return values[shares_so_far.searchsorted(share, "right")]

    @property
    def _sigma(self) -> float:
        """Returns the standard deviation of a lognormal's logarithm."""
        median, p90 = self.values
        return math.log(p90 / median) / _NORMAL_P90

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        """Returns the different values in order, and the share of draws up to each."""
        values, which = np.unique(np.array(self.values, float), return_inverse=True)
        weights_so_far = np.bincount(which, self.weights).cumsum()
        return values, weights_so_far / weights_so_far[-1]
