"""A log under another model, lifetime or tier."""

import pytest
from support import misses, rows, write_lines
from support.logs import MAIN, billed, session
from support.sessions import SONNET, loop, replay, tiered

import cachecast


@pytest.mark.parametrize("bodies", [False, True])
def test_a_cache_of_whole_prompts_looks_past_the_uncached_tail(tmp_path, bodies):
    fixed = {"token_scale": 1, "rules.miss_rate": 0}
    report = replay(tmp_path, loop([10, 400, 10], bodies), fixed, model="deepseek-chat")
    assert rows(report)["baseline"]["read_tokens"] == 4000 + 4700 + 5400


@pytest.mark.parametrize(("model", "share"), [(SONNET, 1 / 2), ("claude-haiku-4-5", 1 / 6)])
def test_a_chosen_model_keeps_the_tier(tmp_path, model, share):
    report = replay(tmp_path, tiered(*["batch"] * 3), model=model)
    assert rows(report)["baseline"]["cost"] == pytest.approx(0.02634 * share)
    assert "is not kept" not in report.to_json()


def test_a_tier_that_the_chosen_model_lacks_is_noted(tmp_path):
    report = replay(tmp_path, tiered(*["batch"] * 3), model="deepseek-chat")
    assert "deepseek-chat has no listed batch price" in report.to_json()


def test_a_first_request_is_cold_and_not_evicted(tmp_path):
    lines = [
        {"time": time, "model": "gemini-2.5-flash"}
        | {"usageMetadata": {"promptTokenCount": 9000, "cachedContentTokenCount": read}}
        for time, read in [(0, 0), (60, 8000), (120, 8000)]
    ]
    row = rows(replay(tmp_path, lines))["baseline"]
    assert (row["read_tokens"], misses(row)) == (16_000, {("cold", "head"): 1})


def test_another_lifetime_changes_only_what_it_would_change(tmp_path):
    report = cachecast.replay(write_lines(tmp_path / "s.jsonl", session("m", MAIN)))
    found = rows(report)
    assert billed(report) == (5, 43_000, 26_500, 0, 15)
    assert found["baseline"]["output_tokens"] == 250
    assert {cause for cause, _ in misses(found["baseline"])} == {"expired", "changed"}
    # The 13,000 tokens that had expired are read, but for the share that was probably edited.
    assert 43_000 + 0.85 * 13_000 < found["1h"]["read_tokens"] < 43_000 + 13_000
    assert found["1h"]["read_tokens"] + found["1h"]["long_write_tokens"] == 69_500
    assert found["1h head, 5m tail"]["read_tokens"] == 51_000
    assert found["no cache"]["cost"] == found["baseline"]["cost_without_cache"]
    assert rows(cachecast.replay(tmp_path, ttl="1h"))["baseline"]["cost"] == found["1h"]["cost"]
    assert rows(cachecast.optimize(tmp_path))["optimized"]["cost"] == min(
        r["cost"] for r in found.values()
    )


def test_a_length_that_recurs_and_is_never_read_is_not_shared(tmp_path):
    usage = {"model": "claude-sonnet-5", "input_tokens": 0, "cache_creation_input_tokens": 5000}
    log = write_lines(tmp_path / "u.jsonl", [usage | {"time": time} for time in (0, 10, 900, 1800)])
    assert rows(cachecast.replay(log))["1h"]["read_tokens"] == 0


def test_a_batch_has_its_discount_before_the_price_list_says_so(tmp_path):
    usage = {"input_tokens": 100_000, "service_tier": "batch"}
    report = replay(tmp_path, [{"time": "2026-09-01T00:00:00Z", "model": SONNET, "usage": usage}])
    assert rows(report)["baseline"]["billed_cost"] == pytest.approx(0.15)
    assert "the same share of the standard ones" in " ".join(report.notes)


def test_deepseek_has_the_reads_that_its_log_shows(tmp_path):
    """By its rules alone, the third request would be the first to hit."""
    lines = [
        {"time": 60 * n, "model": "deepseek-flash", "session_id": f"s{n}"}
        | {"prompt_tokens": 100_500, "prompt_cache_hit_tokens": 100_000 * (n > 0)}
        for n in range(3)
    ]
    assert rows(replay(tmp_path, lines))["baseline"]["read_tokens"] == 200_000


def test_a_mooncake_conversation_goes_on_though_its_last_block_filled_up(tmp_path):
    lines = [
        {"timestamp": 0, "input_length": 5200, "hash_ids": [*range(10), 90]},
        {"timestamp": 30_000, "input_length": 6200, "hash_ids": [*range(12), 91]},
    ]
    sticky = {"routing": {"caches": 2, "by": "conversation"}}
    assert rows(replay(tmp_path, lines, sticky, model=SONNET))["baseline"]["read_tokens"] == 5120


def test_no_cache_is_named_when_every_policy_loses(tmp_path):
    text = replay(tmp_path, loop([90_000, 90_000], bodies=False)).to_text()
    assert "Turning the cache off would have saved $0.011" in " ".join(text.split())


def test_a_long_prompt_has_the_same_tier_before_the_price_list_says_so(tmp_path):
    line = {"model": "gpt-5.4", "prompt_tokens": 300_000, "service_tier": "priority"}
    early, late = (
        rows(replay(tmp_path, [line | {"time": day}]))["baseline"]["cost"]
        for day in ("2026-09-10", "2026-12-10")
    )
    assert early == late
