"""Distributions have the moments that a scenario states."""

import numpy as np
import pytest

from cachecast.core.random_fields import length, pause, several
from cachecast.core.streams import Streams


def draws(distribution):
    return distribution.draw(Streams(0, 0), "x", 400_000)


def test_distributions_have_the_stated_moments():
    assert draws(several({"exponential": 2})).mean() == pytest.approx(2, rel=0.01)
    assert draws(pause({"exponential": "1m"})).std() == pytest.approx(60, rel=0.01)
    assert np.bincount(draws(length({"uniform": [0, 2]}))) == pytest.approx([133_333] * 3, rel=0.01)
    skewed = draws(length({"lognormal": {"median": 200, "p90": "1k"}}))
    assert np.quantile(skewed, [0.5, 0.9]) == pytest.approx([200, 1000], rel=0.01)


@pytest.mark.parametrize(("median", "p90"), [(1, 2), (2, 9), (400, 3000), (20_000, 30_000)])
def test_the_mean_of_a_whole_lognormal_is_that_of_its_rounded_draws(median, p90):
    distribution = several({"lognormal": {"median": median, "p90": p90}})
    evenly_spread = (np.arange(2_000_000) + 0.5) / 2_000_000
    assert distribution.mean == pytest.approx(distribution.quantile(evenly_spread).mean(), rel=2e-4)
