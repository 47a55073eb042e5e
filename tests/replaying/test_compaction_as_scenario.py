"""`compact` on the log of a scenario, against the same scenario with `compact` on its history."""

import pytest
from support import USAGE, baseline, rows, saved
from support.sessions import SONNET, replay

import cachecast

COMPACT = {"at": "60k", "to": "12k"}
SYSTEM = 8192
# A logged request cannot wait for a summary, so here replies take no time either.
AT_ONCE = {"latency": {"first_token": 0, "tokens_per_second": 1e12}}


def agent(model=SONNET, compact=None, cache=True, adds=3000, **keys):
    """Conversations one after another, so that the saved requests show where each begins."""
    history = {"name": "history", "adds": {"exponential": adds}, "cache": cache}
    if compact:
        history["compact"] = compact
    traffic = {
        "kind": "conversations",
        "arrivals": {"kind": "steady", "every": "1d"},
        "count": 6,
        "turns": 25,
        "think": {"lognormal": {"median": "100s", "p90": "12m"}},
        "tools": {"steps": 2, "gap": "5s", "result": {"exponential": 1500}},
    }
    system = {"name": "system", "role": "system", "tokens": SYSTEM, "cache": cache, "warm": True}
    return AT_ONCE | {
        "model": model,
        "traffic": traffic,
        "prompt": [system, history],
        "output_tokens": {"exponential": 400},
        "replications": 1,
        **keys,
    }


def log_of(scenario):
    lines = []
    for row in saved(cachecast.run, scenario):
        read, short, long, uncached = (int(row[name]) for name in USAGE)
        usage = {
            "input_tokens": uncached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": short + long,
            "cache_creation": {
                "ephemeral_5m_input_tokens": short,
                "ephemeral_1h_input_tokens": long,
            },
            "output_tokens": int(row["output_tokens"]),
        }
        time = float(row["time"])
        session = f"day {time // 86_400}"
        lines.append({"time": time, "model": row["model"], "session_id": session, "usage": usage})
    return lines


def assert_alike(row, expected, within):
    assert row["requests"] == expected["requests"] > 6 * 75
    for column in ("cost", "cost_without_cache", "saving", "output_tokens", "read_tokens", "pings"):
        assert row[column] == pytest.approx(expected[column], rel=within), column


@pytest.mark.parametrize(
    "compact",
    [COMPACT, COMPACT | {"summary": "2k"}, COMPACT | {"cold_at": "25k"}, {"at": "9k", "to": "2k"}],
)
@pytest.mark.parametrize("cache", [True, "1h"])
def test_the_same_cost_to_the_token(tmp_path, compact, cache):
    log = log_of(agent(cache=cache))
    row = rows(replay(tmp_path, log, {"compact": compact}))["baseline"]
    assert_alike(row, baseline(agent(compact=compact, cache=cache)), within=1e-9)


def test_another_lifetime_moves_what_counts_as_cold(tmp_path):
    compact = COMPACT | {"cold_at": "25k"}
    found = rows(replay(tmp_path, log_of(agent()), {"compact": compact}))
    assert_alike(found["1h"], baseline(agent(compact=compact, cache="1h")), within=0.002)
    assert found["1h"]["requests"] < found["baseline"]["requests"]


@pytest.mark.parametrize(
    "keys",
    [
        {"keep_alive": {"every": "4m", "max_pings": 3}},
        {"long_after": "5m"},
        {"batch": True, "rules": {"miss_rate": 0}},
        {"token_scale": 1.3},
    ],
)
def test_with_other_settings(tmp_path, keys):
    row = rows(replay(tmp_path, log_of(agent()), {"compact": COMPACT} | keys))["baseline"]
    assert_alike(row, baseline(agent(compact=COMPACT, **keys)), within=0.002)


@pytest.mark.parametrize("model", ["claude-sonnet-5", "gpt-4o"])
def test_on_another_model_the_sizes_are_still_the_logs(tmp_path, model):
    sure = {"rules": {"miss_rate": 0, "lifetime": "5m"}}
    row = rows(replay(tmp_path, log_of(agent()), {"compact": COMPACT} | sure, model=model))
    expected = baseline(agent(model, COMPACT, written_for=SONNET, **sure))
    assert_alike(row["baseline"], expected, within=0.005)


def test_prompts_drop_out_of_the_price_for_long_ones(tmp_path):
    model, compact = "claude-sonnet-4-5", {"at": "160k", "to": "25k"}
    log = log_of(agent(model, adds=12_000))
    row = rows(replay(tmp_path, log, {"compact": compact}))["baseline"]
    assert_alike(row, baseline(agent(model, compact, adds=12_000)), within=1e-9)
    assert row["billed_input_cost"] / row["billed_effective_input_tokens"] > 4e-6
    assert row["input_cost"] / row["effective_input_tokens"] == pytest.approx(3e-6)


def savings(folder, keys, **options):
    """Returns what `compact` saves in the replay, and in the scenario."""
    log = log_of(agent())
    plain, compacted = (
        rows(replay(folder, log, keys | changes, **options))["baseline"]["cost"]
        for changes in ({}, {"compact": COMPACT})
    )
    expected = baseline(agent(**keys))["cost"] - baseline(agent(compact=COMPACT, **keys))["cost"]
    return plain - compacted, expected


def test_the_same_saving_on_several_caches(tmp_path):
    """The costs differ by the head, of which a log of one cache cannot show that all have it."""
    saving, expected = savings(tmp_path, {"routing": {"caches": 3, "by": "round_robin"}})
    assert saving == pytest.approx(expected, rel=1e-6)


def test_a_prediction_knows_no_head_and_so_promises_a_little_less(tmp_path):
    saving, expected = savings(tmp_path, {}, blind=True)
    assert 0.85 * expected < saving < expected


def test_the_log_of_a_cache_without_breakpoints(tmp_path):
    sure = {"rules": {"miss_rate": 0, "lifetime": "5m"}}
    log = log_of(agent("gpt-4o", **sure))
    row = rows(replay(tmp_path, log, {"compact": COMPACT} | sure))["baseline"]
    assert_alike(row, baseline(agent("gpt-4o", COMPACT, **sure)), within=0.005)
