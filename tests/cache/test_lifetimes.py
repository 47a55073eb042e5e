"""When an entry dies, and what a longer life can never lose."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import baseline, block, misses, replayed, request, scenario, usage


@pytest.mark.parametrize(("pace", "hits"), [({"rate": "12/h"}, 0), ({"every": "299.999s"}, 8640)])
def test_an_entry_is_dead_at_its_expiry(pace, hits):
    assert baseline(scenario(traffic={"kind": "steady"} | pace))["read_tokens"] == hits * 20_000


@pytest.mark.parametrize(
    ("model", "cache", "gap"),
    [
        ("claude-sonnet-4-6", True, 240),
        ("claude-sonnet-4-6", "1h", 900),
        ("gpt-5.6-sol", True, 1200),
    ],
)
def test_entries_can_vanish_within_a_promised_lifetime(model, cache, gap):
    source = scenario(model=model, traffic={"kind": "steady", "rate": f"{3600 // gap}/h"})
    row = baseline(
        source, {"rules.survival": [["0s", 1], [f"{4 * gap}s", 0]], "prompt.system.cache": cache}
    )
    assert row["hit_rate"] == pytest.approx(0.75, abs=0.01)
    assert {cause for cause, _ in misses(row)} == {"cold", "evicted"}


GAPS = st.lists(st.sampled_from([0, 1, 2, 100, 200, 299, 300, 301]), min_size=1, max_size=25)
MODELS = st.sampled_from(["claude-sonnet-5", "gpt-5.6-sol", "gpt-4o"])


def hits(times, model, lifetime="300s"):
    trace = [request(int(time), block("s", 2048, True), first_token=2) for time in times]
    return np.array(usage(replayed(trace, model, {"rules.lifetime": lifetime})))[:, 0]


@settings(max_examples=60)
@given(GAPS, MODELS, st.integers(300, 700))
def test_a_longer_lifetime_never_loses_a_hit(gaps, model, longer):
    assert (hits(np.cumsum(gaps), model, f"{longer}s") >= hits(np.cumsum(gaps), model)).all()


@settings(max_examples=60)
@given(GAPS, MODELS, st.data())
def test_an_added_request_never_loses_a_hit(gaps, model, data):
    times, added = np.cumsum([0, *gaps]), data.draw(st.integers(0, len(gaps)))
    assert (np.delete(hits(times, model), added) >= hits(np.delete(times, added), model)).all()
