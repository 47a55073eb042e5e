"""95% intervals from independent replications.

Hits within one replication are correlated, so they are never counted as independent trials.
"""

import numpy as np

from cachecast.core.arrays import Floats

UNSEEN = 3
"""The rule of three: what never happened in n trials may still happen in 3 of n."""
# A margin that is this many times the unseen amount is not widened.
_TRUSTED = 3
# Sums of prices differ in their last digits, however equal the tokens are.
_ROUNDING = 1e-12
_ENOUGH_FOR_PERCENTILES = 20


def are_equal(values: Floats) -> bool:
    """Returns whether the values differ by rounding at most."""
    return bool(np.ptp(values) <= _ROUNDING * np.abs(values).max())


def margin(values: Floats) -> float | None:
    """Returns half the width of the interval of the mean, or None for a single value."""
    if len(values) < 2:
        return None
    if are_equal(values):
        return 0.0
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))


def cost_margin(costs: Floats, trials: int) -> float | None:
    """Returns the margin of a random cost's mean, which is not 0 just because all costs agree.

    If they do agree, it allows for unseen trials that cost twice as much, or nothing.
    """
    if len(costs) > 1 and are_equal(costs):
        return float(costs.mean() * min(UNSEEN / trials, 1))
    return margin(costs)


def widened(half: float, unseen: float) -> float:
    """Returns the margin `half` plus `unseen`, but adds nothing past `_TRUSTED` times `unseen`.

    `unseen` is what events too rare to have been seen could add. A spread from a few rare events is
    too small to trust. One that is several times the unseen amount rests on dozens of them, and
    stands as it is.
    """
    return min(half + unseen, max(half, _TRUSTED * unseen))


def usual_range(values: Floats, is_random: bool) -> tuple[float, float] | None:
    """Returns what 9 replications in 10 lie between, or None if there are too few to tell."""
    if is_random and len(values) < _ENOUGH_FOR_PERCENTILES:
        return None
    # Of numpy's methods, this is the one that leaves 5% beyond each end on average.
    low, high = np.quantile(values, [0.05, 0.95], method="weibull")
    return float(low), float(high)


def ratio_margin(above: Floats, below: Floats) -> float | None:
    """Returns the margin of `above.sum() / below.sum()`, by the delta method."""
    if not below.any():
        return margin(below)
    ratio = above.sum() / below.sum()
    return margin((above - below * ratio) / below.mean())
