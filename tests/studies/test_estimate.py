"""The closed forms that `estimate` prints."""

import pytest
from support import rows

import cachecast


@pytest.mark.parametrize(
    ("model", "requests", "hit_rate", "cost"),
    [
        ("claude-sonnet-4-6", 100_000, "90%", 1290),
        ("claude-sonnet-4-6", 5000, "10%", 340.5),
        ("gpt-4o", 100_000, "90%", 2750),
        ("gpt-4o", 100_000, "10%", 4750),
    ],
)
def test_closed_form(model, requests, hit_rate, cost):
    report = cachecast.estimate(model, "20k", requests=requests, hit_rate=hit_rate)
    assert report.results["cost"][0] == cost


def test_break_evens():
    found = rows(cachecast.estimate("claude-sonnet-4-6", "20k", rate="12/h", hit_rate=1))
    assert [round(row["break_even_hit_rate"], 3) for row in found.values()] == [0.217, 0.526]
    assert [round(row["break_even_rate"] * 3600, 3) for row in found.values()] == [2.941, 0.747]
