"""What a reader is told: the notes that matter, the trade-offs, and rates in their own unit."""

import json

import pytest
from support import baseline, command, rows, scenario, suite
from support.scenarios import chat

import cachecast


def assumed(notes):
    return [note for note in notes if note.startswith("Assumed")]


def test_only_assumptions_that_could_change_the_answer_are_shown():
    assert assumed(cachecast.run(suite()).main_notes) == []
    report = cachecast.run(scenario() | {"model": "gemini-3.5-flash", "replications": 5})
    first, second = assumed(report.main_notes)
    assert "idle minutes" in first
    assert "miss by chance" in second
    assert len(assumed(report.notes)) > 2


def test_every_warning_is_shown_and_the_rest_come_on_request(here):
    (here / "s.yaml").write_text(json.dumps(suite() | {"duration": "10s"}))
    brief, full = command("run", "s.yaml").err, command("run", "s.yaml", "--notes").err
    assert "requests were left out" in brief
    assert "--notes" in brief
    assert "has room for everything" not in brief
    notes = json.loads(command("run", "s.yaml", "--format", "json").out)["notes"]
    assert full.strip().splitlines() == notes
    assert "has room for everything" in full


def test_new_text_in_a_conversation_is_no_miss():
    report = cachecast.run(chat())
    row = rows(report)["baseline"]
    assert [(miss["segment"], miss["requests"]) for miss in row["misses"]] == [("system", 1)]
    # The first call's message is with its prefix, and the last one's is never sent again.
    assert row["new_text_cost"] == pytest.approx(8 * 800 * 1.15 * 3e-6)
    assert "missed" not in report.to_text()


def test_the_workloads_add_up_to_the_bill():
    workloads = {"web": {}, "ci": {"traffic": suite()["traffic"]}}
    found = json.loads(cachecast.run(scenario(workloads=workloads, duration="1d")).to_json())
    for column in ("cost", "requests", "read_tokens"):
        parts = sum(row[column] for row in found["workloads"])
        assert parts == pytest.approx(found["results"][0][column])


def test_a_suite_in_a_batch_is_a_row_with_a_catch_and_never_the_advice():
    source = suite(cases=20) | {"output_tokens": 1000}
    report = cachecast.optimize(source)
    found = json.loads(report.to_json())
    (batch,) = found["trade_offs"]
    assert [row["variant"] for row in found["results"]] == ["baseline"]
    assert batch["cost_without_cache"] == pytest.approx(20 * (3400 * 3 + 1000 * 15) / 2e6)
    assert batch["cost_worst"] > batch["cost"] > batch["cost_best"]
    assert "batch *" in report.to_text()
    (live,) = json.loads(cachecast.optimize(source | {"batch": True}).to_json())["trade_offs"]
    assert live["cost"] == pytest.approx(baseline(source)["cost"])


def test_cases_that_need_their_replies_get_no_batch():
    assert "trade_offs" not in json.loads(cachecast.optimize(suite(cases=5, calls=2)).to_json())


@pytest.mark.parametrize(("rate", "unit"), [("5000/month", "/month"), ("0.1 rpm", "/min")])
def test_rates_are_printed_in_the_users_own_unit(rate, unit):
    source = scenario(traffic={"kind": "poisson", "rate": rate}, replications=3)
    for report in (
        cachecast.optimize(source),
        cachecast.sweep(source, {"traffic.rate": f"{rate}..1/s"}, {"duration": "1d"}, points=2),
        cachecast.estimate("claude-sonnet-4-6", "20k", rate=rate),
    ):
        text = report.to_text(500)
        assert unit in text
        assert "/h" not in text
        assert "/s" not in text
