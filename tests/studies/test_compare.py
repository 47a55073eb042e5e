"""The same traffic on several models, against bills that are worked out by hand."""

import io
import json
import sys

import pytest
from support import command, rows, scenario, suite, write_lines
from support.scenarios import HISTORY, SYSTEM, with_helpers

import cachecast

SONNET, HAIKU, NEW_SONNET = "claude-sonnet-4-6", "claude-haiku-4-5", "claude-sonnet-5"
# Each request comes after the 5m lifetime and within the 1h one.
SPARSE = scenario(traffic={"kind": "steady", "every": "50m"}, duration="500m")


def input_price(model):
    return cachecast.models(model).results["input_price"][0] / 1e6


def one_long_write_and_nine_reads(model, tokens):
    return tokens * input_price(model) * (2 + 9 * 0.1)


def test_each_model_is_at_its_own_best_with_its_own_tokens():
    report = cachecast.compare(SPARSE, f"{SONNET},{NEW_SONNET}, {HAIKU}")
    found = rows(report)
    for model, scale in [(SONNET, 1), (HAIKU, 1), (NEW_SONNET, 1.3)]:
        row = found[model]
        assert row["token_scale"] == pytest.approx(scale)
        assert row["cost"] == pytest.approx(one_long_write_and_nine_reads(model, 20_000 * scale))
        assert row["cost_unchanged"] == pytest.approx(200_000 * scale * 1.25 * input_price(model))
        assert row["token_hit_rate"] == pytest.approx(0.9)
        assert row["cost_difference"] == pytest.approx(row["cost"] - 0.75)
        assert "1h lifetime" in row["changes"][0]
    assert report.results["cost"].is_sorted()
    assert found[NEW_SONNET]["cost_best"] == pytest.approx(found[NEW_SONNET]["cost"] / 1.3)
    assert report.story.answer.startswith(f"{HAIKU} is the cheapest, at $0.058 in 8.33 hours.")
    assert "prices, and not the quality" in report.story.answer


def test_a_model_whose_range_reaches_the_cheapest_is_named():
    # $2 a million and 1 to 1.47 times the tokens, against $2.40 a million.
    source = SPARSE | {"prices": {"input": 2.4}}
    report = cachecast.compare(source, [SONNET, NEW_SONNET, "claude-opus-4-6"])
    assert report.results["variant"].to_list() == [SONNET, NEW_SONNET, "claude-opus-4-6"]
    assert json.loads(report.to_json())["contenders"] == [NEW_SONNET]
    assert f"Depending on token counts, {NEW_SONNET} could be cheaper" in report.story.answer


def test_your_prices_stay_with_your_model_however_it_is_spelt():
    source = SPARSE | {"prices": {"input": 1}}
    found = rows(cachecast.compare(source, ["Claude-Sonnet-4.6", "claude-sonnet-4-5"]))
    assert found["Claude-Sonnet-4.6"]["cost"] == pytest.approx(0.02 * 2.9)
    assert found["claude-sonnet-4-5"]["cost"] == pytest.approx(0.06 * 2.9)


@pytest.mark.parametrize(
    ("keys", "scale"),
    [
        ({"token_scale": 2}, 2.6),
        ({"written_for": NEW_SONNET}, 1),
        ({"written_for": "gpt-4o"}, 1.482),
    ],
)
def test_a_stated_count_of_tokens_is_converted_too(keys, scale):
    row = rows(cachecast.compare(SPARSE | keys, NEW_SONNET))[NEW_SONNET]
    assert row["token_scale"] == pytest.approx(scale)
    assert row["cost"] == pytest.approx(one_long_write_and_nine_reads(NEW_SONNET, 20_000 * scale))


def test_every_workload_moves_each_from_its_own_tokenizer():
    other = {"model": NEW_SONNET, "prompt": [{"name": "other", "tokens": 13_000, "cache": True}]}
    report = cachecast.compare(SPARSE | {"workloads": {"old": {}, "new": other}}, HAIKU)
    row = rows(report)[HAIKU]
    assert row["model"] == HAIKU
    assert row["cost"] == pytest.approx(one_long_write_and_nine_reads(HAIKU, 30_000))
    assert "though they use 2 now" in report.story.answer


def test_a_subagent_with_a_model_of_its_own_moves_too():
    source = with_helpers()
    source["traffic"]["subagents"]["helper"]["model"] = HAIKU
    assert rows(cachecast.compare(source, SONNET))[SONNET]["model"] == SONNET


def test_settings_that_a_model_would_refuse_are_given_up_and_named():
    source = SPARSE | {"prompt": [SYSTEM | {"cache": "1h"}], "keep_alive": {"every": "55m"}}
    found = rows(cachecast.compare(source, ["gpt-5.6-terra", "gpt-4o"]))
    assert "nearest lifetimes" in found["gpt-5.6-terra"]["changes"][0]
    on_12h = round(5000 / 1.14) * input_price("gpt-5.6-terra") * (2.5 + 9 * 0.1)
    assert found["gpt-5.6-terra"]["cost_unchanged"] == pytest.approx(on_12h)
    assert any("`keep_alive`" in step for step in found["gpt-4o"]["changes"])


def test_the_written_scenario_costs_what_its_row_says(here):
    (here / "s.yaml").write_text(
        f"model: {SONNET}  # ours\nduration: 500m\ntraffic: {{kind: steady, every: 50m}}\n"
        "prompt:\n  - {name: system, tokens: 20k, cache: true}\n"
    )
    done = command("compare", "s.yaml", "--models", NEW_SONNET, "--write", "best.yaml")
    assert done.status == 0, done.err
    assert "# ours" in (here / "best.yaml").read_text()
    cost = rows(cachecast.run("best.yaml"))["baseline"]["cost"]
    assert cost == pytest.approx(one_long_write_and_nine_reads(NEW_SONNET, 26_000))


def test_a_prompt_that_is_too_long_for_a_model_is_in_the_answer():
    source = suite({"name": "book", "tokens": "150k", "cache": True}, cases=3)
    answer = cachecast.compare(source, [SONNET, "gpt-4o"]).story.answer
    assert "too long for gpt-4o (128,000 tokens)" in answer


def test_a_cheaper_model_is_doubted_though_todays_has_the_same_window():
    source = suite({"name": "book", "tokens": "150k", "cache": True}, cases=3) | {"model": "gpt-4o"}
    answer = cachecast.compare(source, ["gpt-4o-mini", "gpt-4o"]).story.answer
    assert "too long for gpt-4o-mini (128,000 tokens), but" in answer
    assert "Of the other models, gpt-4o is the cheapest." in answer


def test_a_model_that_cannot_take_the_traffic_is_left_out_with_its_reason():
    source = SPARSE | {"batch": True, "replications": 2}
    report = cachecast.compare(source, [SONNET, "deepseek-v4-pro"])
    assert report.results["variant"].to_list() == [SONNET]
    assert "deepseek-v4-pro is left out" in report.story.answer


def test_a_reordered_prompt_comes_with_the_cost_of_keeping_it():
    case = {"name": "case", "tokens": 400, "per": "case"}
    source = suite(case, SYSTEM, cases=10)
    row = rows(cachecast.compare(source, SONNET))[SONNET]
    assert row["cost"] == pytest.approx((4000 + 5000 * (1.25 + 0.9)) * 3e-6)
    assert row["cost_with_same_prompt"] == pytest.approx(54_000 * 3e-6)


@pytest.mark.parametrize(
    ("models", "words"), [("gpt-5.6-tera", "Did you mean gpt-5.6-terra"), (" , ", "from 1 to 20")]
)
def test_bad_models_are_refused_at_once(models, words):
    with pytest.raises(cachecast.InputError, match=words):
        cachecast.compare(scenario(prompt=[SYSTEM, HISTORY]), models)


def sparse_log():
    """The usage of SPARSE."""
    usage = {"input_tokens": 0, "cache_creation_input_tokens": 20_000, "output_tokens": 0}
    return [{"time": 3000 * index, "model": SONNET} | usage for index in range(10)]


def test_a_log_agrees_with_optimize_on_each_model(here):
    log = write_lines(here / "usage.jsonl", sparse_log())
    report = cachecast.compare(log, [SONNET, NEW_SONNET])
    assert json.loads(report.to_json())["baseline"]["cost"] == pytest.approx(0.75)
    for model, row in rows(report).items():
        assert row["cost"] == cachecast.optimize(log, model=model).results["cost"][0]
    assert rows(report)[NEW_SONNET]["token_scale"] == pytest.approx(1.3)


def test_a_pipe_is_read_for_every_model(here, monkeypatch):
    text = "".join(json.dumps(row) + "\n" for row in sparse_log())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    found = rows(cachecast.compare("-", [SONNET, HAIKU]))
    assert [row["requests"] for row in found.values()] == [10, 10]


def test_a_sweep_over_models_names_the_cheapest_in_dollars():
    report = cachecast.sweep(SPARSE, {"model": [SONNET, HAIKU]})
    assert report.story.answer.startswith(f"{HAIKU} is the cheapest, at $0.25 in 8.33 hours.")


def test_a_grid_names_the_cheapest_model_too():
    report = cachecast.sweep(SPARSE, {"traffic.every": ["1m", "9m"], "model": [SONNET, HAIKU]})
    assert report.story.answer.startswith(f"{HAIKU} is the cheapest model at every value of")


def test_a_log_costs_now_what_was_billed_whatever_is_set(here):
    log = write_lines(here / "usage.jsonl", sparse_log())
    report = cachecast.compare(log, [NEW_SONNET], set={"ttl": False})
    assert json.loads(report.to_json())["baseline"]["cost"] == pytest.approx(0.75)


def test_the_answer_says_what_of_a_log_is_not_compared(here):
    calls = sparse_log()
    log = write_lines(here / "usage.jsonl", [*calls, calls[0] | {"model": "our-own-model"}])
    answer = cachecast.compare(log, [SONNET, HAIKU]).story.answer
    assert "ranked by their input alone" in answer
    assert "the bill lacks 1 request that the cost on another model includes" in answer


def test_routing_is_searched_where_nothing_is_read_yet():
    chat = {"kind": "conversations", "arrivals": {"kind": "steady", "every": "1h"}}
    history = {"name": "history", "adds": "10k", "cache": True}
    talk = {"traffic": chat | {"turns": 6, "think": "7m"}, "prompt": [history]}
    question = {"name": "question", "tokens": 1000, "per": "request"}
    job = {"traffic": {"kind": "steady", "every": "1h"}, "prompt": [question]}
    keys = {"model": SONNET, "duration": "1d", "routing": {"caches": 4, "by": "random"}}
    alone, both = (
        cachecast.compare(keys | {"workloads": workloads}, [SONNET]).results["cost"][0]
        for workloads in ({"chat": talk}, {"chat": talk, "job": job})
    )
    assert both == pytest.approx(alone + 24 * 1000 * input_price(SONNET), rel=0.01)


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("keys", [{}, {"workloads": {"only": {}}}])
def test_a_token_scale_keeps_the_range_of_the_conversion(here, scale, keys):
    report = cachecast.compare(SPARSE | keys | {"token_scale": scale}, NEW_SONNET, write="new.yaml")
    at_best = one_long_write_and_nine_reads(NEW_SONNET, 20_000 * scale)
    for row in (rows(report)[NEW_SONNET], rows(cachecast.run("new.yaml"))["baseline"]):
        assert (row["cost_best"], row["cost"]) == pytest.approx((at_best, 1.3 * at_best))


def test_it_says_what_it_leaves_unchecked_and_unsaved():
    variants = {"short": {"prompt.system.tokens": 2000}}
    source = SPARSE | {"variants": variants, "expect": {"cost": "<= 1"}}
    notes = " ".join(cachecast.compare(source, HAIKU).notes)
    assert "Your variants are not tried" in notes
    assert "check `expect`" in notes


def test_a_saving_that_comes_from_a_setting_is_not_credited_to_the_model(here):
    log = write_lines(here / "usage.jsonl", sparse_log())
    answer = cachecast.compare(log, HAIKU, {"batch": True}).to_text(width=500)
    assert "the logs replay at $0.38. That is $0.38 less than their logged usage" in answer


def test_old_logs_are_compared_at_the_prices_of_today(here):
    # In 2025, o3 fell from $10 a million to $2. Sonnet stayed at $3.
    usage = {"input_tokens": 100_000, "output_tokens": 0}
    log = write_lines(
        here / "old.jsonl", [{"time": "2025-05-01T10:00Z", "model": "o3", "usage": usage}]
    )
    report = cachecast.compare(log, [SONNET, "o3"], {"token_scale": 1})
    assert report.results["variant"].to_list() == ["o3", SONNET]
    assert json.loads(report.to_json())["baseline"]["cost"] == pytest.approx(0.2)
    then = cachecast.compare(log, [SONNET, "o3"], {"token_scale": 1, "prices.as_of": "2025-05-01"})
    assert then.results["cost"].to_list() == pytest.approx([0.3, 1.0])


BUSY = {
    "traffic": {"kind": "steady", "every": "30s"},
    "prompt": [{"name": "s", "tokens": 20_480}],
}


def test_a_workloads_miss_rate_stays_on_its_providers_cache():
    source = {"model": "gpt-5.4", "duration": "1h", "replications": 2}
    source["workloads"] = {"bot": BUSY | {"rules": {"miss_rate": 1}}}
    found = rows(cachecast.compare(source, ["gpt-5.2", SONNET]))
    assert found["gpt-5.2"]["cost"] == pytest.approx(120 * 20_480 * input_price("gpt-5.2"))
    assert found[SONNET]["token_hit_rate"] > 0.99


def test_a_workloads_own_prices_hold_for_all_that_joins_it_on_its_model():
    own = {"model": HAIKU, "prices": {"input": 0.5}}
    own["prompt"] = [{"name": "other", "tokens": 20_000, "cache": True}]
    row = rows(cachecast.compare(SPARSE | {"workloads": {"a": {}, "b": own}}, HAIKU))[HAIKU]
    assert row["cost"] == pytest.approx(2 * 20_000 * 0.5e-6 * 2.9)


@pytest.mark.parametrize("is_marked", [False, True])
def test_nova_gets_the_last_breakpoint_that_it_can_cache(is_marked):
    prompt = [
        {"name": "first", "tokens": 15_000, "cache": True},
        {"name": "second", "tokens": 15_000, "cache": is_marked},
    ]
    source = scenario(traffic=BUSY["traffic"], prompt=prompt, duration="1h")
    row = rows(cachecast.compare(source, "nova-lite"))["nova-lite"]
    assert row["token_hit_rate"] == pytest.approx(0.5 * 119 / 120)


def test_counts_that_cannot_be_converted_leave_the_ranking_open(here):
    # Sonnet 5 costs $2 a million and gpt-5.4 $2.50, but it counts about 1.5 times the tokens.
    usage = {"input_tokens": 500, "output_tokens": 0, "cost": 0.01}
    lines = [{"time": 60 * n, "model": "mystery-9"} | usage for n in range(5)]
    report = cachecast.compare(write_lines(here / "usage.jsonl", lines), [NEW_SONNET, "gpt-5.4"])
    assert report.results["variant"].to_list() == [NEW_SONNET, "gpt-5.4"]
    assert "token counts, gpt-5.4 could be cheaper" in report.story.answer
    assert "gpt-5.4 counts about 675" in report.story.answer
    assert "states" not in report.story.answer
