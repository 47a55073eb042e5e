import pytest
from helpers import baseline, block, misses, replayed, request, rows, scenario, suite

import cachecast

PRICES = [f"{name}_price" for name in ("input", "read", "write", "long_write", "output")]


def listed(name, **options):
    return cachecast.models(name, **options).results.row(0, named=True)


@pytest.mark.parametrize(
    ("name", "prices"),
    [
        ("claude-sonnet-4-6", [3, 0.3, 3.75, 6, 15]),
        ("claude-fable-5-2", [8, 0.2, 10, 16, 40]),
        ("gpt-6.1-terra", [1, 0.05, 1.25, 2.5, 5]),
        ("gpt-4o", [2.5, 1.25, None, None, 10]),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", [3.3, 0.33, 4.125, 6.6, 16.5]),
        ("global.anthropic.claude-sonnet-4-6", [3, 0.3, 3.75, 6, 15]),
    ],
)
def test_list_prices(name, prices):
    assert [listed(name)[column] for column in PRICES] == prices


def test_every_model_has_a_price_a_source_and_a_date():
    for row in cachecast.models().results.iter_rows(named=True):
        assert 0 < row["read_price"] < row["input_price"], row["model"]
        assert row["sources"] and row["rules_as_of"]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Claude Sonnet 4.6", "claude-sonnet-4-6"),
        ("anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
        ("claude-sonnet-4-20250514", "claude-sonnet-4"),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku"),
        ("openrouter/openai/gpt-4o", "gpt-4o on openrouter"),
        ("azure/gpt-4o-2024-08-06", "gpt-4o on azure"),
        ("claude-sonnet-4-5@20250929", "claude-sonnet-4-5 on vertex"),
        ("vertex_ai/claude-opus-4-6", "claude-opus-4-6 on vertex"),
        (
            "bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1%3A0",
            "claude-haiku-4-5 on bedrock (regional)",
        ),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1",
            "claude-opus-4-6 on bedrock",
        ),
    ],
)
def test_spellings(typed, name):
    assert listed(typed)["model"] == name


@pytest.mark.parametrize("name", ["claude-sonnet-4-66", "gpt-4o-2024-05-13", "gpt-5-pro", "gpt-4"])
def test_a_near_name_is_never_priced_as_another(name):
    with pytest.raises(cachecast.InputError, match=r"(?s)Did you mean.*rules.*prices"):
        cachecast.models(name)


def test_a_model_of_ones_own():
    rules = {"min_tokens": 100, "lifetime": "10m"}
    prices = {"input": 2, "output": 4, "read_multiplier": 0.5, "write_multiplier": 1.5}
    source = suite() | {"model": "ours", "rules": rules, "prices": prices}
    assert baseline(source)["cost"] == pytest.approx((4500 + 199 * 1500 + 80_000) * 2e-6)
    with pytest.raises(cachecast.InputError, match=r"needs prices\.read_multiplier"):
        cachecast.run(source, {"prices.read_multiplier": None})


def test_another_model_drops_the_old_ones_overrides():
    variants = {"other": {"prices.output": 1, "model": "claude-sonnet-5"}}
    source = suite() | {"prices": {"input": 30}, "output_tokens": 10, "variants": variants}
    found = rows(cachecast.run(source))
    assert found["baseline"]["input_cost"] == pytest.approx(4.3035)
    assert (found["other"]["input_cost"], found["other"]["output_cost"]) == (0.2869, 0.002)


def test_a_log_is_priced_at_its_own_dates():
    trace = [request(f"2025-06-{day}T12:00:00Z", block(day, 1000)) for day in ("09", "10")]
    assert [float(row["cost"]) for row in replayed(trace, "o3")] == [0.01, 0.002]
    at_one_date = replayed(trace, "o3", {"prices.as_of": "2025-06-01"})
    assert [float(row["cost"]) for row in at_one_date] == [0.01, 0.01]


def test_each_model_has_its_own_cache():
    names = ["claude-sonnet-5", "claude-opus-5", "Claude-Sonnet-5"]
    trace = [request(n, block("s", 3000, True), model=name) for n, name in enumerate(names)]
    assert [row["read_tokens"] for row in replayed(trace, None)] == ["0", "0", "3000"]


def test_notes_say_what_is_ignored_or_not_comparable():
    notes = " ".join(cachecast.run(suite() | {"variants": {"b": {"model": "gpt-4o"}}}).notes)
    assert "ignores cache" in notes and "token_scale" in notes and "Assumed for gpt-4o" in notes


def test_vertex_keeps_the_prices_of_a_model_that_the_gemini_api_reroutes():
    assert listed("vertex_ai/gemini-2.5-pro")["input_price"] == 1.25
    assert listed("gemini-2.5-pro")["input_price"] == listed("gemini-3.8-flash")["input_price"]


def test_a_rented_cache_does_not_share_the_implicit_ones_chance_misses():
    source = scenario(model="gemini-2.5-pro", traffic={"kind": "steady", "rate": "1/min"})
    changes = {"auto_cache": False, "duration": "30m", "rules.miss_rate": 0.4}
    assert "evicted" not in {cause for cause, _ in misses(baseline(source, changes))}


@pytest.mark.parametrize(
    ("model", "cache", "gap"),
    [
        ("claude-sonnet-4-6", True, 240),
        ("claude-sonnet-4-6", "1h", 900),
        ("gpt-5.6-sol", True, 1200),
    ],
)
def test_entries_can_vanish_within_a_promised_lifetime(model, cache, gap):
    source = scenario(model=model, traffic={"kind": "steady", "rate": f"{3600 // gap}/h"})
    row = baseline(
        source, {"rules.survival": [["0s", 1], [f"{4 * gap}s", 0]], "prompt.system.cache": cache}
    )
    assert row["hit_rate"] == pytest.approx(0.75, abs=0.01)
    assert {cause for cause, _ in misses(row)} == {"cold", "evicted"}


def test_a_prefix_sent_for_the_first_time_is_cold_whatever_follows_it():
    prompt = [{"name": "system", "tokens": 8000}, {"name": "history", "adds": 1500}]
    traffic = {"kind": "conversations", "count": 1, "turns": 5, "think": "10s"}
    row = baseline(scenario(model="gpt-5.6-sol", traffic=traffic, prompt=prompt))
    assert {cause for cause, _ in misses(row)} == {"cold"}
