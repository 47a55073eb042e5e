"""The conditions that `expect` puts on a result."""

import pytest
from support import command
from support.scenarios import PARALLEL
from support.sessions import replay, used

import cachecast


def test_expect_fails_with_the_column_and_the_dearest_cause():
    done = command(
        "run", PARALLEL, "--set", "expect.cost=<= $0.60", "--set", "expect.hit_rate=>= 80%"
    )
    assert done.status == 1 and "FAILED" in done.out
    assert "cost is 0.7512, not <= $0.60" in done.err and "race" in done.err
    assert "hit_rate" not in done.err
    expect = {"cost": "<= 0.43035", "elapsed": "< 1m", "saving": ["> -5%", "< 0.9"]}
    cachecast.run(PARALLEL, {"traffic.prime": True, "expect": expect}).check()
    with pytest.raises(AssertionError, match="assumed_cost is null"):
        cachecast.run(PARALLEL, {"expect.assumed_cost": "< 1"}).check()


@pytest.mark.parametrize("expect", [{"cots": "< 1"}, {"cost": 1}, {"hit_rate": "> 40"}])
def test_a_bad_expect_is_bad_input(expect):
    with pytest.raises(cachecast.InputError, match="expect"):
        cachecast.run(PARALLEL, {"expect": expect})


def test_a_peak_is_not_met_while_requests_are_left_out_of_it(tmp_path):
    lines = [used(0, 0, 5000), used(1, 0, 5000) | {"model": "our-own"}]
    report = replay(tmp_path, lines, {"expect.peak_requests_per_minute": "<= 1"})
    assert [each["met"] for each in report.findings.expect] == [True, False]
