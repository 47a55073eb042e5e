"""A batch, a replication or a whole run may have no request."""

import json
import math

import polars as pl
import pytest
from support import baseline, command, rows, scenario
from support.scenarios import HISTORY, SHARED, SYSTEM

import cachecast

NEVER = "1e-9/h"
NO_REQUEST = "No request arrived"
POISSON = {"kind": "poisson", "rate": NEVER}
TALKS = {"kind": "conversations", "rate": NEVER, "turns": 3, "think": "10m"}
HELPERS = {"helper": {"prompt": [SHARED, HISTORY]}}
STATES = [{"rate": 0, "lasts": "1h"}, {"rate": NEVER, "lasts": "1h"}]
TRAFFICS = {
    "poisson": POISSON,
    "profile": POISSON | {"profile": "business_hours"},
    "bursty": {"kind": "bursty", "rate": NEVER, "cv": 0.5},
    "mmpp": {"kind": "mmpp", "states": STATES},
    "conversations": TALKS,
    "tools": TALKS | {"tools": {"steps": 2}},
    "sub-agents": TALKS | {"subagents": HELPERS},
    "concurrency": TALKS | {"concurrency": 2},
}
SETTINGS = {
    "plain": {},
    "pings": {"keep_alive": {"every": "4m"}},
    "routing": {"routing": {"caches": 3, "by": "tenant", "failover": "10%"}},
    "cache key": {"model": "gpt-4o", "cache_key": {"by": "tenant"}},
    "mix": {"model": {"mix": {"claude-sonnet-4-6": 0.5, "gpt-5.6-sol": 0.5}}},
    "prefill": {"latency": {"prefill_tokens_per_second": 5000}},
}


def quiet(traffic, **keys):
    own = {"name": "own", "tokens": {"exponential": 500}, "per": "tenant", "changes": "10%"}
    prompt = [SYSTEM, own]
    if traffic["kind"] == "conversations":
        prompt.append(HISTORY)
    usual = {"populations": {"tenant": {"count": 3, "zipf": 1}}, "duration": "1d"}
    return scenario(traffic=traffic, prompt=prompt, replications=3) | usual | keys


@pytest.mark.parametrize("traffic", TRAFFICS)
def test_no_request_costs_nothing(traffic):
    report = cachecast.run(quiet(TRAFFICS[traffic], variants=SETTINGS))
    for row in rows(report).values():
        assert (row["requests"], row["pings"], row["cost"], row["misses"]) == (0, 0, 0, [])
    assert any(NO_REQUEST in note for note in report.notes)


@pytest.mark.parametrize("traffic", [POISSON, TALKS], ids=["poisson", "conversations"])
@pytest.mark.parametrize(
    "words",
    [
        ["run", "--format", "csv"],
        ["run", "--format", "markdown"],
        ["run", "--by", "tenant"],
        ["run", "--by", "day", "--html", "page.html"],
        ["sweep", "--vary", "prompt.system.tokens=2k,9k", "--html", "page.html"],
        ["sweep", "--vary", "duration=1s,1h", "--vary", "routing.caches=1,2"],
        ["optimize"],
    ],
    ids=" ".join,
)
def test_every_command_says_that_none_arrived(here, words, traffic):
    source = quiet(traffic, keep_alive={"every": "4m"}, variants={"no pings": {"keep_alive": None}})
    (here / "scenario.yaml").write_text(json.dumps(source))
    done = command(*words)
    assert done.status == 0 and NO_REQUEST in done.err
    assert not {"nan", "inf", "$nan", "nan%", "inf%"} & set(done.out.lower().split())


@pytest.mark.parametrize(("name", "read"), [("r.csv", pl.read_csv), ("r.parquet", pl.read_parquet)])
def test_the_saved_file_has_its_columns_and_no_row(here, name, read):
    cachecast.run(quiet(POISSON), save_requests=name)
    none = read(name)
    cachecast.run(quiet(POISSON | {"rate": "1/m"}), save_requests=name)
    assert none.is_empty() and not read(name).is_empty() and none.columns == read(name).columns


def test_empty_replications_count_in_the_mean():
    """Six in ten have no request. The others' requests all write, but for one in 60,000."""
    row = baseline(scenario(traffic={"kind": "poisson", "rate": "0.5/month"}, replications=1000))
    assert row["requests"] == pytest.approx(0.5, abs=4 * math.sqrt(0.5 / 1000))
    assert row["cost"] == pytest.approx(row["requests"] * 20_000 * 3.75e-6)
    assert row["cost_p05"] == 0


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("traffic", ["poisson", "sub-agents"])
def test_an_empty_workload_changes_nothing(traffic, settings):
    empty = quiet(TRAFFICS[traffic])
    empty = {"traffic": empty["traffic"], "prompt": empty["prompt"]}
    source = quiet({"kind": "poisson", "rate": "5/h"}) | SETTINGS[settings]
    alone = baseline(source | {"workloads": {"busy": {}}})
    beside = cachecast.run(source | {"workloads": {"empty": empty, "busy": {}}}, by="workload")
    (busy,) = beside.results.to_dicts()
    assert busy["workload"] == "busy"
    for column in ("requests", "pings", "read_tokens", "cost"):
        assert busy[column] == pytest.approx(alone[column])


def test_a_sub_agent_that_is_never_started():
    helpers = {"helper": HELPERS["helper"] | {"chance": 0}}
    traffic = {"kind": "conversations", "count": 2, "turns": 3, "subagents": helpers}
    assert baseline(quiet(traffic, keep_alive={"every": "4m"}))["requests"] == 6


@pytest.mark.parametrize("by", ["day", "hour"])
def test_a_duration_shorter_than_an_instant_has_a_first_day(by):
    report = cachecast.run(scenario(duration="0.0001ms", replications=2), by=by)
    assert report.results["requests"].to_list() == [0]
