"""Sweeps over a key, and the break-evens between their points."""

import json
import math

import pytest
from support import scenario, suite

import cachecast

HOUR = {"one hour": {"prompt.system.cache": "1h"}}


def swept(source, vary, **options):
    return json.loads(cachecast.sweep(source, vary, **options).to_json())


@pytest.mark.parametrize("points", [3, 12])
def test_break_evens_are_found_between_the_points(points):
    found = swept(scenario(variants=HOUR), "traffic.rate=100/month..100k/month", points=points)
    short, long = (row["traffic.rate"] for row in found["break_even"])
    assert short == pytest.approx(math.log(1.15 / 0.9) / 300, rel=0.02)
    assert long == pytest.approx(math.log(1.9 / 0.9) / 3600, rel=0.02)
    assert found["cheapest"][0]["to"] == long
    assert [row["variant"] for row in found["cheapest"]] == ["no cache", "one hour"]
    assert found["crossovers"][0]["variant"] == "one hour"


def test_quiet_points_get_more_replications_than_busy_ones():
    results = cachecast.sweep(scenario(), {"traffic.rate": "1..10000/day"}, points=5).results
    assert (results["traffic.rate"] * 86400).to_list() == pytest.approx([1, 10, 100, 1000, 10_000])
    assert results["replications"][0] > 10 * results["replications"][-1]
    assert ((results["cost_high"] / results["cost"]) <= 1.005).all()
    assert results["cost"].to_list() == pytest.approx(results["analytic_cost"], rel=0.005)


def test_a_count_breaks_even_at_a_whole_number():
    # W workers cost 1.25 W + 0.1 (200 - W), against 200.
    (row,) = swept(suite(), "traffic.workers=1..200", points=4)["break_even"]
    assert (row["traffic.workers"], row["pays"]) == (157, "below")


def test_a_jump_is_found_and_a_winner_between_points_too():
    source = scenario(traffic={"kind": "steady", "every": "1m"}, variants=HOUR)
    found = swept(source, "traffic.every=10s,3h")
    assert [row["traffic.every"] for row in found["break_even"]] == pytest.approx(
        [300, 3600], rel=0.003
    )
    assert [row["variant"] for row in found["cheapest"]][-2:] == ["one hour", "no cache"]


def test_a_grid_and_a_list_of_choices():
    vary = ["prompt.shared.cache=false,5m,1h", "traffic.cases=1,2"]
    results = cachecast.sweep(suite(), vary).results
    assert results["prompt.shared.cache"].to_list() == ["false", "false", "5m", "5m", "1h", "1h"]
    assert results["effective_input_tokens"].to_list() == [3400, 6800, 4150, 4850, 6400, 7100]


def test_variants_follow_the_key_unless_they_set_it():
    variants = {
        "even": {"traffic": {"kind": "steady", "rate": "9/h"}},
        "own": {"traffic.rate": "1/h"},
    }
    source = scenario(traffic={"kind": "steady", "rate": "5/h"}, duration="1h", variants=variants)
    report = cachecast.sweep(source, "traffic.rate=20/h,30/h")
    assert report.results["requests"].to_list() == [20, 20, 1, 30, 30, 1]
    assert "keeps its own" in report.notes[0]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("traffic.rte=1/h..2/h", "did you mean 'rate'"),
        ("traffic.rate=1..2", "needs a unit"),
        ("traffic.rate", "KEY=A..B"),
        ("model=gpt-4o..gpt-5", "no range of numbers"),
        ("prompt.system.tokens=1,000,2,000", "comma"),
        (["seed=1..900", "output_tokens=1..900"], "past the limit"),
    ],
)
def test_refusals(vary, message):
    with pytest.raises(cachecast.InputError, match=message):
        cachecast.sweep(scenario(), vary, points=100)


def test_few_replications_do_not_make_a_dearer_choice_the_advice():
    source = scenario(traffic={"kind": "bursty", "rate": "5/h", "cv": 6}, duration="2d")
    report = cachecast.sweep(source, {"output_tokens": [0, 1]}, {"replications": 2})
    assert report.results["saving_low"].max() < report.results["saving"].min() > 0.3
    assert [each["variant"] for each in report.findings.cheapest] == ["baseline"]
