"""`cost_best` and `cost_worst`, and the advice that rests on them."""

import pytest
from support import baseline, rows, scenario, suite

import cachecast

GEMINI = "gemini-3.1-pro-preview"
QUIET = scenario(model=GEMINI, duration="7d", traffic={"kind": "poisson", "rate": "6/h"})


def words(report):
    return " ".join(report.to_text().split())


def busy(model, **keys):
    """No prefix expires, so each miss is by chance. A request is 20,000 tokens."""
    traffic = {"kind": "steady", "every": "10s"}
    return scenario(model=model, duration="1d", traffic=traffic, **keys)


def test_the_ends_are_the_costs_at_the_listed_rates():
    def cost(miss_rate):
        return 8640 * 20_000 * (miss_rate * 2 + (1 - miss_rate) * 0.2) / 1e6

    expected = pytest.approx([cost(0.05), cost(0.5), cost(0.6)], rel=0.01)
    estimate = cachecast.estimate(GEMINI, "20k", rate="6/m", duration="1d")
    for row in (baseline(busy(GEMINI)), rows(estimate)["automatic"]):
        assert [row["cost_best"], row["cost"], row["cost_worst"]] == expected


def test_a_conversation_has_a_rate_of_its_own_beside_lone_requests():
    chat = {
        "traffic": {"kind": "conversations", "rate": "20/h", "turns": 30, "think": "5s"},
        "prompt": [{"name": "head", "tokens": "20k"}, {"name": "history", "adds": 10}],
    }
    report = cachecast.run(busy(GEMINI, workloads={"lone": {}, "chat": chat}), by="workload")
    hits = dict(zip(report.results["workload"], report.results["request_hit_rate"], strict=True))
    assert hits["lone"] == pytest.approx(0.5, abs=0.01)
    assert 0.9 < hits["chat"] < 0.93
    assert report.results["cost_worst"].sum() == pytest.approx(
        report.findings.baseline["cost_worst"]
    )


@pytest.mark.parametrize(
    ("keys", "hit_rate"),
    [
        ({"rules": {"miss_rate": "20%"}}, 0.8),
        ({"rules": {"lifetime": "5m"}}, 1),
        ({"rules": {"miss_rate": "20%"}, "batch": True}, 0.8),
        ({"auto_cache": False, "rules": {"refresh": True}}, 1),
    ],
)
def test_a_stated_rule_is_taken_at_its_word(keys, hit_rate):
    row = baseline(busy("gemini-3.8-flash", **keys))
    assert row["hit_rate"] == pytest.approx(hit_rate, abs=0.005)
    assert row["cost_best"] == row["cost"] == row["cost_worst"]


def test_a_cold_batch_may_read_nothing():
    report = cachecast.run(suite() | {"batch": True})
    assert rows(report)["baseline"]["cost_worst"] == pytest.approx(200 * 4150 * 1.5e-6, rel=0.005)
    assert "Depending on a batch's hits, caching could save 77% or lose 22%" in words(report)


def test_openais_batches_do_not_cache_the_older_models():
    assert baseline(suite() | {"model": "gpt-4o", "batch": True})["read_tokens"] == 0


def test_the_time_of_day_is_stated_and_in_the_range():
    source = suite() | {"model": "deepseek-v4-pro", "rules": {"miss_rate": 0}}
    report = cachecast.run(source)
    row = rows(report)["baseline"]
    assert row["cost_worst"] == pytest.approx(2 * row["cost"])
    assert "2 times as much from 01:00 to 04:00 and 06:00 to 10:00 UTC" in " ".join(report.notes)
    at_peak = baseline(source, {"start": "2027-01-05T07:00:00Z"})
    assert at_peak["cost_best"] == at_peak["cost_worst"] == pytest.approx(row["cost_worst"])


def test_the_headline_says_when_the_choice_could_turn():
    variants = {"rented": {"auto_cache": False, "rules.refresh": True}}
    source = QUIET | {"variants": variants}
    assert "or lose" in words(cachecast.run(source, {"traffic.rate": "2.9/h"}))
    assert "or lose" not in words(cachecast.run(source, {"traffic.rate": "10/h"}))
    assert "the baseline is cheaper at 1 of the 2" in words(
        cachecast.sweep(source, {"traffic.rate": ["2.9/h", "10/h"]})
    )


def test_optimize_rents_a_cache_and_does_not_ping_geminis():
    report = cachecast.optimize(QUIET)
    best = rows(report)["optimized"]
    assert "explicit" in best["changes"][0] and best["pings"] == 0
    assert (
        baseline(report.scenario, {"rules.miss_rate": "50%"})["cost"]
        < 0.7 * baseline(QUIET)["cost"]
    )


def test_optimize_takes_no_step_that_loses_much_at_an_end():
    """In a batch a breakpoint is likely to save 43%, and loses 22% if nothing is read."""
    shared, case = (
        {"name": "shared", "tokens": 3000},
        {"name": "case", "tokens": 400, "per": "case"},
    )
    source = suite(shared, case) | {"batch": True}
    assert list(rows(cachecast.optimize(source))) == ["baseline"]
    assert "optimized" in rows(cachecast.optimize(source, {"rules.miss_rate": "36%"}))


@pytest.mark.parametrize("rate", ["2.85/h", "2.9/h", "2.94/h", "3/h"])
def test_optimize_never_advises_what_its_table_shows_to_be_dearer(rate):
    """Caching about breaks even here, and no other lifetime or ping is on offer."""
    rules = {"kind": "blocks", "lifetime": "5m", "refresh": False}
    prices = {"input": 3, "output": 15, "read_multiplier": 0.1, "write_multiplier": 1.22}
    source = scenario(model="own", rules=rules, prices=prices)
    advised = cachecast.optimize(source, {"traffic.rate": rate}).findings.rows[0]
    assert advised["cost"] <= advised["cost_without_cache"]


def test_optimize_names_the_gamble_that_it_left_out():
    shared = {"name": "shared", "tokens": 3000}
    source = suite(shared, {"name": "case", "tokens": 400, "per": "case"})
    report = cachecast.optimize(source)
    assert report.findings.left_out is None
    report = cachecast.optimize(source, {"batch": True})
    gamble, today = report.findings.left_out, rows(report)["baseline"]
    assert gamble["cost"] < today["cost"] < gamble["cost_worst"]
    assert "too much of a gamble to advise" in words(report)


def test_traffic_with_a_profile_may_all_fall_in_peak_hours():
    traffic = {"kind": "poisson", "rate": "60/h", "profile": "business_hours"}
    source = scenario(model="deepseek-v4-pro", traffic=traffic, rules={"miss_rate": 0})
    row = baseline(source)
    assert row["cost_worst"] == pytest.approx(2 * row["cost_best"])


def test_a_conversations_first_call_misses_as_a_lone_request_does():
    traffic = {"kind": "conversations", "rate": "600/h", "turns": 1, "think": "5s"}
    prompt = [{"name": "head", "tokens": "20k"}, {"name": "history", "adds": 10}]
    row = baseline(scenario(model=GEMINI, duration="1d", traffic=traffic, prompt=prompt))
    assert row["request_hit_rate"] == pytest.approx(0.5, abs=0.01)


def test_other_traffic_pays_no_rent_for_an_explicit_cache():
    rented = {"auto_cache": False}
    warm = baseline(QUIET, rented | {"prompt.system.warm": True})
    assert warm["cost"] == baseline(QUIET, rented)["cost"] and warm["storage_cost"] > 0


def test_a_rent_that_reads_extend_breaks_even_where_they_pay_for_it():
    """A miss pays $2 a million to create the object, and every request $0.20 to read it."""
    row = baseline(busy(GEMINI), {"auto_cache": False, "rules.refresh": True})
    rent = row["storage_cost"] / (8640 * 20_000 / 1e6)
    assert row["break_even_hit_rate"] == pytest.approx((0.2 + rent) / 2, rel=0.001)


NEAR_THE_MINIMUM = busy("claude-sonnet-4-6", written_for="claude-sonnet-4-6", replications=2) | {
    "prompt": [{"name": "system", "tokens": 4500, "cache": True}]
}


@pytest.mark.parametrize("model", ["gemini-3.8-flash", "gpt-5.5"])
def test_the_range_holds_where_fewer_tokens_cost_more(model):
    report = cachecast.run(NEAR_THE_MINIMUM, {"model": model})
    row = rows(report)["baseline"]
    assert any("the cost jump" in note for note in report.notes)
    for token_scale in (0.84, 0.9, 0.93):
        stated = {"model": model, "token_scale": token_scale}
        counted = baseline(NEAR_THE_MINIMUM, stated)
        assert 0.97 * row["cost_best"] < counted["cost_best"]
        assert counted["cost_worst"] < 1.03 * row["cost_worst"]


def test_an_explicit_cache_is_compared_with_the_implicit_one_at_the_same_token_count():
    assert "or lose" not in words(
        cachecast.optimize(NEAR_THE_MINIMUM, {"model": "gemini-3.8-flash"})
    )


def test_optimize_rents_a_cache_for_one_model_of_a_mix():
    mix = {"mix": {GEMINI: 0.5, "claude-sonnet-4-6": 0.5}, "per": "request"}
    best = rows(cachecast.optimize(QUIET, {"model": mix, "traffic.rate": "60/h"}))["optimized"]
    assert best["storage_cost"] > 0 and best["hit_rate"] > 0.99


def test_a_sub_agent_takes_a_miss_rate_of_its_own():
    helper = {"model": GEMINI, "rules": {"miss_rate": 0}, "prompt": [{"name": "s", "tokens": "9k"}]}
    traffic = {"kind": "conversations", "rate": "600/h", "turns": 1, "subagents": {"a": helper}}
    row = baseline(scenario(duration="1h", traffic=traffic))
    assert row["hit_rate"] > 0.99 and row["cost_best"] == row["cost_worst"]


def test_a_short_estimate_may_fall_in_or_out_of_peak_hours():
    def row(duration):
        options = {"requests": 1000, "duration": duration, "hit_rate": "90%"}
        return cachecast.estimate("deepseek-v4-pro", "20k", **options).findings.rows[0]

    assert row("1h")["cost_worst"] == pytest.approx(2 * row("1h")["cost_best"])
    assert row("7d")["cost_worst"] == pytest.approx(row("7d")["cost_best"])


def test_workloads_whose_counts_have_other_ranges_are_no_jump():
    plain = {"written_for": "gpt-4o", "prompt": [{"name": "new", "tokens": 9000, "per": "request"}]}
    source = scenario(traffic={"kind": "steady", "every": "1m"}, duration="1h")
    report = cachecast.run(source | {"workloads": {"cached": {}, "plain": plain}})
    assert not any("could make the cost jump" in note for note in report.notes)
