"""The hash table gives the same counts as a dict, however its places are reused."""

import numpy as np
import pytest

from cachecast.core import keys
from cachecast.core.table import Counters


@pytest.mark.parametrize("live", [3, 300, 30_000])
def test_no_live_record_is_lost_or_inherits_from_an_expired_one(live):
    times = np.arange(1.0, 200_000)
    period = (times // live).astype(np.uint64)
    names = keys.mix(
        period + np.uint64(1),
        np.random.default_rng(1).integers(live, size=len(times), dtype=np.uint64),
    )
    counts = Counters().add(names, np.ones(len(times), np.int64), times, (period + 1.0) * live)
    seen, expected = {}, []
    for name in names.tolist():
        seen[name] = seen.get(name, 0) + 1
        expected.append(seen[name])
    assert counts.tolist() == expected


def test_memory_follows_the_live_records():
    times = np.arange(1.0, 1_000_000)
    counters = Counters()
    names = keys.mix(np.uint64(1), times.astype(np.uint64))
    counters.add(names, np.ones(len(times), np.int64), times, times + 100)
    assert len(counters._counters.table.records) < 10_000
