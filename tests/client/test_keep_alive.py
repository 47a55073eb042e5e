"""Pings that keep a prefix or a conversation in the cache."""

import pytest
from support import baseline, scenario
from support.scenarios import LONG_RUN, chat

import cachecast


@pytest.mark.parametrize(("pings", "cost"), [(0, 0.5231), (2, 0.2505), (11, 0.1816)])
def test_the_ping_formula(pings, cost):
    row = baseline(scenario(keep_alive={"every": "4m", "max_pings": pings}, **LONG_RUN))
    assert row["analytic_cost"] / (86_400 * 0.06) == pytest.approx(cost, abs=1e-4)
    assert 1 - row["saving"] == pytest.approx(cost, abs=0.004)


def test_each_tenants_prefix_is_pinged():
    changes = {"populations.tenant": {"count": 5, "zipf": 1}, "prompt.system.per": "tenant"}
    row = baseline(scenario(keep_alive={"every": "4m", "max_pings": 3}, **LONG_RUN), changes)
    assert row["cost"] == pytest.approx(row["analytic_cost"], rel=0.01)


def test_pings_are_billed_also_when_nobody_returns():
    row = baseline(chat(think="10m") | {"keep_alive": {"every": "4m", "max_pings": 2}})
    assert (row["requests"], row["pings"], row["write_tokens"]) == (10, 20, 12_700)
    assert row["read_tokens"] == 78_300 + 2 * 91_000
    assert row["hit_rate"] == pytest.approx(78_300 / 91_000)
    assert row["cost_without_cache"] == baseline(chat())["cost_without_cache"]


@pytest.mark.parametrize("changes", [{"keep_alive.every": "5m"}, {"rules.refresh": False}])
def test_pings_that_cannot_work_are_refused(changes):
    with pytest.raises(cachecast.InputError, match="keep_alive"):
        cachecast.run(scenario(keep_alive={"every": "4m"}), changes)
