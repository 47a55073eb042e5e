"""A log that is sent as a suite costs what the scenario of that suite does."""

import pytest
from support import USAGE, baseline, block, request, suite
from support.helpers import write_lines
from support.sessions import SONNET
from support.texts import RULES, claude, replayed, report_of, text

import cachecast

TRACE = [
    request(999 * n, block("shared", 3000, True), block(f"case {n}", 400), model=SONNET)
    for n in range(50)
]


@pytest.mark.parametrize("prefill", [None, 2000])
@pytest.mark.parametrize(
    "traffic",
    [{"workers": 1}, {"workers": 8}, {"workers": 8, "prime": True}, {"workers": 3, "setup": "6m"}],
)
def test_as_the_scenario(tmp_path, traffic, prefill):
    latency = {"first_token": "2s", "prefill_tokens_per_second": prefill}
    settings = {"latency": latency, "output_tokens": 60}
    expected = baseline(suite(cases=50, **traffic) | settings | {"model": SONNET})
    found = replayed(tmp_path, TRACE, settings | {"traffic": traffic})
    for column in (*USAGE, "cost", "elapsed"):
        assert found[column] == pytest.approx(expected[column]), column


def test_a_conversation_stays_in_order(tmp_path):
    turns = [[f"Case {n}", "Reply", "More"][:count] for n in range(4) for count in (1, 3)]
    bodies = [claude([text(RULES, True)], *each) for each in turns]
    row = replayed(tmp_path, bodies, {"traffic.workers": 8})
    assert (row["elapsed"], row["request_hit_rate"]) == (2, 0.5)


def test_the_step_says_where_to_prime(tmp_path):
    def step(*stages):
        return report_of("optimize", tmp_path, measured(*stages))["steps"][0]["change"]

    tests = [
        line | {"suite": {"workers": 4, "case": n, "test": "test_a"}}
        for n, line in enumerate(measured((4, 20)), 1)
    ]
    assert report_of("optimize", tmp_path, tests)["steps"][0]["change"].startswith("Run one case")
    assert step((4, 20)).startswith("Wherever requests go out in parallel")
    assert step((4, 4), (8, 8)).startswith("Wherever requests go out in parallel")


def measured(*stages):
    places = [
        {"workers": workers, "stage": number}
        for number, (workers, count) in enumerate(stages)
        for _ in range(count)
    ]
    return [
        {"model": SONNET, "suite": place, "request": claude([text(RULES, True)], f"Case {n}")}
        for n, place in enumerate(places)
    ]


@pytest.mark.parametrize(
    ("stages", "changes", "misses", "seconds"),
    [
        ([(4, 20)], {}, 4, 5),
        ([(4, 20)], {"traffic.prime": True}, 1, 6),
        ([(1, 1), (4, 19)], {}, 1, 6),
        ([(1, 1), (4, 19)], {"traffic.workers": 10}, 1, 3),
        ([(1, 1), (4, 19)], {"traffic.prime": False}, 4, 5),
        ([(1, 20)], {"traffic.workers": 10}, 10, 2),
    ],
)
def test_measured_stages(tmp_path, stages, changes, misses, seconds):
    row = replayed(tmp_path, measured(*stages), changes)
    assert (row["request_hit_rate"], row["elapsed"]) == (pytest.approx(1 - misses / 20), seconds)


@pytest.mark.parametrize(
    ("other", "changes", "words"),
    [([claude(RULES, "Hi")], {}, "set traffic.workers"), ([], {"log.gap": "3s"}, "has no gaps")],
)
def test_a_measured_suite_takes_no_other_timing(tmp_path, other, changes, words):
    logs = [write_lines(tmp_path / "suite.jsonl", measured((4, 8)))]
    logs += [write_lines(tmp_path / "other.jsonl", other)] if other else []
    with pytest.raises(cachecast.InputError, match=words):
        cachecast.replay(logs, changes)


@pytest.mark.parametrize(
    ("places", "misses", "seconds"),
    [
        ([{"workers": 4, "primer": n} for n in range(4)], 1, 2),
        ([{"workers": 2, "case": 1, "beside": n} for n in (0, 1, 2, 0)], 3, 2),
        ([{"workers": 2, "case": 1, "beside": n} for n in (0, 0, 1, 2)], 1, 2),
    ],
)
def test_what_a_measured_request_waits_for(tmp_path, places, misses, seconds):
    lines = [line | {"suite": place} for line, place in zip(measured((1, 4)), places, strict=True)]
    row = replayed(tmp_path, lines)
    assert (row["request_hit_rate"], row["elapsed"]) == (1 - misses / 4, seconds)
