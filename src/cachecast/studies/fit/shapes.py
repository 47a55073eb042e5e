"""Distributions and arrival processes that fit observed values, as a scenario writes them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cachecast.core.arrays import Array, Floats
from cachecast.core.quantities import figure, rate_text, time_text

_SIGNIFICANCE = 0.05
_SMALLEST_P_SHOWN = 0.001

# What it takes for a named distribution to stand for the values.
_FEWEST_VALUES_TO_TEST = 20
_MEAN_TOLERANCE = 0.1
_TAIL_QUANTILE = 0.9999
_MOST_TAIL_OVER_LARGEST = 5

# No bin straddles a lifetime, so the share of gaps that outlast each one is kept.
_PAUSE_EDGES = [2, 10, 60, 300, 600, 1800, 3600, 14_400, 43_200]
_AMOUNT_QUANTILES = [0.25, 0.5, 0.75, 0.9, 0.98]

# The cv of gaps is their deviation over their mean: 0 if steady, and 1 for Poisson arrivals.
_FEWEST_GAPS_TO_TEST = 5
_STEADY_CV = 0.01
_POISSON_CV_TOLERANCE = 0.03
_MOST_CV = 100

_IDLE_EDGES = [60, 300, 600, 1800, 3600, 14_400]
_FEWEST_GAPS_IN_BIN = 5
_FEWEST_SURVIVAL_BINS = 3

# Turns a number into the value that a scenario holds: a time with its unit, or a whole amount.
_Writer = Callable[[float], Any]


class Fitted(NamedTuple):
    """A value for a scenario, with a remark on how it was found."""

    value: Any
    remark: str = ""


def pauses(seconds: Floats) -> Fitted:
    """Returns a distribution of times that fits these pauses. Negative ones count as zero."""
    return _distribution(np.maximum(seconds, 0), time_text, _PAUSE_EDGES, limit_tail=False)


def amounts(values: Array, scale: float = 1, least: int = 0) -> Fitted:
    """Returns a distribution of whole numbers, `least` or more, that fits the scaled values."""

    def write(value: float) -> int:
        return max(round(float(value) * scale), least)

    values = np.maximum(values, least)
    if len(values) == 0:
        return Fitted(write(0))
    # The half puts each edge between two whole numbers.
    edges = np.quantile(values, _AMOUNT_QUANTILES) + 0.5
    return _distribution(values, write, edges, limit_tail=True)


def _distribution(
    values: Array, write: _Writer, edges: Array | list[int], limit_tail: bool
) -> Fitted:
    """Returns a constant or a named distribution if one fits, and otherwise the histogram."""
    if len(values) == 0:
        return Fitted(write(0))
    if values.min() == values.max():
        return Fitted(write(values[0]))
    if len(values) >= _FEWEST_VALUES_TO_TEST and values.min() > 0:
        named = _named_distribution(values, write, limit_tail)
        if named is not None:
            return named
    return _histogram(values, write, edges)


def _named_distribution(values: Array, write: _Writer, limit_tail: bool) -> Fitted | None:
    """Returns the first named distribution that passes the test and keeps the mean, if any."""
    logs = np.log(values)
    mean = values.mean()
    median, p90 = np.exp(logs.mean() + logs.std() * stats.norm.ppf([0.5, 0.9]))
    candidates = {
        "exponential": (write(mean), stats.expon(scale=mean)),
        "lognormal": (
            {"median": write(median), "p90": write(p90)},
            stats.lognorm(logs.std(), scale=median),
        ),
    }
    for name, (parameters, distribution) in candidates.items():
        if limit_tail and _has_long_tail(distribution, values):
            continue
        test = stats.kstest(values, distribution.cdf)
        keeps_mean = abs(distribution.mean() / mean - 1) < _MEAN_TOLERANCE
        if test.pvalue > _SIGNIFICANCE and keeps_mean:
            return Fitted({name: parameters}, _test_remark(name, test, len(values)))
    return None


def _has_long_tail(distribution: Any, values: Array) -> bool:
    """Returns whether the tail is so far beyond what was seen that it would decide the bill."""
    return bool(distribution.ppf(_TAIL_QUANTILE) >= _MOST_TAIL_OVER_LARGEST * values.max())


def _histogram(values: Array, write: _Writer, edges: Array | list[int]) -> Fitted:
    """Returns the mean of each bin, weighted by the number of values in it."""
    remark = "as observed: [mean, count]"
    bins = [values[members] for members in _bin_members(values, edges)]
    if len(bins) == 1:
        return Fitted(write(bins[0].mean()), remark)
    return Fitted({"weighted": [[write(each.mean()), len(each)] for each in bins]}, remark)


def _bin_members(values: Array, edges: Array | list[int]) -> list[Array]:
    """Returns a mask of the values in each bin that has any, from the lowest bin up."""
    bin_numbers = np.searchsorted(edges, values, "right")
    return [bin_numbers == number for number in np.unique(bin_numbers)]


def _test_remark(name: str, test: Any, count: int) -> str:
    """Returns the result of a Kolmogorov-Smirnov test of `count` values, in words."""
    if test.pvalue < _SMALLEST_P_SHOWN:
        chance = f"p < {_SMALLEST_P_SHOWN}"
    else:
        chance = f"p = {figure(test.pvalue, 2)}"
    return f"{name}: KS {test.statistic:.2f}, {chance}, n = {count:,}"


def arrivals(times: Floats, period: float) -> Fitted:
    """Returns the steady, Poisson or bursty traffic that fits these times within the period."""
    gaps = np.diff(times)
    rate = rate_text(len(times) / period)
    poisson = {"kind": "poisson", "rate": rate}
    if len(gaps) < _FEWEST_GAPS_TO_TEST or not gaps.any():
        return Fitted(poisson, "too few arrivals to test")

    cv = float(gaps.std() / gaps.mean())
    if cv < _STEADY_CV:
        return Fitted({"kind": "steady", "every": time_text(gaps.mean())})

    poisson_test = stats.kstest(gaps, stats.expon(scale=gaps.mean()).cdf)
    if poisson_test.pvalue > _SIGNIFICANCE or abs(cv - 1) < _POISSON_CV_TOLERANCE:
        return Fitted(poisson, _test_remark("Poisson", poisson_test, len(gaps)))

    gamma_test = stats.kstest(gaps, stats.gamma(cv**-2, scale=gaps.mean() * cv**2).cdf)
    remark = _test_remark("gamma gaps", gamma_test, len(gaps))
    remark += f"; Poisson has KS {poisson_test.statistic:.2f}"
    return Fitted({"kind": "bursty", "rate": rate, "cv": round(min(cv, _MOST_CV), 2)}, remark)


def survival(gaps: Floats, read: Array, at_risk: Array) -> list[list[Any]] | None:
    """Returns pairs of an idle time and the share of a history that is still read after it.

    Each request came after one of `gaps`, and `read` so many of the tokens `at_risk`. The shares
    never rise, and end at 0. Returns None if there is too little to go by.
    """
    from scipy.optimize import isotonic_regression

    bins = [
        members
        for members in _bin_members(gaps, _IDLE_EDGES)
        if members.sum() >= _FEWEST_GAPS_IN_BIN and at_risk[members].sum()
    ]
    if len(bins) < _FEWEST_SURVIVAL_BINS:
        return None
    ages = [max(float(np.median(gaps[members])), 1) for members in bins]
    weights = np.array([at_risk[members].sum() for members in bins])
    tokens_read = np.array([read[members].sum() for members in bins])
    shares = np.minimum(tokens_read / weights, 1)
    alive = isotonic_regression(shares, weights=weights, increasing=False).x
    return _survival_curve(ages, alive)


def _survival_curve(ages: list[float], alive: Floats) -> list[list[Any]]:
    """Returns the curve as a scenario writes it: relative to its first share, and down to 0."""
    if alive[0]:
        alive = alive / alive[0]
    shares = [round(float(share), 2) for share in alive]
    curve = [[time_text(age), share] for age, share in zip(ages, shares, strict=True)]
    if shares[-1] != 0:
        curve.append([time_text(2 * ages[-1]), 0])
    return curve
