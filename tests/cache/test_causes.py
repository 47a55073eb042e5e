"""The cause and the cost of each miss, in cases that can be worked out on paper."""

import pytest
from support import baseline, block, misses, replayed, request, scenario, suite
from support.scenarios import SHARED

CASE = {"name": "case", "tokens": 400, "per": "case"}
NOW = {"name": "now", "tokens": 20, "per": "request"}
COLD = {("cold", "shared"): 1}
BY_WORKER = {"routing": {"caches": 8, "by": "worker"}}


@pytest.mark.parametrize(
    ("source", "changes", "effective", "causes"),
    [
        (suite(), {}, 3750 + 199 * 300 + 80_000, COLD),
        (suite(workers=8), {}, 8 * 3750 + 192 * 300 + 80_000, COLD | {("race", "shared"): 7}),
        (suite(workers=8, prime=True), {}, 143_450, COLD),
        (suite(workers=8, prime=True), BY_WORKER, 167_600, COLD | {("routed", "shared"): 7}),
        (suite(setup="6m"), {}, 200 * 4150, COLD | {("expired", "shared"): 199}),
        (suite(setup="6m"), {"prompt.shared.cache": "1h"}, 6000 + 199 * 300 + 80_000, COLD),
        (suite(NOW, SHARED, CASE), {}, 200 * 4175, {("changed", "now"): 200}),
        (suite(CASE, SHARED), {}, 200 * 4250, {("changed", "case"): 200}),
        (suite(), {"prompt.shared.cache": False}, 680_000, {("unmarked", "shared"): 200}),
        (suite(), {"prompt.shared.tokens": 400}, 160_000, {("too_short", "shared"): 200}),
        (suite(), {"rules.miss_rate": 1}, 830_000, COLD | {("evicted", "shared"): 199}),
        (
            suite(SHARED | {"cache": False}, CASE | {"cache": True}),
            {},
            850_000,
            {("changed", "case"): 200},
        ),
        (
            suite(NOW | {"per": None, "every": "1m"}, SHARED),
            {},
            3020 * (4 * 1.25 + 196 * 0.1),
            {("cold", "now"): 1, ("changed", "now"): 3},
        ),
        (
            suite(),
            {"model": "gpt-4o", "rules.lifetime": "5m"},
            680_000 - 199 * 2944 / 2,
            COLD | {("too_short", "shared"): 199},
        ),
        (
            suite(SHARED, CASE | {"cache": True}, runs=2, run_gap="1d"),
            {},
            2 * (3750 + 199 * 300 + 200 * 500),
            {("cold", "shared"): 1, ("cold", "case"): 199}
            | {("expired", "shared"): 1, ("expired", "case"): 199},
        ),
    ],
)
def test_suite(source, changes, effective, causes):
    row = baseline(source, changes)
    assert row["effective_input_tokens"] == pytest.approx(effective)
    assert misses(row) == causes


def test_a_miss_costs_what_was_paid_above_a_read():
    expired = baseline(suite(setup="6m"))["misses"][0]
    assert (expired["tokens"], expired["cost"]) == (199 * 3000, pytest.approx(199 * 3000 * 3.45e-6))


def test_causes_in_a_trace():
    head, more = block("head", 2000, True), [block(n, 10) for n in range(25)]
    served = replayed(
        [
            request(0, head),
            request(1, block("stamp", 9), head),
            request(2, block("head", 2000), *more, block("end", 10, True)),
            request(900, head),
            request(901, head),
        ]
    )
    assert [row["cause"] for row in served] == ["cold", "changed", "lookback", "expired", ""]


def test_a_prefix_sent_for_the_first_time_is_cold_whatever_follows_it():
    prompt = [{"name": "system", "tokens": 8000}, {"name": "history", "adds": 1500}]
    traffic = {"kind": "conversations", "count": 1, "turns": 5, "think": "10s"}
    row = baseline(scenario(model="gpt-5.6-sol", traffic=traffic, prompt=prompt))
    assert {cause for cause, _ in misses(row)} == {"cold"}
