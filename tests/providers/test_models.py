"""The names, list prices and sources of models, and models of one's own."""

import pytest
from support import baseline, block, replayed, request, rows, suite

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
        ("claude-mythos-5-1", [10, 0.25, 12.5, 20, 50]),
        ("claude-3-haiku-20240307", [0.25, 0.03, 0.3, 0.5, 1.25]),
        ("gpt-4o-2024-05-13", [5, None, None, None, 15]),
        ("ft:gpt-4o-mini-2024-07-18:acme:support:a1", [0.3, 0.15, None, None, 1.2]),
        ("gemini-3.1-flash-lite", [0.25, 0.025, None, None, 1.5]),
        ("deepseek-v4.1-flash", [0.15, 0.003, None, None, 0.6]),
        ("grok-4.20-0309-reasoning", [1.25, 0.2, None, None, 2.5]),
        ("qwen3.8-flash", [0.15, 0.016, None, None, 0.47]),
        ("us.amazon.nova-pro-v1:0", [0.8, 0.2, 0.8, None, 3.2]),
        ("kimi-k3", [3, 0.3, None, 6, 15]),
        ("GLM-4.7", [0.6, 0.11, None, None, 2.2]),
        ("MiniMax-M2.5", [0.3, 0.03, None, None, 1.2]),
    ],
)
def test_list_prices(name, prices):
    assert [listed(name)[column] for column in PRICES] == prices


def test_every_model_has_a_price_a_source_and_a_date():
    for row in cachecast.models().results.iter_rows(named=True):
        if row["kind"]:
            assert 0 < row["read_price"] < row["input_price"], row["model"]
        assert row["input_price"] and row["output_price"] and row["prices_from"]
        assert row["sources"] and row["rules_as_of"]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Claude Sonnet 4.6", "claude-sonnet-4-6"),
        ("anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
        ("claude-sonnet-4-20250514", "claude-sonnet-4"),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku"),
        ("anthropic/claude-4.6-opus-20260205", "claude-opus-4-6"),
        ("google/gemini-3-flash-preview-20251217", "gemini-3-flash-preview"),
        ("openai/gpt-5.2-20251211", "gpt-5.2"),
        ("gpt-4o-20240513", "gpt-4o-2024-05-13"),
        ("claude-4.5-sonnet-thinking", "claude-sonnet-4-5"),
        ("claude-4.5-opus-high-thinking", "claude-opus-4-5"),
        ("gpt-5.1-codex-high", "gpt-5.1"),
        ("gpt-5.1-codex-mini-low", "gpt-5.1-codex-mini"),
        ("kimi-k2-thinking", "kimi-k2-thinking"),
        ("gemini-2.5-pro-preview-05-06", "gemini-2.5-pro"),
        ("google-gla:gemini-3.8-flash", "gemini-3.8-flash"),
        ("google_genai:models/gemini-3.8-flash", "gemini-3.8-flash"),
        ("openai:ft:gpt-4.1-2025-04-14:acme::a1", "ft:gpt-4.1"),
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


@pytest.mark.parametrize(
    "name",
    [
        "claude-sonnet-4-66",
        "gpt-4-32k",
        "gpt-5.3-codex-spark",
        "gemini-flash",
        "claude-4.6-opus-high-thinking-fast",
        "gpt-5.2-codex-max",
        "openrouter/moonshotai/kimi-k2.6:free",
        "openai/gpt-4o:extended",
        "ft:gpt-5:acme::a1",
    ],
)
def test_a_near_name_is_never_priced_as_another(name):
    with pytest.raises(cachecast.InputError, match=r"(?s)unknown model.*rules.*prices"):
        cachecast.models(name)


def test_a_near_name_is_suggested():
    with pytest.raises(cachecast.InputError, match="Did you mean claude-sonnet-4-6"):
        cachecast.models("claude-sonnet-4-66")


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


def test_each_model_has_its_own_cache():
    names = ["claude-sonnet-5", "claude-opus-5", "Claude-Sonnet-5"]
    trace = [request(n, block("s", 3000, True), model=name) for n, name in enumerate(names)]
    assert [row["read_tokens"] for row in replayed(trace, None)] == ["0", "0", "3000"]


def test_vertex_keeps_the_prices_of_a_model_that_the_gemini_api_reroutes():
    assert listed("vertex_ai/gemini-2.5-pro")["input_price"] == 1.25
    assert listed("gemini-2.5-pro")["input_price"] == listed("gemini-3.8-flash")["input_price"]


@pytest.mark.parametrize(
    "model", ["gemini-2.5-pro", "deepseek-flash", "mistral-large-4", "grok-4.7"]
)
def test_what_a_vendor_does_not_promise_is_shown_as_assumed(model):
    report = cachecast.run(suite() | {"model": model})
    assert any(note.startswith("Assumed: entries die") for note in report.notes)
    assert any("miss by chance" in note for note in report.notes)
    assert rows(report)["baseline"]["saving_best"] > 0.5


@pytest.mark.parametrize(
    ("name", "day", "price"),
    [
        ("gemini-flash-latest", "2025-12-01", 0.3),
        ("gemini-flash-latest", "2026-03-01", 0.5),
        ("gemini-flash-latest", "2026-06-01", 1.5),
        ("gemini-flash-latest", "2026-12-01", 0.75),
        ("mistral-large-latest", "2025-06-01", 2),
        ("mistral-large-latest", "2026-06-01", 0.5),
        ("mistral-large-latest", "2027-01-01", 0.7),
        ("mistral-medium-latest", "2026-06-01", 0.4),
    ],
)
def test_a_moving_name_has_the_price_of_what_it_stood_for(name, day, price):
    assert listed(name, as_of=day)["input_price"] == price


@pytest.mark.parametrize("name", ["o3", "o3-2025-04-16"])
@pytest.mark.parametrize(("day", "price"), [("2025-06-09", 2.5), ("2025-06-10", 0.5)])
def test_the_read_price_of_o3_fell_with_its_other_prices(name, day, price):
    assert listed(name, as_of=day)["read_price"] == price


@pytest.mark.parametrize(
    ("model", "price"), [("gpt-4-turbo", 10), ("gemini-2.0-flash", 0.1), ("cerebras/glm-4.7", 2.25)]
)
def test_a_model_without_a_cache_saves_nothing(model, price):
    report = cachecast.run(suite() | {"model": model})
    assert rows(report)["baseline"]["cost"] == pytest.approx(200 * 3400 * price * 1e-6)
    assert any("nothing is cached" in note for note in report.notes)
    assert listed(model)["min_tokens"] is None


def test_minimax_bills_writes_only_at_breakpoints():
    trace = [request(60 * n, block("s", 10_000, True)) for n in range(2)]
    costs = [float(row["cost"]) for row in replayed(trace, "minimax-m2.7")]
    assert costs == pytest.approx([0.00375, 0.0006])


@pytest.mark.parametrize(
    ("name", "price"),
    [
        ("claude-sonnet-4-6", 0.01),
        ("claude-mythos-5", 0.01),
        ("gpt-5.5", 0.01),
        ("gemini-3.8-flash", 0.014),
        ("gemini-2.5-flash", None),  # it is billed by the prompt, however many searches that makes
        ("azure/gpt-5.5", None),
        ("deepseek-flash", None),
    ],
)
def test_the_price_of_a_search(name, price):
    assert listed(name)["search_price"] == price


def test_nova_caches_no_prefix_past_its_limit(tmp_path):
    def prompt(tokens):
        return [
            {"name": "system", "tokens": tokens, "cache": True},
            {"name": "q", "tokens": 30_000, "per": "request"},
        ]

    scenario = {"model": "nova-pro", "duration": "1h", "traffic": {"kind": "steady", "rate": "1/m"}}
    assert cachecast.run(scenario | {"prompt": prompt(15_000)}).findings.baseline["read_tokens"]
    with pytest.raises(cachecast.InputError, match="at most 20,000"):
        cachecast.run(scenario | {"prompt": prompt(150_000)})
    with pytest.raises(cachecast.InputError, match="at most 20,000"):
        cachecast.estimate("nova-pro", 150_000, rate="1/m")
    log = tmp_path / "u.csv"
    log.write_text("time,input_tokens,cache_read_input_tokens,model\n5,3,150000,claude-sonnet-5\n")
    assert cachecast.replay(log, model="nova-pro").findings.baseline["read_tokens"] == 0


def test_kimis_long_lifetime_is_not_taken_to_be_free(tmp_path):
    log = tmp_path / "u.csv"
    log.write_text("time,prompt_tokens,model\n5,9000,kimi-k3\n")
    with pytest.raises(cachecast.InputError, match="charges for a longer lifetime"):
        cachecast.replay(log, ttl="1h")
