"""Weights for replications, with which they have just the traffic that is expected.

Most of the chance in a cost is in how many calls and tokens were drawn, and the true means of those
are known. This is the method of control variates. It takes the form of weights, so that every
figure of a result is corrected alike, and parts still add up to their wholes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cachecast.core.arrays import Floats, Ints
from cachecast.core.streams import Control

FEWEST = 20
"""Fewer replications than this are too few to learn what the controls do to the cost."""
_BLOCKS_PER_CONTROL = 5
_MOST_CONTROLS = 8
ENOUGH = _BLOCKS_PER_CONTROL * _MOST_CONTROLS
"""So many replications can bear all the controls."""
# A cost can follow its controls exactly in all that was simulated, and not in some rare event. So
# this share of its spread stays in the interval, whatever the controls explain.
_SPREAD_KEPT = 1 / 15
# A block with more leverage decides its own fit, which then says nothing of its error.
_MOST_LEVERAGE = 0.9
_NEWTON_STEPS = 30
_BALANCED = 1e-13


@dataclass(frozen=True)
class Balance:
    """How some blocks of replications are weighted."""

    shares: Floats
    """Of each block. They are positive, and add up to 1."""
    errors: Floats | None
    """A matrix that turns the blocks' values into what each adds to the error of their mean.

    It is None where the values need no change.
    """

    def observations(self, values: Floats) -> Floats:
        """Returns a row for each block, given its mean values.

        The rows can be treated as independent trials. Their mean is the weighted mean of the
        values, and their spread gives its interval.
        """
        if self.errors is None:
            return values
        deviations = len(values) * self.errors @ (values - values[0])
        return np.asarray(self.shares @ values + (deviations - deviations.mean(axis=0)))


def unbalanced(sizes: Ints) -> Balance:
    """Returns the weights of blocks of so many replications, all of which count alike."""
    shares = sizes / sizes.sum()
    if sizes.min() == sizes.max():
        return Balance(shares, errors=None)
    return Balance(shares, errors=_deviations(sizes))


def _deviations(sizes: Ints) -> Floats:
    """Returns `Balance.errors` for a plain mean."""
    shares = sizes / sizes.sum()
    return np.asarray(shares[:, None] * (np.eye(len(sizes)) - shares))


def balance(sizes: Ints, surpluses: Mapping[Control, Floats]) -> Balance | None:
    """Returns the weights of blocks of so many replications, or None if no control can be used.

    `surpluses` has each block's sum of every control, less the sum that is expected.
    """
    if sizes.sum() < FEWEST:
        return None
    controls = _strongest(sizes, surpluses)
    while controls:
        if found := _balanced_on(np.column_stack(controls), sizes):
            return found
        controls.pop()
    return None


def _strongest(sizes: Ints, surpluses: Mapping[Control, Floats]) -> list[Floats]:
    """Returns the blocks' means of as many controls as they can bear, each with a spread of 1.

    They are chosen without a look at the costs, which would make the intervals too narrow.
    """
    means = {control: sums / sizes for control, sums in surpluses.items()}
    spreads = {control: float(values.std()) for control, values in means.items()}
    varying = [control for control in means if spreads[control] > 1e-6]
    varying.sort(key=lambda control: (control.is_of_tokens, -spreads[control], control.name))
    count = min(len(sizes) // _BLOCKS_PER_CONTROL, _MOST_CONTROLS)
    return [means[control] / spreads[control] for control in varying[:count]]


def _balanced_on(controls: Floats, sizes: Ints) -> Balance | None:
    """Returns the balance in which every control has a mean of 0, if there is a sound one."""
    shares = _tilted_shares(controls, sizes)
    if shares is None:
        return None
    design = np.column_stack([np.ones(len(sizes)), controls])
    roots = np.sqrt(shares)
    fit = design @ np.linalg.pinv(design * roots[:, None], rcond=1e-8) * roots
    leverage = np.diag(fit)
    if leverage.max() > _MOST_LEVERAGE:
        return None
    # Each residual is as if its block had been left out of the fit, as in a jackknife.
    residuals = (np.eye(len(sizes)) - fit) / (1 - leverage)[:, None]
    return Balance(shares, errors=shares[:, None] * residuals + _SPREAD_KEPT * _deviations(sizes))


def _tilted_shares(controls: Floats, sizes: Ints) -> Floats | None:
    """Returns the most even shares that bring the controls to 0, by Newton's method.

    Returns None if there are none, as when every block had more calls than expected.
    """
    tilt = np.zeros(controls.shape[1])
    for _ in range(_NEWTON_STEPS):
        exponents = controls @ tilt
        shares = sizes * np.exp(exponents - exponents.max())
        shares /= shares.sum()
        mean = shares @ controls
        if np.abs(mean).max() < _BALANCED:
            return np.asarray(shares)
        centred = controls - mean
        covariance = centred.T @ (centred * shares[:, None])
        tilt -= np.linalg.lstsq(covariance, mean, rcond=1e-12)[0]
    return None
