"""Segments whose length or content is drawn at random."""

import pytest
from support import baseline, saved, scenario, suite

import cachecast


def test_a_segment_draws_its_length_once_per_content():
    text = {"name": "text", "tokens": {"uniform": [2000, 90_000]}, "per": "tenant"}
    source = scenario(
        prompt=[text], populations={"tenant": {"count": 7, "zipf": 1}}, replications=1
    )
    assert len({row["uncached_tokens"] for row in saved(cachecast.run, source)}) == 7


def test_a_segment_that_changes_by_chance():
    row = baseline(suite(cases=20_000), {"prompt.shared.changes": "12%"})
    assert row["hit_rate"] == pytest.approx(0.88, abs=0.003)
    assert row["misses"][0]["cause"] == "changed"
