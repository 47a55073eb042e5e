"""What the charts draw, and that their numbers are the report's."""

import math
import re
from xml.etree import ElementTree

import pytest
from support import scenario, suite
from support.scenarios import PARALLEL

import cachecast
from cachecast.core.money import money
from cachecast.experiment import budget
from cachecast.report.charts import style
from cachecast.report.charts.bars import Bar, bar_chart
from cachecast.report.charts.figures import figures_of
from cachecast.studies.over_time import over_time

SYSTEM = {"name": "system", "tokens": 5000, "cache": True}
ENDPOINT = {
    "model": "claude-sonnet-4-6",
    "traffic": {"kind": "poisson", "rate": "6/h"},
    "prompt": [SYSTEM],
    "duration": "7d",
    "replications": 4,
}
OFFICE = {"kind": "poisson", "rate": "200/day", "profile": "business_hours"}
MODELS = ["claude-sonnet-4-6", "gpt-5.1"]


def words_in(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


def titles(report):
    return [figure.title for figure in figures_of(report.findings)]


def chart_of(report, title):
    (figure,) = [each for each in figures_of(report.findings) if each.title.startswith(title)]
    return figure.chart


def marks(chart, field):
    """Returns the rows of the chart's data that have this field."""
    datasets = chart.to_dict(validate=False)["datasets"].values()
    return [row for rows in datasets for row in rows if field in row]


def bars(chart):
    return [(row["name"], row["value"]) for row in marks(chart, "name")]


@pytest.fixture(scope="module")
def mixed():
    own_prompt = [SYSTEM | {"name": "rules"}]
    workloads = {"office": {"traffic": OFFICE}, "night": {"prompt": own_prompt}}
    variants = {"long": {"prompt.system.cache": "1h"}}
    return cachecast.run(ENDPOINT | {"workloads": workloads, "variants": variants})


def test_plots(tmp_path):
    cachecast.run(PARALLEL).plot(tmp_path / "run.svg")
    assert all(
        word in words_in(tmp_path / "run.svg")
        for word in ("$0.75", "race", "worker 16", "shared entry")
    )
    sweep = cachecast.sweep(scenario(), "traffic.rate=1/h..50/h", points=5)
    sweep.plot(tmp_path / "sweep.svg")
    turn = re.search(r"Below ([\d.]+)/h", sweep.to_text())[1]
    # A cost that is 0.5% off moves this break-even by 2.3%, which is two standard errors.
    assert float(turn) == pytest.approx(-12 * math.log(1 - 0.25 / 1.15), rel=0.03)
    assert all(word in words_in(tmp_path / "sweep.svg") for word in ("no cache", "theory", turn))
    assert "* baseline" in sweep.to_text()
    cachecast.sweep(suite(), ["traffic.workers=1,200", "traffic.cases=1,200"]).plot(
        tmp_path / "grid.png"
    )
    assert (tmp_path / "grid.png").read_bytes().startswith(b"\x89PNG")


def test_the_bill_of_a_replay_has_one_bar_for_no_cache(tmp_path):
    log = tmp_path / "u.csv"
    log.write_text("time,model,prompt_tokens,cached_tokens\n0,gpt-5.1,8888000,2000000\n")
    cachecast.replay(log).plot(tmp_path / "bill.svg")
    assert (tmp_path / "bill.svg").read_text().count(">$11.11</text>") == 1


def test_the_bars_of_choices_and_workloads_are_the_rows(mixed):
    found = mixed.findings
    baseline, long = found.rows
    assert bars(chart_of(mixed, "What each choice")) == [
        ("long", long["cost"]),
        ("baseline", baseline["cost"]),
        ("no cache", baseline["cost_without_cache"]),
    ]
    by_workload = [(row["workload"], row["cost"]) for row in found.workloads]
    assert sorted(bars(chart_of(mixed, "What each workload"))) == sorted(by_workload)


def test_first_uses_are_not_drawn_as_misses(mixed):
    misses = [row["misses"] for row in mixed.findings.rows]
    assert any(miss["cause"] == "cold" for miss in misses[0])
    expired = [sum(miss["cost"] for miss in own if miss["cause"] == "expired") for own in misses]
    drawn = bars(chart_of(mixed, "What misses cost"))
    assert [value for _, value in drawn] == pytest.approx(expired)


def test_spend_over_time_adds_up_to_each_variants_cost(mixed):
    spent = over_time(mixed.findings, ["baseline", "long"])
    for row in mixed.findings.rows:
        days = [day["cost"] for day in spent.steps[row["variant"]]]
        assert len(days) == 7 and sum(days) == pytest.approx(row["cost"])
        assert max(days[5:]) < min(days[:5])  # the weekend
    drawn = sorted(marks(chart_of(mixed, "Cost in each day"), "value"), key=lambda mark: mark["x"])
    assert [mark["value"] for mark in drawn] == [day["cost"] for day in spent.steps["baseline"]]


def test_what_is_spent_after_the_period_is_not_put_on_its_last_day():
    traffic = {"kind": "conversations", "arrivals": OFFICE, "turns": 3, "think": "3d"}
    history = {"name": "history", "adds": 100}
    found = cachecast.run(ENDPOINT | {"traffic": traffic, "prompt": [SYSTEM, history]}).findings
    spent = over_time(found, ["baseline"])
    days, later = sum(day["cost"] for day in spent.steps["baseline"]), spent.later["baseline"]
    assert later > 0 and days + later == pytest.approx(found.baseline["cost"])


def test_spend_over_time_keeps_to_its_budget_and_says_so(mixed, monkeypatch):
    one_run = budget.total_effort(mixed.findings.plans.values())
    monkeypatch.setattr(budget, "SPEND_OVER_TIME", 1.5 * one_run)
    (figure,) = [each for each in figures_of(mixed.findings) if "each day" in each.title]
    assert "One simulated week. The totals above are the mean of 4" in figure.subtitle
    monkeypatch.setattr(budget, "SPEND_OVER_TIME", 0)
    assert not any("each day" in title for title in titles(mixed))


def test_sparse_even_traffic_has_a_timeline_and_mixed_traffic_has_days(mixed):
    assert titles(cachecast.run(ENDPOINT)) == [
        "What this costs a week",
        "The first 30 requests, for the baseline",
    ]
    assert not any(title.startswith("The first") for title in titles(mixed))


def test_a_logs_days_are_its_bill_with_a_gap_for_each_idle_day(tmp_path):
    log = tmp_path / "u.csv"
    lines = [f"2026-12-0{day}T09:00:00Z,gpt-5.1,{day}0000,0\n" for day in (1, 2, 5)]
    log.write_text("time,model,prompt_tokens,cached_tokens\n" + "".join(lines))
    report = cachecast.replay(log)
    chart = chart_of(report, "The bill, by day")
    first, second, last = sorted(marks(chart, "value"), key=lambda mark: mark["x"])
    days = report.findings.spending.by_day
    assert [first["value"], second["value"], last["value"]] == [day["cost"] for day in days]
    assert last["x"] - second["x"] == pytest.approx(3 * (second["x"] - first["x"]))
    assert "5 Dec" in [mark["text"] for mark in marks(chart, "text")]


def test_models_are_drawn_in_dollars():
    swept = cachecast.sweep(ENDPOINT, {"model": MODELS})
    costs = sorted(row["cost"] for row in swept.findings.rows)
    assert [value for _, value in bars(chart_of(swept, "Cost a week by model"))] == costs

    compared = cachecast.compare(suite(), MODELS)
    found = compared.findings
    drawn = {mark["name"]: mark for mark in marks(chart_of(compared, "What each model"), "name")}
    assert [drawn[row["variant"]]["value"] for row in found.rows] == [r["cost"] for r in found.rows]
    (other,) = [row for row in found.rows if row["variant"] == "gpt-5.1"]
    ends = f"({money(other['cost_best'])} to {money(other['cost_worst'])})"
    assert ends in drawn["gpt-5.1"]["text"] and "<svg" in compared.to_html()


def test_the_tornado_has_both_ends_of_each_guess_in_the_order_of_their_effect():
    report = cachecast.sensitivity(
        ENDPOINT | {"output_tokens": 100, "variants": {"same": {}}},
        ["output_tokens=90..110", "traffic.rate=3/h..12/h"],
    )
    chart = chart_of(report, "How far each guess")
    drawn = sorted({(mark["y"], mark["cost"]) for mark in marks(chart, "cost")})
    ends = [sorted([row["cost_at_low"], row["cost_at_high"]]) for row in report.findings.rows]
    assert [cost for _, cost in drawn] == [*ends[0], *ends[1]]
    assert "at 12/h" in report.to_html()


@pytest.mark.parametrize(("longest", "is_cut"), [(30, False), (70, True)])
def test_a_bar_that_would_flatten_the_others_is_cut_and_says_so(longest, is_cut):
    chart = bar_chart([Bar("a", 5), Bar("b", 10), Bar("c", longest)])
    a, b, c = [mark["x2"] for mark in marks(chart, "part")]
    assert b == pytest.approx(2 * a)
    assert (c < b * longest / 10 - 1) == is_cut
    label = marks(chart, "name")[-1]["text"]
    assert label.startswith(money(longest)) and ("cut" in label) == is_cut


def test_no_colour_has_two_meanings():
    colours = [*style.CLASS_COLOURS.values(), *style.TIMELINE_COLOURS.values()]
    colours += [*style.VARIANT_COLOURS, style.TOTAL_COLOUR, style.GAIN_COLOUR, style.LOSS_COLOUR]
    assert len(set(colours)) == len(colours)
