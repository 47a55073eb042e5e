"""Advice relies on nothing that a client cannot bring about, and says where it ends."""

import pytest
from support import rows, scenario, suite, write_lines
from support.sessions import SONNET, replay, used
from support.texts import RULES, claude, text

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

GEMINI = "gemini-3.8-flash"
EVAL = {
    "model": SONNET,
    "traffic": {"kind": "ci_suite", "cases": 200, "workers": 5, "across": {"criterion": 5}},
    "prompt": [
        {"name": "transcript", "tokens": "10k", "per": "case", "cache": True, "pinned": True},
        {"name": "rubric", "tokens": 500, "per": "criterion", "pinned": True},
    ],
    "output_tokens": 300,
}


def best(report):
    return report.findings.rows[0]


@pytest.fixture
def gemini_log(tmp_path):
    """Pairs of requests on one prefix, ten minutes apart. The second of each pair reads it."""
    lines = []
    for number in range(40):
        usage = {"prompt_tokens": 50_100, "cached_tokens": 49_000 * (number % 2)}
        time = 1_796_115_600 + number // 2 * 620 + number % 2 * 20
        lines.append({"time": time, "model": GEMINI, "usage": usage})
    return write_lines(tmp_path / "log.jsonl", lines)


def test_a_longer_lifetime_on_gemini_pays_rent(gemini_log):
    row = best(cachecast.optimize(gemini_log, jobs=1))
    assert row["variant"] == "optimized" and row["storage_cost"] > 0


def test_compare_gives_no_implicit_cache_the_lifetime_that_was_meant_for_breakpoints(gemini_log):
    asked, plain = (
        rows(cachecast.compare(gemini_log, ["gpt-5.4"], changes, jobs=1))["gpt-5.4"]["cost"]
        for changes in ({"ttl": "1h"}, {})
    )
    assert asked == plain


def test_no_pings_in_a_batch():
    sparse = {"traffic": {"kind": "poisson", "rate": "0.5/h"}, "rules": {"miss_rate": 0}}
    assert best(cachecast.optimize(scenario(**sparse), jobs=1))["pings"]
    assert not best(cachecast.optimize(scenario(batch=True, **sparse), jobs=1))["pings"]


def test_a_batch_gets_no_other_order_and_no_rented_cache_that_may_end_before_it_runs():
    source = EVAL | {"model": GEMINI, "batch": True, "replications": 2}
    row = best(cachecast.optimize(source, {"traffic.cases": 20}, jobs=1))
    assert row["storage_cost"] == 0
    assert not any(step.startswith(("Run ", "Send ")) for step in row["changes"])


def test_a_batch_is_not_primed_and_is_held_against_the_best_live_requests():
    source = suite(cases=40, workers=20) | {"replications": 5}
    batch = cachecast.optimize(source | {"batch": True}, jobs=1)
    live = best(cachecast.optimize(source, jobs=1))
    assert "alone" in live["changes"][0] and "alone" not in " ".join(best(batch)["changes"])
    assert batch.findings.trade_offs[0]["cost"] == pytest.approx(live["cost"])


def test_compare_names_a_gamble_that_is_likely_to_beat_its_winner():
    prompt = [
        {"name": "rubric", "tokens": 500, "per": "criterion"},
        {"name": "document", "tokens": "12k", "per": "case"},
    ]
    source = EVAL | {"prompt": prompt, "batch": True, "replications": 5, "output_tokens": 100}
    changes = {"traffic.cases": 20, "traffic.workers": 1}
    found = cachecast.compare(source, ["claude-haiku-4-5", GEMINI], changes, jobs=1).findings
    assert found.rows[0]["variant"] == GEMINI and found.contenders == ["claude-haiku-4-5"]
    assert "claude-haiku-4-5 is likely to cost less" in found.caveats[0]


@pytest.mark.parametrize(("model", "reply"), [("gpt-5", 16), ("gpt-5.6-terra", 0), (SONNET, 0)])
def test_a_ping_pays_for_the_shortest_reply_that_it_can_ask_for(model, reply):
    pinged = {"traffic": {"kind": "steady", "every": "10m"}, "keep_alive": {"every": "50s"}}
    row = rows(cachecast.run(scenario(model=model, duration="1h", **pinged)))["baseline"]
    assert row["pings"] and row["output_tokens"] == pytest.approx(reply * row["pings"])


def test_azure_states_the_lifetime_that_is_simulated_and_the_free_longer_one():
    notes = " ".join(cachecast.run(scenario(model="azure/gpt-5.4", duration="1d")).findings.notes)
    assert "between 5 and 10 idle minutes" in notes and "rules.retention" in notes
    assert "half by 17" not in notes


@pytest.mark.parametrize("rules", [{"miss_rate": 0}, {"lifetime": "5m"}])
def test_rules_for_live_requests_promise_no_hits_in_a_batch(rules):
    plain, stated = (
        cachecast.optimize(suite(cases=30), changes, jobs=1).findings.trade_offs[0]
        for changes in ({}, {"rules": rules})
    )
    assert stated["cost_worst"] == pytest.approx(plain["cost_worst"])


@pytest.mark.parametrize(("thinking", "is_pinged"), [(None, True), ("enabled", False)])
def test_no_pings_where_the_bodies_have_extended_thinking(tmp_path, thinking, is_pinged):
    keys = {"thinking": {"type": thinking, "budget_tokens": 2000}} if thinking else {}
    lines = [
        {"time": 5000 * n, "request": claude([text(RULES, True)], f"Case {n}") | keys}
        for n in range(8)
    ]
    report = cachecast.optimize(write_lines(tmp_path / "log.jsonl", lines), jobs=1)
    assert bool(best(report)["pings"]) == is_pinged


def test_of_two_schedules_that_cost_the_same_the_one_that_bears_slow_replies_is_advised(here):
    # A pass over all the cases takes 4 minutes, which is just within the lifetime.
    cachecast.optimize(EVAL, write="best.yaml", jobs=1)
    usual, slow = (
        rows(cachecast.run("best.yaml", {"latency.tokens_per_second": speed}))["baseline"]["cost"]
        for speed in (60, 30)
    )
    assert slow == pytest.approx(usual)


def test_advice_does_not_hold_where_more_pings_would_be_cheaper():
    report = cachecast.optimize(scenario(traffic={"kind": "poisson", "rate": "3/h"}), jobs=1)
    assert best(report)["pings"]
    assert report.findings.holds["from"] * 3600 > 1.5


def test_a_log_with_only_dates_gets_its_bill_and_no_advice(tmp_path):
    calls = [used(0, 0, 5000), used(0, 5000, 0), used(0, 5000, 0)]
    lines = [
        call | {"timestamp": day, "session_id": day}
        for day in ("2026-12-02", "2026-12-03")
        for call in calls
    ]
    (row,) = replay(tmp_path, lines).findings.totals
    assert (row["requests"], row["billed_cost"]) == (6, pytest.approx(2 * 0.02634))
    with pytest.raises(cachecast.InputError, match=r"no times of day.*log\.gap"):
        cachecast.optimize(tmp_path / "log.jsonl")
    assert "1h" in rows(replay(tmp_path, lines, {"log.gap": "10m"}))


def test_separate_documents_under_one_id_are_not_compacted(tmp_path):
    sizes = [175_000 + 13_000 * (7 * n % 5) for n in range(30)]
    lines = [used(45 * n, 2048 * bool(n), size, session_id="a") for n, size in enumerate(sizes)]
    assert not replay(tmp_path, lines).findings.trade_offs
    with pytest.raises(cachecast.InputError, match="separate documents"):
        replay(tmp_path, lines, {"compact": {"at": "160k", "to": "25k"}})
