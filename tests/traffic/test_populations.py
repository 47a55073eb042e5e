"""Populations draw their members in the stated shares."""

import numpy as np
import pytest

from cachecast.traffic.populations import Population


def test_zipf_members_have_their_shares():
    members = Population(count=50, zipf=1.2).draw(np.random.default_rng(0), 3_000_000)
    weights = 1 / np.arange(1, 51) ** 1.2
    assert np.bincount(members) / 3e6 == pytest.approx(weights / weights.sum(), rel=0.04)
