"""`scale`, and a workload's own routing."""

import json

import polars as pl
import pytest
from support import baseline, scenario, suite
from support.scenarios import SYSTEM, chat

import cachecast


def traffics(factor):
    rate = f"{6 * factor}/h"
    return [
        {"kind": "poisson", "rate": rate, "profile": "business_hours"},
        {"kind": "steady", "rate": rate},
        {"kind": "steady", "every": f"{12 / factor}m"},
        {"kind": "bursty", "rate": rate, "cv": 3},
        {"kind": "mmpp", "states": [{"rate": rate, "lasts": "1h"}, {"rate": 0, "lasts": "2h"}]},
        {"kind": "conversations", "rate": rate, "turns": 2},
        {"kind": "conversations", "arrivals": {"kind": "steady", "rate": rate}, "turns": 2},
    ]


@pytest.mark.parametrize(("slow", "fast"), list(zip(traffics(1), traffics(4), strict=True)))
def test_scale_is_the_same_as_a_higher_rate_in_theory_too(slow, fast):
    scaled = baseline(scenario(traffic=slow, scale=4, replications=2))
    assert scaled == baseline(scenario(traffic=fast, replications=2))


def test_scale_names_the_workloads_that_have_no_rate_and_is_refused_if_none_has():
    steady = {"traffic": {"kind": "steady", "rate": "1/m"}}
    source = suite(SYSTEM) | {"duration": "1h", "scale": 2}
    report = cachecast.run(source | {"workloads": {"web": steady, "ci": {}}})
    assert report.results["requests"][0] == 120 + 200
    assert any("leaves the workload `ci`" in note for note in report.main_notes)
    with pytest.raises(cachecast.InputError, match="scale: multiplies rates"):
        cachecast.run(source)


def two_workloads(own_routing):
    talk = chat(count=6, turns=4)
    return scenario(
        duration="1h",
        routing={"caches": 3, "by": "round_robin"},
        workloads={
            "web": {"traffic": {"kind": "steady", "rate": "1/m"}, "prompt": [SYSTEM]},
            "chat": {"traffic": talk["traffic"], "prompt": talk["prompt"], "routing": own_routing},
        },
    )


def test_a_workload_chooses_among_the_shared_caches_in_its_own_way(here):
    cachecast.run(two_workloads({"by": "conversation"}), save_requests="r.csv")
    saved = pl.read_csv("r.csv", infer_schema_length=None)
    assert saved.filter(workload="web")["cache"].to_list() == [1, 2, 3] * 20
    talk = saved.filter(workload="chat")
    caches = talk.group_by("conversation").agg(pl.col("cache").unique()).sort("conversation")
    assert caches["cache"].to_list() == [[1], [2], [3]] * 2
    # The web's fourth request finds the prefix that both share in every cache.
    assert saved.filter(workload="web")["write_tokens"].to_list() == [5000] + [0] * 59


def test_a_workload_with_fewer_caches_uses_the_first(here):
    report = cachecast.run(two_workloads({"caches": 1}), save_requests="r.csv")
    assert set(pl.read_csv("r.csv").filter(workload="chat")["cache"]) == {1}
    assert any("`web` uses 3 and `chat` uses 1" in note for note in report.notes)


def test_optimize_routes_conversations_where_the_workloads_share_no_label():
    source = two_workloads(None) | {"routing": {"caches": 5, "by": "round_robin"}}
    report = cachecast.optimize(source)
    steps = " ".join(step["change"] for step in json.loads(report.to_json())["steps"])
    assert "In chat: route each conversation to the same cache every time." in steps
    assert report.scenario.workloads["chat"].routing.by == "conversation"
    assert "The busiest cache gets" in report.to_text(500)


def test_saved_requests_have_populations_and_labels_without_hiding_a_column(here):
    source = suite(SYSTEM | {"per": ["tenant", "cost"]}, cases=4, workers=2)
    source["populations"] = {"tenant": {"count": 1}, "cost": {"count": 1}}
    cachecast.run(source, save_requests="r.parquet")
    saved = pl.read_parquet("r.parquet")
    assert saved["tenant"].to_list() == saved["population.cost"].to_list() == [1] * 4
    assert saved["case"].to_list() == [1, 2, 3, 4]
    assert saved["conversation"].null_count() == 4
    assert saved["cost"].sum() == pytest.approx(0.015 * (2 * 1.25 + 2 * 0.1))


def test_no_two_workloads_share_the_number_of_a_conversation(here):
    cachecast.run(chat(count=3) | {"workloads": {"a": {}, "b": {}}}, save_requests="r.csv")
    assert pl.read_csv("r.csv")["conversation"].value_counts()["count"].to_list() == [10] * 6
