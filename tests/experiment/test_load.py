"""The busiest minute and the first tokens, against a plain count of the saved requests."""

import json
import random

import polars as pl
import pytest
from support import baseline, rows, scenario, suite, write_lines
from support.scenarios import SYSTEM, chat

import cachecast

QUESTION = {"name": "question", "tokens": 2000, "per": "request"}
STEADY = scenario(
    traffic={"kind": "steady", "rate": "5/m"},
    duration="1h",
    prompt=[SYSTEM | {"warm": True}, QUESTION],
    output_tokens=100,
)


def peaks(row, prefix="peak"):
    names = ("requests", "input_tokens", "output_tokens")
    return [row[f"{prefix}_{name}_per_minute"] for name in names]


def counted_by_hand(saved):
    """Tries the minute that begins with each request. Claude leaves out reads."""
    time = saved["time"].to_numpy()
    unread = saved["write_tokens"] + saved["long_write_tokens"] + saved["uncached_tokens"]
    amounts = [time * 0 + 1, unread.to_numpy(), saved["output_tokens"].to_numpy()]
    ends = time.searchsorted(time + 60)
    return [max(each[start:end].sum() for start, end in enumerate(ends)) for each in amounts]


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("claude-sonnet-4-6", 10_000),
        ("bedrock/claude-sonnet-4-6", 10_000),
        ("claude-3-5-haiku", 35_000),
        ("gpt-4o", 35_000),
        ("gpt-5.6-terra", 35_000),
        ("gemini-2.5-flash", 35_000),
        ("deepseek-v4-pro", 35_000),
    ],
)
def test_reads_count_as_each_provider_counts_them(model, tokens):
    assert peaks(baseline(STEADY | {"model": model, "replications": 2})) == [5, tokens, 500]


def test_a_provider_without_a_source_is_shown_as_an_assumption():
    text = cachecast.run(STEADY | {"model": "deepseek-v4-pro", "replications": 2}).to_text(500)
    assert "are assumed to count toward the limit" in text


def test_a_minute_is_any_60_seconds(here):
    (here / "times.csv").write_text("time\n0\n50\n55\n65\n70\n110\n")
    row = baseline(scenario(traffic={"kind": "trace", "path": "times.csv"}))
    assert row["peak_requests_per_minute"] == 4


def test_a_batch_is_outside_the_limits():
    assert peaks(baseline(suite() | {"batch": True, "replications": 2})) == [None] * 3


@pytest.mark.parametrize("seed", range(3))
def test_peaks_match_a_plain_count_in_all_by_workload_and_by_cache(here, seed):
    rng = random.Random(seed)
    talk = chat(count=None, rate="2/m", turns={"exponential": 5})
    source = scenario(
        duration="2h",
        replications=1,
        seed=seed,
        output_tokens={"exponential": 200},
        populations={"tenant": {"count": 50, "zipf": 1}},
        routing={"caches": 3, "by": rng.choice(["random", "tenant"])},
        workloads={
            "web": {
                "traffic": {"kind": "bursty", "rate": "3/s", "cv": 5},
                "prompt": [SYSTEM | {"per": "tenant"}, QUESTION],
            },
            "chat": {key: talk[key] for key in ("traffic", "prompt")}
            | {"keep_alive": {"every": "4m", "max_pings": 2}},
        },
    )
    report = json.loads(cachecast.run(source, save_requests="r.parquet").to_json())
    saved, (row,) = pl.read_parquet("r.parquet"), report["results"]
    assert peaks(row) == counted_by_hand(saved)
    for each in report["workloads"]:
        assert peaks(each) == counted_by_hand(saved.filter(workload=each["workload"]))
    by_cache = [counted_by_hand(part) for part in saved.partition_by("cache")]
    assert peaks(row, "busiest_cache") == [max(each) for each in zip(*by_cache, strict=True)]
    busiest = saved["cache"].value_counts()["count"].max()
    assert row["busiest_cache_share"] == pytest.approx(busiest / len(saved))


def test_a_logs_peak_is_that_of_its_rows(here):
    usage = {"model": "claude-sonnet-4-6", "input_tokens": 100, "output_tokens": 7}
    log = write_lines(here / "u.jsonl", [usage | {"time": time} for time in (0, 30, 59, 60, 200)])
    assert peaks(rows(cachecast.replay(log))["baseline"]) == [3, 300, 21]


def test_a_busy_period_is_given_beside_the_typical_one():
    row = baseline(scenario(traffic={"kind": "poisson", "rate": "1/s"}, duration="60s"))
    # The whole run is one minute, with a Poisson count whose 95th percentile is 73.
    assert row["peak_requests_per_minute"] == pytest.approx(60, abs=4)
    assert row["peak_requests_per_minute_p95"] == pytest.approx(73, abs=7)


@pytest.mark.parametrize("workers", [1, 2])
def test_first_tokens_with_and_without_the_cache(workers):
    latency = {"first_token": "0.5s", "prefill_tokens_per_second": 1000}
    row = baseline(suite(cases=20, workers=workers) | {"latency": latency})
    # One miss in 20 is within the 95th percentile, and two are not.
    assert (row["first_token_p50"], row["first_token_p95"]) == (0.9, [0.9, 3.9][workers - 1])
    assert row["first_token_p50_without_cache"] == row["first_token_p95_without_cache"] == 3.9


def test_first_tokens_are_null_unless_they_depend_on_hits():
    assert baseline(suite())["first_token_p50"] is None


def test_expect_can_hold_a_rate_limit():
    source = STEADY | {"expect": {"peak_input_tokens_per_minute": "<= 15k"}}
    assert not cachecast.run(source).failures
    assert cachecast.run(source, {"scale": 2}).failures


def test_a_batch_is_in_neither_the_waits_nor_the_share_of_a_cache():
    live = STEADY | {"routing": {"caches": 2, "by": "round_robin"}, "replications": 1}
    live["latency"] = {"prefill_tokens_per_second": 1000}
    nightly = {
        "batch": True,
        "traffic": {"kind": "steady", "rate": "60/m"},
        "prompt": [{"name": "document", "tokens": 50_000, "per": "request"}],
        "routing": {"caches": 1},
    }
    report = cachecast.run(live | {"workloads": {"live": {}, "nightly": nightly}})
    row = rows(report)["baseline"]
    assert row["busiest_cache_share"] == 0.5
    assert row["first_token_p50"] == row["first_token_p95"] == 1 + 2000 / 1000
    assert "all models together" not in report.to_text(width=500)


def test_a_workload_whose_latency_drops_the_prefill_is_named():
    workloads = {"slow": {}, "own": {"latency": {"tokens_per_second": 100}}}
    source = STEADY | {"latency": {"prefill_tokens_per_second": 1000}, "workloads": workloads}
    (note,) = (note for note in cachecast.run(source).notes if "its own `latency`" in note)
    assert "`own`" in note


def test_one_cache_has_limits_for_busy_periods_too():
    source = scenario(routing={"caches": 2}, duration="1d", output_tokens=100, replications=40)
    report = cachecast.run(source)
    row = rows(report)["baseline"]
    typical, high = (row[f"busiest_cache_requests_per_minute{end}"] for end in ("", "_p95"))
    assert typical <= high <= row["peak_requests_per_minute_p95"]
    assert row["busiest_cache_output_tokens_per_minute_p95"] == pytest.approx(100 * high)
    assert "Any one cache needs at most" in report.to_text(width=500)


def test_scale_says_that_a_count_of_conversations_stays():
    traffic = {"kind": "conversations", "rate": "10/h", "count": 10, "turns": 2}
    report = cachecast.run(scenario(traffic=traffic, scale=3))
    assert rows(report)["baseline"]["requests"] == 20
    assert any("`traffic.count` keeps their number" in note for note in report.notes)


def test_the_workload_whose_prompts_are_too_long_is_named():
    long = {"prompt": [{"name": "book", "tokens": 250_000}]}
    source = STEADY | {"model": "claude-haiku-4-5", "workloads": {"short": {}, "long": long}}
    assert any("Some prompts of `long` are longer" in note for note in cachecast.run(source).notes)


def test_each_workload_has_its_own_mean_wait():
    def workload(first_token, speed):
        latency = {"first_token": first_token, "prefill_tokens_per_second": speed}
        return {"latency": latency, "prompt": [{"name": "q", "tokens": 1000, "per": "request"}]}

    source = {
        "model": "claude-sonnet-4-6",
        "duration": "1h",
        "traffic": {"kind": "steady", "every": "1m"},
        "workloads": {"fast": workload("1s", 1000), "slow": workload("10s", 100)},
    }
    workloads = cachecast.run(source).findings.workloads
    assert [row["first_token"] for row in workloads] == pytest.approx([2, 20])
