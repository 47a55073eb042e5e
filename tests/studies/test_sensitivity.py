"""Which guesses matter, against closed forms and exact timelines."""

import json
import math

import pytest
from support import baseline, command, scenario
from support.scenarios import chat, with_helpers

import cachecast

ONE_HOUR = {"one hour": {"prompt.system.cache": "1h"}}
AT_ONCE = {"first_token": 0}
# The 1h lifetime pays once 1 - exp(-rate) is above (2 - 1) / (2 - 0.1).
BREAK_EVEN_PER_HOUR = -math.log(1 - 1 / 1.9)


def by_key(report):
    return {row["key"]: row for row in json.loads(report.to_json())["results"]}


def poisson_cost(per_hour):
    hits = 1 - math.exp(-per_hour / 12)
    return per_hour * 720 * 0.06 * (1.25 * (1 - hits) + 0.1 * hits)


def test_each_guess_is_halved_and_doubled_and_the_largest_effect_comes_first():
    found = by_key(cachecast.sensitivity(scenario(output_tokens=100, variants=ONE_HOUR)))
    assert list(found) == ["traffic.rate", "output_tokens"]
    rate, output = found.values()
    assert (rate["low"] * 3600, rate["high"] * 3600) == pytest.approx((6, 24))
    for end, per_hour in [("low", 6), ("high", 24)]:
        expected = poisson_cost(per_hour) + per_hour * 720 * 100 * 15e-6
        assert rate[f"cost_at_{end}"] == pytest.approx(expected, rel=0.01)
    assert output["effect"] == pytest.approx(8640 * 150 * 15e-6, rel=0.02)
    assert rate["best_at_low"] == rate["best_at_high"] == "one hour"


def test_it_says_where_the_best_choice_turns_in_the_users_own_unit():
    source = scenario(traffic={"kind": "poisson", "rate": "24/day"}, variants=ONE_HOUR)
    report = cachecast.sensitivity(source)
    row = by_key(report)["traffic.rate"]
    assert (row["best_at_low"], row["best_at_high"]) == ("no cache", "one hour")
    assert row["turns_at_low"] * 3600 == pytest.approx(BREAK_EVEN_PER_HOUR, rel=0.02)
    assert "under about 18/day" in " ".join(report.to_text(width=100).split())
    assert "but that can change with `traffic.rate`" in report.story.answer


def test_without_variants_the_choices_are_those_of_optimize():
    source = scenario(traffic={"kind": "steady", "every": "200s"}, duration="1d")
    row = by_key(cachecast.sensitivity(source))["traffic.every"]
    assert row["best_at_low"] == "baseline"
    assert "1h lifetime" in row["best_at_high"]
    assert row["turns_at_high"] == pytest.approx(300, rel=0.03)
    assert row["cost_at_high"] == pytest.approx(216 * 0.075)


def test_optimize_says_what_its_advice_depends_on():
    report = cachecast.optimize(chat(think="200s"))
    (turn,) = json.loads(report.to_json())["depends_on"]
    assert turn["key"] == "traffic.think"
    # A reply takes 6 seconds, which count toward the lifetime too.
    assert turn["turns_at"] == pytest.approx(294, rel=0.03)
    assert "If `traffic.think` (now 3m20s) is over about 4m50s" in report.to_text(500)


def test_what_can_be_counted_or_is_chosen_is_no_guess():
    source = with_helpers() | {
        "populations": {"tenant": {"count": 3}},
        "routing": {"caches": 2, "by": "tenant"},
        "keep_alive": {"every": "4m"},
        "replications": 2,
        "variants": {"same": {}},
    }
    helper = "traffic.subagents.helper"
    assert set(by_key(cachecast.sensitivity(source))) == {
        *("traffic.count", "traffic.turns", "traffic.think", "output_tokens"),
        *("prompt.history.adds", "populations.tenant.count"),
        *(
            f"{helper}.{key}"
            for key in ("count", "tools.steps", "tools.gap", "prompt.history.adds")
        ),
    }


def test_a_distribution_keeps_its_shape():
    source = chat(count=50, think={"lognormal": {"median": "1m", "p90": "10m"}})
    source |= {"replications": 4, "variants": {"same": {}}}
    report = cachecast.sensitivity(source, "traffic.think=30s..3m")
    slower = baseline(source, {"traffic.think": {"lognormal": {"median": "3m", "p90": "30m"}}})
    assert by_key(report)["traffic.think"]["cost_at_high"] == pytest.approx(slower["cost"])


def test_a_bare_key_is_halved_and_doubled_even_if_it_is_no_guess():
    source = scenario(traffic={"kind": "steady", "every": "1m"}, duration="10m")
    found = by_key(cachecast.sensitivity(source, ["prompt.system.tokens", "scale"]))
    assert found["prompt.system.tokens"]["cost_at_low"] == pytest.approx(0.03 * (1.25 + 0.9))
    assert found["scale"]["cost_at_high"] == pytest.approx(0.06 * (1.25 + 1.9))


def test_a_variant_with_its_own_value_of_a_guess_does_not_win_by_that():
    source = scenario(
        traffic={"kind": "steady", "every": "1m"},
        duration="1h",
        output_tokens=1000,
        variants={"longer": {"output_tokens": 1200}},
    )
    report = cachecast.sensitivity(source)
    assert by_key(report)["output_tokens"]["best_at_high"] == "baseline"
    assert "'longer' has its own `output_tokens`, so it is not compared" in report.story.answer


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ("model=gpt-4o,gpt-5", "use `sweep`"),
        ("traffic.rate=1/h,2/h,3/h", "a low and a high number"),
        ("traffic.rat=1/h..2/h", "did you mean 'rate'"),
        ("traffic.kind", "no number there"),
        ("prompt.nothing.tokens", "unknown segment"),
    ],
)
def test_bad_keys_and_ranges_are_refused(here, vary, words):
    (here / "s.yaml").write_text(json.dumps(scenario()))
    done = command("sensitivity", "s.yaml", "--vary", vary)
    assert done.status == 2
    assert words in done.err


def test_a_choice_that_is_best_only_on_the_way_to_an_end_is_named_too():
    source = scenario(traffic={"kind": "steady", "every": "2m"}, duration="2d", variants=ONE_HOUR)
    found = json.loads(cachecast.sensitivity(source, "traffic.every=1m..3h").to_json())
    first, last = found["depends_on"]
    assert (first["best"], last["best"]) == ("one hour", "no cache")
    assert first["turns_at"] == pytest.approx(300, rel=0.03)


def test_a_cost_that_peaks_between_the_ends_is_shown():
    # A request costs $0.075 if it misses and $0.006 if it hits, which it does from a scale of 2.
    source = scenario(traffic={"kind": "steady", "every": "10m"}, duration="1000m")
    report = cachecast.sensitivity(source, "scale=1..10")
    row = by_key(report)["scale"]
    assert (row["cost_at_low"], row["cost_at_high"]) == pytest.approx((7.5, 0.075 + 999 * 0.006))
    assert (row["peak"], row["cost_at_peak"]) == pytest.approx((1.8, 180 * 0.075))
    assert row["effect"] == pytest.approx(row["cost_at_peak"] - row["cost_at_high"])
    assert "$13.50 at 1.8" in report.story.answer


def test_a_cost_that_only_rises_has_no_peak():
    row = by_key(cachecast.sensitivity(scenario(), "output_tokens=10..1000"))["output_tokens"]
    assert row["peak"] is row["cost_at_peak"] is None


def test_the_period_of_the_costs_is_no_guess():
    with pytest.raises(cachecast.InputError, match="duration: this sets what is simulated"):
        cachecast.sensitivity(scenario(), "duration=1d..7d")


def test_a_key_that_clashes_with_the_file_is_blamed(here):
    source = here / "steady.yaml"
    source.write_text(json.dumps(scenario(traffic={"kind": "steady", "every": "10m"})))
    with pytest.raises(cachecast.InputError, match=r"traffic\.rate does not fit the scenario"):
        cachecast.sensitivity(source, "traffic.rate=1/h..10/h")


# Nothing repeats. Haiku costs $1 and $5 a million, and the user's own Sonnet $0.5 and $15.
UNCACHED = scenario(
    traffic={"kind": "steady", "every": "1h"},
    duration="10h",
    prompt=[{"name": "question", "tokens": 10_000, "per": "request"}],
    output_tokens=400,
    prices={"input": 0.5, "output": 15},
)
BOTH = "claude-haiku-4-5,claude-sonnet-4-6"


def test_it_says_where_another_model_becomes_the_cheapest():
    report = cachecast.sensitivity(UNCACHED, models=BOTH)
    found = by_key(report)
    output, question = found["output_tokens"], found["prompt.question.tokens"]
    assert "claude-sonnet-4-6 is the cheapest, but that can change" in report.story.answer
    assert (output["best_at_low"], output["best_at_high"]) == tuple(BOTH.split(",")[::-1])
    assert output["turns_at_high"] == pytest.approx(0.5 * 10_000 / (15 - 5), rel=0.01)
    assert output["saving_at_high"] == pytest.approx(1 - 14_000 / 17_000)
    assert question["turns_at_low"] == pytest.approx(400 * (15 - 5) / 0.5, rel=0.01)
    assert found["traffic.every"]["turns_at_low"] is None


def test_a_guess_about_your_own_model_leaves_the_others_alone():
    report = cachecast.sensitivity(UNCACHED, "prices.input=0.1..2", models=BOTH)
    assert by_key(report)["prices.input"]["turns_at_high"] == pytest.approx(0.6, rel=0.01)


def test_a_guess_that_takes_a_prefix_past_its_limit_is_not_tried():
    prompt = [{"name": "docs", "tokens": 12_000, "per": "tenant", "cache": True}]
    source = scenario(model="nova-lite", prompt=prompt, populations={"tenant": {"count": 2}})
    report = cachecast.sensitivity(source | {"duration": "1d", "replications": 2})
    assert by_key(report)["prompt.docs.tokens"]["cost_at_high"] is None
    assert "prompt.docs.tokens is past a limit at 24,000, and was not tried." in report.notes


def test_token_scale_cannot_be_varied_across_models():
    with pytest.raises(cachecast.InputError, match="vary `written_scale`"):
        cachecast.sensitivity(UNCACHED, "token_scale=0.5..2", models=BOTH)


def test_ends_that_stop_early_are_precise_and_their_intervals_cover():
    """Output adds just its own tokens, so its ends need few runs beside the baseline's."""
    source = scenario(output_tokens={"exponential": 100}, latency=AT_ONCE, variants=ONE_HOUR)
    covered = []
    for seed in range(12):
        report = cachecast.sensitivity(source, "output_tokens", seed=seed, jobs=1)
        row = by_key(report)["output_tokens"]
        for end, output in [("low", 50), ("high", 200)]:
            expected = poisson_cost(12) + 8640 * output * 15e-6
            assert row[f"margin_at_{end}"] <= 0.005 * expected * 1.01
            covered.append(abs(row[f"cost_at_{end}"] - expected) <= row[f"margin_at_{end}"])
    assert sum(covered) >= 21
