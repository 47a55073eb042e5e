"""The file of requests that a run saves."""

import polars as pl
import pytest
from support import scenario, suite
from support.sessions import loop, replay

import cachecast


def test_saved_requests_add_up_to_the_bill(tmp_path):
    source = suite(workers=8) | {"variants": {"b": {"traffic.cases": 5}}}
    report = cachecast.run(source, save_requests=tmp_path / "r.parquet")
    costs = pl.read_parquet(tmp_path / "r.parquet", columns=["variant", "cost"])
    sums = costs.group_by("variant", maintain_order=True).sum()
    assert sums["cost"].to_list() == pytest.approx(report.results["cost"].to_list())
    assert [path.name for path in tmp_path.iterdir()] == ["r.parquet"]


@pytest.mark.parametrize(
    "traffic",
    [
        {"kind": "steady", "every": "60s"},
        {"kind": "workers", "count": 2, "think": "1h"},
        {"kind": "ci_suite", "cases": 3, "workers": 3},
        {"kind": "conversations", "count": 2, "turns": 1},
        {"kind": "conversations", "count": 2, "turns": 1, "concurrency": 2},
        {"kind": "trace", "path": "times.csv"},
    ],
    ids=lambda traffic: traffic["kind"],
)
def test_parquet_holds_what_csv_does_though_times_are_whole(here, traffic):
    (here / "times.csv").write_text("time\n0\n60\n7200\n")
    variants = {
        "odd times": {"traffic": {"kind": "poisson", "rate": "1/m"}},
        "none": {"traffic": {"kind": "poisson", "rate": "1e-9/h"}},
        "prefill": {"latency.prefill_tokens_per_second": 1000},
        "pings": {"keep_alive": {"every": "4m"}},
    }
    source = scenario(traffic=traffic, duration="3h", replications=1, variants=variants)
    cachecast.run(source, save_requests="r.parquet")
    cachecast.run(source, save_requests="r.csv")
    table = pl.read_parquet("r.parquet")
    assert (table["time"].dtype, table["cost"].dtype) == (pl.Float64, pl.Float64)
    assert table.equals(pl.read_csv("r.csv", schema=table.schema))


def test_a_replay_with_whole_times_is_saved_as_parquet(here):
    replay(here, loop([60, 400], bodies=False), save_requests="r.parquet")
    table = pl.read_parquet("r.parquet")
    assert table.select("time", "cause", "source").rows() == [
        (0, "cold", "log.jsonl"),
        (60, "cold", "log.jsonl"),
        (460, "expired", "log.jsonl"),
    ]
