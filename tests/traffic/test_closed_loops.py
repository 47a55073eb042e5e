"""Suites and workers, which wait for their replies."""

from support import baseline, rows, scenario, suite
from support.scenarios import SYSTEM

import cachecast


def test_overlapping_runs_share_the_cache():
    row = baseline(suite(cases=10, runs=3, run_gap="4s"))
    assert (row["requests"], row["write_tokens"], row["elapsed"]) == (30, 3000, 18)


def test_workers_wait_for_their_replies():
    traffic = {"kind": "workers", "count": 4, "think": "49s"}
    row = baseline(scenario(traffic=traffic, duration="1h", output_tokens=600))
    assert (row["requests"], row["write_tokens"]) == (240, 80_000)


def test_suite_cases_of_several_calls():
    case = {"name": "case", "tokens": 400, "per": "case", "cache": True}
    found = rows(
        cachecast.run(
            suite(SYSTEM, case, cases=5, calls=2) | {"variants": {"one": {"traffic.calls": 1}}}
        )
    )
    assert (found["baseline"]["requests"], found["baseline"]["read_tokens"]) == (
        10,
        9 * 5000 + 2000,
    )
    assert found["one"]["read_tokens"] == 4 * 5000
