"""A log under another model, lifetime or policy, and the scenario that is fitted to it."""

import pytest
from helpers import block, misses, request, rows, write_lines

import cachecast
from cachecast.scenario.yaml_text import parse_yaml

SONNET = "claude-sonnet-4-6"


def used(time, read, written, **keys):
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": 100,
    }
    return {"timestamp": 1_796_115_600 + time, "model": SONNET, "usage": usage} | keys


def loop(gaps, bodies, name="a", time=0):
    """A conversation of 4,000 tokens, which grows by 700 with each request."""
    lines, texts = [], []
    for index, gap in enumerate([0, *gaps]):
        time, size = time + gap, 4000 + 700 * index
        read = size - 700 if index and gap < 300 else 0
        texts.append({"type": "text", "text": f"{name}{index} " * 200})
        content = [*texts[:-1], texts[-1] | {"cache_control": {"type": "ephemeral"}}]
        body = {"model": SONNET, "messages": [{"role": "user", "content": content}]}
        keys = {"request": body} if bodies else {"session_id": name}
        lines.append(used(time, read, size - read, **keys))
    return lines


def replay(folder, lines, changes=None, **options):
    log = write_lines(folder / "log.jsonl", lines)
    return cachecast.replay(log, changes, jobs=1, **options)


@pytest.mark.parametrize("bodies", [False, True])
def test_a_cache_of_whole_prompts_looks_past_the_uncached_tail(tmp_path, bodies):
    report = replay(tmp_path, loop([10, 400, 10], bodies), model="deepseek-chat")
    assert rows(report)["baseline"]["read_tokens"] == 4000 + 4700 + 5400


def tiered(*tiers):
    """At standard prices: 5,000 x 3.75 + 10,000 x 0.3 + 30 x 3 + 300 x 15 = $0.02634."""
    lines = [used(0, 0, 5000), used(60, 5000, 0), used(120, 5000, 0)]
    return [line | {"service_tier": tier} for line, tier in zip(lines, tiers, strict=True)]


def fitted(folder, lines):
    cachecast.fit(write_lines(folder / "log.jsonl", lines), write=folder / "fit.yaml", jobs=1)
    return parse_yaml((folder / "fit.yaml").read_text())[0]


@pytest.mark.parametrize(("model", "share"), [(SONNET, 1 / 2), ("claude-haiku-4-5", 1 / 6)])
def test_a_chosen_model_keeps_the_tier(tmp_path, model, share):
    report = replay(tmp_path, tiered(*["batch"] * 3), model=model)
    assert rows(report)["baseline"]["cost"] == pytest.approx(0.02634 * share)
    assert "is not kept" not in report.to_json()


def test_a_tier_that_the_chosen_model_lacks_is_noted(tmp_path):
    report = replay(tmp_path, tiered(*["batch"] * 3), model="deepseek-chat")
    assert "deepseek-chat has no listed batch price" in report.to_json()


def test_fit_keeps_the_batch_tier_and_the_sizes(tmp_path):
    scenario = fitted(tmp_path, tiered(*["batch"] * 3))
    assert scenario["batch"] is True
    assert [part["tokens"] for part in scenario["prompt"] if part["name"] == "prefix"] == [5000]


def test_fit_writes_the_mean_prices_of_mixed_tiers(tmp_path):
    scenario = fitted(tmp_path, tiered("batch", "batch", "standard"))
    assert scenario["prices"] == {"input": (1.5 + 1.5 + 3) / 3, "output": (7.5 + 7.5 + 15) / 3}


def test_pings_are_tried_under_the_lifetime_that_was_asked_for(tmp_path):
    usage = [{"prompt_tokens": 5120, "cached_tokens": read} for read in (0, 0)]
    lines = [
        {"time": time, "model": "gpt-4o", "session_id": "a", "usage": own}
        for time, own in zip([0, 10_000], usage, strict=True)
    ]
    found = rows(replay(tmp_path, lines, {"ttl": "2h"}))
    # A ping at 119 minutes carries the entry over the gap, and another follows the last request.
    assert found["keep-alive x1"]["pings"] == 2


def test_a_first_request_is_cold_and_not_evicted(tmp_path):
    lines = [
        {"time": time, "model": "gemini-2.5-flash"}
        | {"usageMetadata": {"promptTokenCount": 9000, "cachedContentTokenCount": read}}
        for time, read in [(0, 0), (60, 8000), (120, 8000)]
    ]
    row = rows(replay(tmp_path, lines))["baseline"]
    assert (row["read_tokens"], misses(row)) == (16_000, {("cold", "head"): 1})


PINGS = {"keep_alive": {"every": "4m", "max_pings": 3}}


@pytest.mark.parametrize("bodies", [False, True])
def test_each_conversation_is_pinged_once_however_it_is_logged(tmp_path, bodies):
    lines = loop([10, 400, 10, 700], bodies) + loop([10], bodies, "b", time=5)
    row = rows(replay(tmp_path, lines, PINGS))["baseline"]
    assert row["pings"] == (1 + 2 + 3) + 3
    read = (4000 + 4700 + 5400 + 6100) + 4000 + (4700 + 2 * 6100 + 3 * 6800) + 3 * 4700
    written = 6800 + 4700
    assert row["cost"] == pytest.approx((read * 0.3 + written * 3.75 + 7 * (30 + 1500)) / 1e6)


def test_a_prompt_is_continued_once_and_lone_requests_share_their_pings(tmp_path):
    system = block("system", 3000, "5m")
    prompts = [["a"], ["a"], ["a", "x"], ["a", "y"], ["a", "z"], ["b"], ["c"]]
    lines = [
        request(time, system, *(block(name, 100) for name in names))
        for time, names in enumerate(prompts)
    ]
    # Two conversations, and the system prompt of the three requests that are left.
    assert rows(replay(tmp_path, lines, PINGS, model=SONNET))["baseline"]["pings"] == 3 * 3


def test_fit_finds_the_conversation_in_request_bodies(tmp_path):
    gaps = [10, 10, 400, 10, 10, 700, 10, 10, 10]
    scenario = fitted(tmp_path, loop(gaps, bodies=True))
    traffic = scenario["traffic"]
    assert (traffic["kind"], traffic["count"], traffic["turns"]) == ("conversations", 1, 3)


@pytest.mark.parametrize("bodies", [False, True])
def test_a_conversation_moves_to_the_long_lifetime_after_its_first_pause(tmp_path, bodies):
    lines = loop([60, 400, 400, 60], bodies)
    row = rows(replay(tmp_path, lines, {"long_after": "5m"}))["baseline"]
    assert (row["write_tokens"], row["long_write_tokens"]) == (4700, 6800)
    assert row["read_tokens"] == 4000 + 5400 + 6100
