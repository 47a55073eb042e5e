"""Equal draws do not make a random cost certain."""

import math
import statistics

import pytest
from support import baseline, rows, scenario, suite
from support.scenarios import HISTORY, SHARED

import cachecast

RARE = 0.002
SONNET, OPUS = "claude-sonnet-4-6", "claude-opus-5"
# Two requests: one writes 3,000 tokens and the other reads them.
PAIR = suite(SHARED, cases=2)
WRITE, READ = 3000 * 3.75e-6, 3000 * 0.3e-6
USUAL = WRITE + READ
MISS = WRITE - READ


def rarely(usual, rare):
    return {"weighted": [[usual, 1 - RARE], [rare, RARE]]}


# The changes to PAIR, and what they add to its mean cost.
EVENTS = {
    "miss": ({"rules.miss_rate": RARE}, RARE * MISS),
    "edit": ({"prompt.shared.changes": RARE}, RARE * MISS),
    "failover": ({"routing": {"caches": 2, "by": "worker", "failover": RARE}}, 2 * RARE * MISS),
    "eviction": ({"rules.survival": [["0s", 1 - RARE], ["4m", 1 - RARE], ["5m", 0]]}, RARE * MISS),
    "long pause": ({"traffic.setup": rarely("1s", "1h")}, RARE * MISS),
    "late write": ({"latency.write_delay": rarely(0, "1m")}, RARE * MISS),
    "long reply": ({"output_tokens": rarely(0, 1000)}, 2 * RARE * 1000 * 15e-6),
    "long prompt": ({"prompt.shared.tokens": rarely(3000, 9000)}, RARE * 2 * USUAL),
}


@pytest.mark.parametrize("event", ["miss", "long pause", "long prompt"])
def test_auto_goes_on_until_the_event_has_shown(event):
    changes, added = EVENTS[event]
    row = baseline(PAIR, changes, jobs=1)
    assert row["replications"] >= 1 / RARE
    assert row["cost_low"] < row["cost"] < row["cost_high"]
    assert row["cost"] == pytest.approx(USUAL + added, rel=0.005)


HELPER = {"helper": {"prompt": [SHARED, HISTORY], "chance": RARE}}
TALK = {"kind": "conversations", "count": 1, "turns": 2}
UNSEEN = {name: changes for name, (changes, _) in EVENTS.items()} | {
    "other model": {"model": {"mix": {SONNET: 1 - RARE, OPUS: RARE}, "per": "request"}},
    "more turns": {"traffic": TALK | {"turns": rarely(2, 50)}},
    "tool loop": {"traffic": TALK | {"tools": {"steps": rarely(0, 50)}}},
    "sub-agent": {"traffic": TALK | {"subagents": HELPER}},
    "other tenant": {"populations.tenant": {"count": 2, "zipf": 9}, "prompt.shared.per": "tenant"},
}


@pytest.mark.parametrize("event", UNSEEN)
def test_an_event_that_did_not_show_leaves_room_in_the_intervals(event):
    row = baseline(PAIR, UNSEEN[event] | {"replications": 5})
    assert row["cost"] == pytest.approx(USUAL)
    for column in ("cost", "saving", "hit_rate"):
        assert row[f"{column}_low"] < row[column] < row[f"{column}_high"]


def test_a_rare_large_value_is_not_hidden_by_small_noise():
    """The first draws differ a little, and so seem to give a narrow interval."""
    replies = {"weighted": [[100, 499.5], [101, 499.5], [2000, 1]]}
    row = baseline(PAIR, {"output_tokens": replies}, jobs=1)
    assert row["cost_low"] < USUAL + 2 * 102.3995 * 15e-6 < row["cost_high"]


def test_a_rare_short_pause_is_not_hidden_by_small_noise():
    """Both requests write, unless the pause between them is the short one."""
    pauses = {"weighted": [["2h", 50], ["1h", 49], ["1s", 1]]}
    row = baseline(PAIR, {"traffic.setup": pauses, "output_tokens": {"uniform": [0, 1]}}, jobs=1)
    assert row["cost_low"] < 2 * WRITE - 0.01 * MISS + 15e-6 < row["cost_high"]


def test_a_cost_without_chance_is_certain():
    row = baseline(PAIR, {"output_tokens": {"weighted": [[0, 1], [0, 9]]}})
    assert row["replications"] == 1
    assert row["cost_low"] == row["cost_high"] == pytest.approx(USUAL)


def test_equal_draws_do_not_make_a_difference_certain():
    source = PAIR | {"replications": 5, "variants": {"lossy": {"rules.miss_rate": RARE}}}
    row = rows(cachecast.run(source))["lossy"]
    assert row["cost_difference_low"] < RARE * MISS < row["cost_difference_high"]


def test_replications_without_a_request_do_not_make_the_cost_certain():
    row = baseline(scenario(traffic={"kind": "poisson", "rate": "0.05/month"}, replications=5))
    assert row["requests"] == 0
    assert row["cost_high"] is None or row["cost_high"] > 0.05 * 20_000 * 3.75e-6


@pytest.mark.parametrize(
    "changes",
    [
        {"traffic.setup": {"exponential": "65s"}},
        {"traffic.setup": {"lognormal": {"median": "10s", "p90": "65s"}}},
        {"rules.survival": [["0s", 0.99], ["4m", 0.99], ["5m", 0]]},
    ],
    ids=["exponential pause", "lognormal pause", "survival"],
)
def test_a_rare_miss_is_not_hidden_by_small_noise(changes):
    """In each of these, the second request misses about once in 100 times."""
    row = baseline(PAIR, changes | {"output_tokens": {"uniform": [0, 1]}}, jobs=1)
    assert row["cost_low"] < USUAL + 0.01 * MISS + 15e-6 < row["cost_high"]


def test_a_rare_burst_is_waited_for_or_told_of():
    """The bursts bring 360 of a mean day's 1,800 requests, each of which costs a read at least."""
    states = [{"rate": "1/m", "lasts": "1000d"}, {"rate": "100/s", "lasts": "1h"}]
    report = cachecast.run(scenario(traffic={"kind": "mmpp", "states": states}, duration="1d"))
    is_told = any("Set `replications` for more" in note for note in report.notes)
    assert is_told or rows(report)["baseline"]["cost_high"] > 1800 * 20_000 * 0.3e-6


@pytest.mark.parametrize("seed", [8, 10, 20])
def test_a_price_step_that_few_prompts_pass_is_met(seed):
    question = {"name": "question", "per": "request", "tokens": {"exponential": "40k"}}
    traffic = {"kind": "poisson", "rate": "20/day"}
    row = baseline(
        scenario(model="gpt-5.4", duration="1d", traffic=traffic, prompt=[question]), seed=seed
    )
    # Past 272k the price doubles, and such a prompt is 40k longer than that on average.
    expected = 20 * 2.5e-6 * (40_000 + 312_000 * math.exp(-272 / 40))
    assert row["cost_low"] <= expected <= row["cost_high"]


@pytest.mark.parametrize("seed", [4, 8, 13])
def test_a_shared_prefix_that_is_seldom_under_the_minimum_is_met(seed, monkeypatch):
    monkeypatch.setattr("cachecast.experiment.budget.AUTO_MOST_REPLICATIONS", 1000)
    prefix = {"name": "system", "tokens": {"uniform": [1023, 1063]}, "cache": True}
    traffic = {"kind": "poisson", "rate": "2000/day"}
    row = baseline(scenario(duration="1d", traffic=traffic, prompt=[prefix]), seed=seed)
    # Its length is drawn once for a whole replication, and one length in 41 is never cached.
    hits = 1 - math.exp(-2000 / 288)
    cached = 40 / 41 * 1043.5 * (0.3 * hits + 3.75 * (1 - hits))
    assert row["cost_low"] <= 2000e-6 * (cached + 1023 * 3 / 41) <= row["cost_high"]


def test_rare_long_conversations_are_warned_of_since_cost_grows_with_their_square():
    turns = {"lognormal": {"median": 3, "p90": 20}}
    traffic = {"kind": "conversations", "rate": "30/day", "turns": turns, "think": "30s"}
    source = scenario(duration="10d", traffic=traffic, prompt=[SHARED, HISTORY], replications=50)
    assert "can be too narrow" in " ".join(cachecast.run(source).notes)


def test_weights_leave_a_length_alone_until_its_rare_values_have_shown():
    lengths = {"weighted": [[100, 998], [150_000, 2]]}
    source = scenario(
        duration="1d",
        traffic={"kind": "poisson", "rate": "50/day"},
        prompt=[{"name": "question", "per": "request", "tokens": lengths}],
        replications=20,
    )
    costs = [baseline(source, seed=seed)["cost"] for seed in range(300)]
    standard_error = statistics.stdev(costs) / math.sqrt(len(costs))
    assert abs(statistics.mean(costs) - 50 * 399.8 * 3e-6) < 2.5 * standard_error


@pytest.mark.parametrize("seed", [1, 2])
def test_a_price_step_that_only_two_lengths_together_pass_is_met(seed, monkeypatch):
    monkeypatch.setattr("cachecast.experiment.budget.AUTO_MOST_REPLICATIONS", 1500)
    half = {"per": "request", "tokens": {"uniform": ["20k", "53k"]}}
    source = suite({"name": "a"} | half, {"name": "b"} | half, cases=1)
    row = baseline(source, {"model": "claude-haiku-5-5"}, seed=seed)
    # The sum passes 100k in a corner of the square, and then averages 102k at five times the price.
    expected = 73_000 * 0.1e-6 + (6 / 33) ** 2 / 2 * 102_000 * 0.4e-6
    assert row["cost_low"] <= expected <= row["cost_high"]


def test_a_length_is_drawn_once_for_a_conversation_however_many_turns_it_has():
    doc = {"name": "doc", "tokens": {"uniform": [4095, 4400]}, "per": "conversation", "cache": True}
    talk = {"kind": "conversations", "count": 3, "turns": 30, "think": "10s"}
    row = baseline({"model": "claude-haiku-4-5", "traffic": talk, "prompt": [doc]}, {"seed": 2})
    # One length in 306 is under the minimum, and is sent 30 times at the plain price.
    by_length = [30 * 4095, *((1.25 + 29 * 0.1) * tokens for tokens in range(4096, 4401))]
    assert 3 * row["replications"] >= 10 * 306
    assert row["cost"] == pytest.approx(3e-6 * statistics.mean(by_length), rel=0.01)
