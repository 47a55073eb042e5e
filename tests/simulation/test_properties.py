"""What must hold for every scenario."""

import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import USAGE, baseline
from support.strategies import scenarios

from cachecast.traffic import port


@given(scenarios())
def test_tokens_are_conserved(source):
    source["prompt"][-1]["tokens"] = 300
    row = baseline(source)
    repeated = sum(segment["tokens"] for segment in source["prompt"][:-1]) * row["requests"]
    assert sum(row[name] for name in USAGE) == repeated + 300 * row["requests"]
    assert row["read_tokens"] + sum(miss["tokens"] for miss in row["misses"]) == repeated
    assert all(0 < miss["requests"] <= row["requests"] for miss in row["misses"])
    assert row["closed_form_cost"] == pytest.approx(row["cost"])


@given(scenarios())
def test_with_free_writes_caching_never_costs_more(source):
    row = baseline(source | {"prices": {"write_multiplier": 1, "long_write_multiplier": 1}})
    assert row["cost"] <= row["cost_without_cache"]


def _slowed(node, factor):
    if isinstance(node, dict):
        return {key: _slowed(value, factor) for key, value in node.items()}
    if isinstance(node, list):
        return [_slowed(value, factor) for value in node]
    if isinstance(node, str):
        return re.sub(r"(\d+)s$", lambda match: f"{int(match[1]) * factor}s", node)
    return node


@settings(max_examples=60)
@given(scenarios(), st.sampled_from([2, 8]))
def test_scaling_all_times_changes_nothing(source, factor):
    curve = {"survival": [["100s", 1], ["500s", 0]]}
    fixed = {"lifetime": "300s", "long_lifetime": "3600s"}
    source["rules"] = source["rules"] | (curve if source["model"] == "gpt-4o" else fixed)
    before, after = baseline(source), baseline(_slowed(source, factor))
    assert (after["cost"], after["misses"]) == (before["cost"], before["misses"])


@settings(max_examples=60)
@given(scenarios(), st.sampled_from([3, 7, 100]))
def test_the_batch_size_changes_nothing(source, size):
    source["duration"] = "6h"
    whole = baseline(source)
    with mock.patch.object(port, "BATCH", size):
        assert baseline(source) == whole
