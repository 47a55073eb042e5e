"""Distributions and arrival processes that fit observed values, as a scenario writes them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cachecast.core.arrays import Array, Floats
from cachecast.core.quantities import figure, rate_text, time_text

_SIGNIFICANCE = 0.05
# No bin straddles a lifetime, so the share of gaps that outlast each one is kept.
_PAUSE_EDGES = [2, 10, 60, 300, 600, 1800, 3600, 14_400, 43_200]


class Fitted(NamedTuple):
    value: Any
    remark: str = ""


def _verdict(name: str, test: Any, count: int) -> str:
    chance = "p < 0.001" if test.pvalue < 0.001 else f"p = {figure(test.pvalue, 2)}"
    return f"{name}: KS {test.statistic:.2f}, {chance}, n = {count:,}"


def _fitted(
    values: Array, text: Callable[[float], Any], edges: Array | list[int], whole: bool
) -> Fitted:
    """A named distribution if it passes the test and keeps the mean; otherwise the histogram."""
    if not len(values) or values.min() == values.max():
        return Fitted(text(values[0] if len(values) else 0))
    if len(values) >= 20 and values.min() > 0:
        logs, mean = np.log(values), values.mean()
        median, p90 = np.exp(logs.mean() + logs.std() * stats.norm.ppf([0.5, 0.9]))
        candidates = [
            ({"exponential": text(mean)}, stats.expon(scale=mean)),
            (
                {"lognormal": {"median": text(median), "p90": text(p90)}},
                stats.lognorm(logs.std(), scale=median),
            ),
        ]
        for value, distribution in candidates:
            test = stats.kstest(values, distribution.cdf)
            # A tail far beyond what was seen would decide the bill.
            tame = distribution.ppf(0.9999) < 5 * values.max() or not whole
            if test.pvalue > _SIGNIFICANCE and abs(distribution.mean() / mean - 1) < 0.1 and tame:
                return Fitted(value, _verdict(next(iter(value)), test, len(values)))
    bins = np.searchsorted(edges, values, "right")
    pairs = [[text(values[bins == b].mean()), int((bins == b).sum())] for b in np.unique(bins)]
    return Fitted(
        {"weighted": pairs} if len(pairs) > 1 else pairs[0][0], "as observed: [mean, count]"
    )


def pauses(seconds: Floats) -> Fitted:
    return _fitted(np.maximum(seconds, 0), time_text, _PAUSE_EDGES, whole=False)


def amounts(values: Array, scale: float = 1, least: int = 0) -> Fitted:
    values = np.maximum(values, least)
    edges = np.quantile(values, [0.25, 0.5, 0.75, 0.9, 0.98]) + 0.5 if len(values) else []
    return _fitted(values, lambda value: max(round(float(value) * scale), least), edges, whole=True)


def arrivals(times: Floats, period: float) -> Fitted:
    gaps, rate = np.diff(times), rate_text(len(times) / period)
    if len(gaps) < 5 or not gaps.any():
        return Fitted({"kind": "poisson", "rate": rate}, "too few arrivals to test")
    cv = float(gaps.std() / gaps.mean())
    if cv < 0.01:
        return Fitted({"kind": "steady", "every": time_text(gaps.mean())})
    poisson = stats.kstest(gaps, stats.expon(scale=gaps.mean()).cdf)
    if poisson.pvalue > _SIGNIFICANCE or abs(cv - 1) < 0.03:
        return Fitted({"kind": "poisson", "rate": rate}, _verdict("Poisson", poisson, len(gaps)))
    gamma = stats.kstest(gaps, stats.gamma(cv**-2, scale=gaps.mean() * cv**2).cdf)
    remark = _verdict("gamma gaps", gamma, len(gaps)) + f"; Poisson has KS {poisson.statistic:.2f}"
    return Fitted({"kind": "bursty", "rate": rate, "cv": round(min(cv, 100), 2)}, remark)


def survival(gaps: Floats, read: Array, at_risk: Array) -> list[list[Any]] | None:
    """The share of a history that was read, by idle time, where there is enough to go by."""
    from scipy.optimize import isotonic_regression

    bins = np.searchsorted([60, 300, 600, 1800, 3600, 14_400], gaps, "right")
    kept = [b for b in np.unique(bins) if (bins == b).sum() >= 5 and at_risk[bins == b].sum()]
    if len(kept) < 3:
        return None
    weights = [at_risk[bins == b].sum() for b in kept]
    shares = [
        min(read[bins == b].sum() / weight, 1) for b, weight in zip(kept, weights, strict=True)
    ]
    alive = isotonic_regression(shares, weights=weights, increasing=False).x
    ages = [max(float(np.median(gaps[bins == b])), 1) for b in kept]
    curve = [
        [time_text(age), round(float(share / (alive[0] or 1)), 2)]
        for age, share in zip(ages, alive, strict=True)
    ]
    return curve if curve[-1][1] == 0 else [*curve, [time_text(2 * ages[-1]), 0]]
