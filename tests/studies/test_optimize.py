"""The advice of `optimize`, and the file that it writes."""

import json
import random
from contextlib import suppress
from itertools import permutations, product

import pytest
from support import ROOT, baseline, command, rows, scenario, suite
from support.scenarios import chat

import cachecast
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.sample import COST, simulate
from cachecast.scenario.loading import load


def optimized(source, changes=None):
    return json.loads(cachecast.optimize(source, changes).to_json())


def small_scenario(seed):
    rng = random.Random(seed)
    suite_like = rng.random() < 0.35
    variations = [{}, {}, {"per": "tenant"}, {"per": "request"}, {"every": "10m"}]
    prompt = [
        {"name": name, "tokens": rng.choice([300, 900, 4000]), "pinned": rng.random() < 0.2}
        | rng.choice(variations)
        for name in "abc"
    ]
    rng.choice(prompt)["cache"] = rng.random() < 0.7
    traffic = {
        "kind": "bursty",
        "rate": rng.choice(["1/h", "6/h", "40/h"]),
        "cv": rng.choice([1, 2]),
    }
    timing = {"duration": f"{round(1500 / int(traffic['rate'][:-2]))}h"}
    if suite_like:
        workers, setup = rng.choice([1, 16]), rng.choice([0, "7m"])
        traffic, timing = {"kind": "ci_suite", "cases": 60, "workers": workers, "setup": setup}, {}
    return scenario(
        model=rng.choice(["claude-sonnet-4-6", "claude-sonnet-4-6", "gpt-5.6-sol"]),
        traffic=traffic,
        prompt=prompt,
        populations={"tenant": {"count": 4, "zipf": 1}},
        routing={"caches": rng.choice([1, 1, 3])},
        **timing,
    )


def every_configuration(source):
    """All orders, breakpoints and lifetimes, with padding, routing, priming and pings."""
    prompt, long = source["prompt"], "59m" if "claude" in source["model"] else "719m"
    short = "290s" if "claude" in source["model"] else "29m"
    for order, marks in product(permutations(prompt), product([False, True, "long"], repeat=3)):
        if any(new["pinned"] and new is not old for new, old in zip(order, prompt, strict=True)):
            continue
        unique = [segment.get("per") == "request" for segment in order]
        if any(mark and any(unique[: n + 1]) for n, mark in enumerate(marks)):
            continue
        ends = [sum(segment["tokens"] for segment in order[: n + 1]) for n in range(3) if marks[n]]
        pings = [None] + [
            {"every": short if True in marks else long, "max_pings": n} for n in (2, 16)
        ]
        for pad, ping, by in product(
            {0} | {max(1024 - end, 0) for end in ends},
            pings if ends else [None],
            {"random", "tenant" if source["routing"]["caches"] > 1 else "random"},
        ):
            marked = [segment | {"cache": mark} for segment, mark in zip(order, marks, strict=True)]
            marked[0]["tokens"] += pad
            changes = {"prompt": marked, "auto_cache": False, "keep_alive": ping, "routing.by": by}
            yield changes | ({"traffic.prime": True} if "cases" in source["traffic"] else {})


def cost_of(source, changes, replications):
    return (
        simulate(plan_scenario(load(source, changes)), range(replications)).series[:, COST].mean()
    )


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 7, 8, 9, 10, 11, 12])
def test_within_one_percent_of_an_exhaustive_search(seed, tmp_path):
    source, rough = small_scenario(seed), []
    for changes in every_configuration(source):
        with suppress(cachecast.InputError):
            rough.append((cost_of(source, changes, 3), changes))
    rough.sort(key=lambda pair: pair[0])
    least = min(cost_of(source, changes, 60) for _, changes in rough[:6])

    found = rows(cachecast.optimize(source, write=tmp_path / "best.yaml"))
    best = next(iter(found.values()))
    assert cost_of(tmp_path / "best.yaml", None, 60) <= 1.01 * least
    assert best["cost"] <= found["baseline"]["cost"]
    assert best["cost_low"] <= found["baseline"]["cost_without_cache"] * (1 + 1e-9)
    again = baseline(tmp_path / "best.yaml", {"replications": best["replications"]})
    assert again["cost"] == best["cost"]


def test_the_steps_for_a_suite():
    now, shared = (
        {"name": "now", "tokens": 20, "per": "request"},
        {"name": "shared", "tokens": 3000},
    )
    case = {"name": "case", "tokens": 400, "per": "request", "cache": True}
    found = optimized(suite(now, shared, case, workers=32))
    assert found["results"][0]["changes"] == [
        "Move `now` after `shared`.",
        "Put the breakpoint after `shared`, not after `case`.",
        "Run one case alone, and start the others once it has its reply (adds 1s).",
    ]
    assert sum(step["saves"] for step in found["steps"]) == pytest.approx(2.565 - 0.44235)
    assert [row["variant"] for row in found["results"]] == ["optimized", "same prompt", "baseline"]
    assert found["lower_bound"] == pytest.approx((3000 + 199 * 300 + 84_000) * 3e-6)
    pinned = optimized(suite(now | {"pinned": True}, shared, case, workers=32))
    assert pinned["results"][0]["changes"] == ["Remove every breakpoint."]


def test_a_tie_goes_to_the_simpler_configuration():
    assert [
        row["variant"] for row in optimized(ROOT / "scenarios/endpoint-busy.yaml")["results"]
    ] == ["baseline"]


def test_the_rates_over_which_the_advice_holds():
    found = optimized(
        scenario(traffic={"kind": "poisson", "rate": "4/day"}), {"rules.refresh": False}
    )
    assert found["results"][0]["saving"] == 0 and found["holds"]["open_below"]
    # A fixed hour pays above a hit rate of 52.6%, which takes 1.11 requests an hour.
    assert 0.9 <= found["holds"]["to"] * 3600 <= 1.15


@pytest.mark.parametrize(
    ("source", "words", "field"),
    [
        (
            ROOT / "scenarios/under-minimum.yaml",
            "Pad `instructions` by 696 tokens",
            "cache_control",
        ),
        (
            scenario(model="gpt-5.6-sol")
            | {"prompt": [suite()["prompt"][0], {"name": "q", "tokens": 900, "per": "request"}]},
            "Turn off the automatic",
            "explicit",
        ),
        (scenario(model="gemini-3.8-flash"), "explicit cache", "cachedContents"),
        (chat({"blocks": 25}, turns=30), "last two turns", "cache_control"),
        (
            chat(count=20, turns=40, think="7m") | {"routing": {"caches": 4}},
            "Route each conversation",
            "cache_control",
        ),
    ],
)
def test_each_kind_of_advice(source, words, field):
    found = optimized(source)
    assert words in " ".join(found["results"][0]["changes"])
    assert field in str(found["request_fields"])


def test_write_keeps_comments_and_replaces_only_by_force(here):
    (here / "times.csv").write_text("time\n" + "\n".join(str(600 * n) for n in range(50)))
    (here / "out").mkdir()
    (here / "s.yaml").write_text(
        "# Our endpoint\nmodel: claude-sonnet-4-6  # as deployed\n"
        "traffic: {kind: trace, path: times.csv}\nprompt:\n"
        "  - {name: now, tokens: 20, per: request}  # the clock\n"
        "  - name: system  # the rules\n    tokens: 20k\n    cache: true\n"
        "variants:\n  short: {prompt.system.tokens: 2k}\n"
    )
    assert (
        command("optimize", "s.yaml", "--write", "out/best.yaml", "--set", "output_tokens=7").status
        == 0
    )
    text = (here / "out/best.yaml").read_text()
    assert all(
        words in text
        for words in (
            "# Our endpoint",
            "# as deployed",
            "request}  # the clock",
            "system  # the rules",
            "20k",
            "short",
        )
    )
    assert baseline("out/best.yaml")["output_tokens"] == 350 and text.index("system") < text.index(
        "now"
    )
    assert "--force" in command("optimize", "s.yaml", "--write", "out/best.yaml").err
    assert command("optimize", "s.yaml", "--write", "out/best.yaml", "--force").status == 0
    assert "is an input" in command("optimize", "s.yaml", "--write", "s.yaml", "--force").err


def test_a_change_that_loses_alone_is_told_with_the_one_that_makes_it_pay(data):
    """The short lifetime costs these logs more, until conversations that pause leave it."""
    (step,) = json.loads(cachecast.optimize(data / "claude-code-others", jobs=1).to_json())["steps"]
    assert "5m" in step["change"]
    assert "long lifetime" in step["change"]
    assert step["saves"] > 0


def test_a_primer_is_advised_for_the_suite_that_needs_it():
    def tests(name, workers):
        traffic = {"kind": "ci_suite", "cases": 16, "workers": workers}
        return {"traffic": traffic, "prompt": [{"name": name, "tokens": 9000, "cache": True}]}

    workloads = {"alpha": tests("a", 8), "beta": tests("b", 1)}
    found = optimized({"model": "claude-sonnet-4-6", "workloads": workloads})
    (step,) = found["results"][0]["changes"]
    assert step.startswith("In alpha: run one case alone")


def test_the_rates_at_which_advice_holds_are_of_the_workloads_that_have_one():
    workers = {"traffic": {"kind": "workers", "count": 1, "think": "30s"}}
    steady = {"traffic": {"kind": "steady", "rate": "6/h"}}
    holds = optimized(scenario(duration="6h", workloads={"a": workers, "b": steady}))["holds"]
    assert holds["from"] * 3600 == pytest.approx(6 * holds["from_factor"])


@pytest.mark.parametrize(
    ("model", "place"), [("claude-sonnet-4-6", "the request"), ("nova-pro", "end of the prompt")]
)
def test_an_automatic_breakpoint_is_a_field_only_where_the_api_has_one(model, place):
    talk = {"kind": "conversations", "count": 3, "turns": 5, "think": "10s"}
    prompt = [{"name": "system", "tokens": 5000}, {"name": "history", "adds": 500}]
    found = optimized(scenario(model=model, traffic=talk, prompt=prompt, auto_cache=True))
    assert [field["on"] for field in found["request_fields"]] == [place]


def test_an_example_says_that_it_asks_for_a_day_of_retention():
    (example,) = optimized(scenario(model="gpt-5", duration="1d"))["examples"]
    assert example["requests"][0]["body"]["prompt_cache_retention"] == "24h"
    assert "keep the cached prompt for up to a day" in " ".join(example["notes"])


def test_each_workload_is_routed_by_what_its_own_prompt_varies_by():
    # A member's requests come every 2 minutes, and reach any one of 40 caches every 80.
    def workload(label):
        prompt = [{"name": label, "tokens": 30_000, "per": label, "cache": True}]
        return {"traffic": {"kind": "poisson", "rate": "600/h"}, "prompt": prompt}

    found = optimized(
        {
            "model": "claude-sonnet-4-6",
            "duration": "6h",
            "replications": 2,
            "routing": {"caches": 40},
            "populations": {"tenant": {"count": 20}, "user": {"count": 20}},
            "workloads": {"a": workload("tenant"), "b": workload("user")},
        }
    )
    steps = " ".join(found["results"][0]["changes"]).lower()
    assert "route each tenant" in steps and "route each user" in steps
    assert found["results"][0]["hit_rate"] == pytest.approx(1 - 40 / 7200, abs=0.002)


def test_routing_and_pings_that_pay_only_together_are_found_beside_another_workload():
    talk = {"kind": "conversations", "rate": "10/h", "turns": 5, "think": "6m"}
    prompt = [
        {"name": "s", "tokens": 8000, "cache": True},
        {"name": "h", "adds": 2000, "cache": True},
    ]
    other = {"traffic": {"kind": "steady", "every": "1d"}, "prompt": [{"name": "q", "tokens": 10}]}
    source = {"model": "claude-sonnet-4-6", "duration": "1d", "replications": 3}
    source |= {"routing": {"caches": 3}, "workloads": {"chat": {"traffic": talk, "prompt": prompt}}}
    alone = optimized(source)["results"][0]["cost"]
    source["workloads"]["other"] = other
    assert optimized(source)["results"][0]["cost"] == pytest.approx(alone, rel=0.01)
