"""`against` holds a cost against an earlier result or another log."""

import json

import pytest
from support import command, suite, write_lines
from support.texts import RULES, claude, stamp, text

import cachecast

SONNET = "claude-sonnet-4-6"


@pytest.fixture
def logs(here):
    def write(name, clock, cases):
        bodies = [claude([text(clock(n) + RULES, True)], f"Case {n}") for n in range(cases)]
        write_lines(here / name, bodies)

    write("main.jsonl", lambda n: "", 20)
    write("more.jsonl", lambda n: "", 40)
    write("broken.jsonl", stamp, 20)
    (here / "main.json").write_text(cachecast.replay("main.jsonl").to_json())
    result = json.loads((here / "main.json").read_text())
    (here / "sorted.json").write_text(json.dumps(result, sort_keys=True))
    (here / "by.json").write_text(cachecast.replay("main.jsonl", by="model").to_json())


@pytest.mark.parametrize("earlier", ["main.jsonl", "main.json", "by.json", "sorted.json"])
def test_a_log_or_its_result(logs, earlier):
    before, after = (
        cachecast.replay(log).results["cost"][0] for log in ("main.jsonl", "broken.jsonl")
    )
    report = cachecast.replay("broken.jsonl", against=earlier)
    assert report.results["cost_change"][0] == pytest.approx(after / before - 1)
    assert "times dearer: a timestamp at system[0].text, first sent by" in report.story.answer


def test_more_tests_are_told_from_dearer_ones(logs):
    report = cachecast.replay("more.jsonl", against="main.json")
    assert report.results["cost_per_request_change"][0] < 0 < report.results["cost_change"][0]
    assert "40 requests in place of 20" in report.story.answer


@pytest.mark.parametrize(
    ("log", "bound", "status"),
    [("main", "<= 0%", 0), ("broken", "<= 5%", 1), ("broken", "<= 900%", 0), ("main", "<= -1%", 1)],
)
def test_the_gate(logs, log, bound, status):
    gate = f"expect.cost_change={bound}"
    assert (
        command("replay", f"{log}.jsonl", "--against", "main.json", "--set", gate).status == status
    )


def test_a_scenario(here):
    (here / "main.json").write_text(cachecast.run(suite()).to_json())
    doubled = cachecast.run(suite(), {"token_scale": 2}, against="main.json")
    assert doubled.results["cost_change"][0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('{"format": 1, "results": []}', "needs one baseline"),
        (
            '{"format": 1, "results": [{"variant": "baseline", "cost": 0, "requests": 1}]}',
            "no cost",
        ),
        ('{"format": 1, "results": [{"vari', "no result"),
    ],
)
def test_a_file_that_gives_nothing_to_compare_with(logs, here, content, message):
    (here / "bad.json").write_text(content)
    with pytest.raises(cachecast.InputError, match=f"bad.json: .*{message}"):
        cachecast.replay("main.jsonl", against="bad.json")


def test_a_gate_without_a_file(logs):
    assert (
        "needs --against" in command("replay", "main.jsonl", "--set", "expect.cost_change=<0").err
    )


def usage_log(path, models, day="2026-12-01"):
    """A request every ten minutes, so that each finds its prefix expired."""
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 5000, "output_tokens": 100}
    lines = [
        {"time": f"{day}T10:{n}0:00Z", "model": model, "conversation": "a", "usage": usage}
        for n, model in enumerate(models)
    ]
    write_lines(path, lines)
    return path


@pytest.mark.parametrize(("now", "then"), [(2, 0), (0, 2)])
def test_a_move_to_or_from_a_model_without_a_price_is_no_change_in_cost(here, now, then):
    logs = [
        usage_log(here / name, (4 - unpriced) * [SONNET] + unpriced * ["our-own"])
        for name, unpriced in (("now.jsonl", now), ("then.jsonl", then))
    ]
    report = cachecast.replay(logs[0], against=logs[1])
    assert report.results["cost_change"][0] is None
    assert report.story.answer.startswith("The change in cost is not known")


def test_the_cost_of_each_request_is_that_of_those_with_a_price(here):
    more = usage_log(here / "more.jsonl", 4 * [SONNET] + ["our-own"])
    fewer = usage_log(here / "fewer.jsonl", 2 * [SONNET] + ["our-own"])
    row = cachecast.replay(more, against=fewer).findings.baseline
    assert (row["cost_change"], row["cost_per_request_change"]) == pytest.approx((1, 0))


def test_a_higher_price_is_not_blamed_on_misses(here):
    log = usage_log(here / "log.jsonl", 5 * [SONNET])
    (here / "before.json").write_text(cachecast.replay(log).to_json())
    report = cachecast.replay(
        log, {"prices": {"input": 4.5, "output": 22.5}}, against="before.json"
    )
    assert report.findings.against["miss"] is None
    assert "50% dearer, so the prices or the lengths differ" in report.story.answer
