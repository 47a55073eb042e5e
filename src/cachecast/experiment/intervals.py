"""95% intervals from independent replications. Hits within one are correlated, so they are
never counted as independent trials."""

import numpy as np

from cachecast.core.arrays import Floats


def margin(values: Floats) -> float | None:
    """Half the width of the interval of the mean. None for a single value."""
    if len(values) < 2:
        return None
    if values.min() == values.max():
        return 0.0
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))


def ratio_margin(above: Floats, below: Floats) -> float | None:
    """The same for the ratio of two sums, by the delta method."""
    if not below.any():
        return margin(below)
    return margin((above - below * (above.sum() / below.sum())) / below.mean())
