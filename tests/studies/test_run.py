"""What `run` reports: its notes, its groups and the shipped scenarios."""

import pytest
from support import ROOT, baseline, scenario, suite
from support.scenarios import chat

import cachecast


def test_no_arrival_is_a_result_with_a_note():
    report = cachecast.run(scenario(duration="1ms", replications=3))
    assert report.results["cost"][0] == 0 and "No request arrived" in report.notes[0]


@pytest.mark.parametrize("path", sorted(ROOT.glob("scenarios/*.yaml")), ids=lambda path: path.stem)
def test_shipped_scenarios_run_and_fit_the_screen(path):
    report = cachecast.run(path, {"replications": 2})
    assert report.results["cost"].min() > 0
    assert max(map(len, report.to_text().splitlines())) <= 80


def test_the_quiet_endpoint_really_loses_money():
    assert baseline(ROOT / "scenarios/endpoint-quiet.yaml")["cost"] == 375


def test_groups_add_up_and_show_who_loses():
    source = scenario(
        populations={"tenant": {"count": 30, "zipf": 2}}, routing={"caches": 3, "by": "tenant"}
    )
    changes = {"prompt.system.per": "tenant"}
    whole = baseline(source, changes)
    for by, count in [("tenant", 30), ("cache", 3), ("day", 30)]:
        report = cachecast.run(source, changes, by=by)
        assert report.results[by].to_list() == list(range(1, count + 1))
        assert report.results["cost"].sum() == pytest.approx(whole["cost"])
    assert "loses money in 29 of 30" in cachecast.run(source, changes, by="tenant").to_text()
    assert cachecast.run(chat(turns=3), by="turn").results["read_tokens"].to_list() == [
        0,
        5500,
        6300,
    ]


def test_notes_say_what_is_ignored_or_not_comparable():
    notes = " ".join(cachecast.run(suite() | {"variants": {"b": {"model": "gpt-4o"}}}).notes)
    assert "ignores `cache`" in notes and "token_scale" in notes and "Assumed for gpt-4o" in notes


def test_workloads_without_a_label_are_a_group_of_their_own():
    judge = {"traffic": {"kind": "ci_suite", "cases": 10, "across": {"criterion": 3}}}
    chat = {"traffic": {"kind": "steady", "rate": "500/h"}}
    source = scenario(duration="1h", workloads={"judge": judge, "chat": chat})
    report = cachecast.run(source, by="criterion")
    assert dict(report.results["criterion", "requests"].rows()) == {0: 500, 1: 10, 2: 10, 3: 10}
    assert "The busiest has" not in report.to_text()


def test_a_long_tail_after_the_last_breakpoint_is_no_long_prefix():
    tail = {"name": "tail", "tokens": {"lognormal": {"median": 200, "p90": 2000}}, "per": "request"}
    source = scenario(model="nova-pro", traffic={"kind": "steady", "rate": "500/h"}, duration="1h")
    head = {"name": "head", "tokens": 15_000, "cache": True}
    cachecast.run(source | {"prompt": [head, tail]})
    with pytest.raises(cachecast.InputError, match="caches at most 20,000 tokens"):
        cachecast.run(source | {"prompt": [head, tail | {"cache": True}]})
