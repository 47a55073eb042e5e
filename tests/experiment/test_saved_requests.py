"""The file of requests that a run saves."""

import polars as pl
import pytest
from support import suite

import cachecast


def test_saved_requests_add_up_to_the_bill(tmp_path):
    source = suite(workers=8) | {"variants": {"b": {"traffic.cases": 5}}}
    report = cachecast.run(source, save_requests=tmp_path / "r.parquet")
    costs = pl.read_parquet(tmp_path / "r.parquet", columns=["variant", "cost"])
    sums = costs.group_by("variant", maintain_order=True).sum()
    assert sums["cost"].to_list() == pytest.approx(report.results["cost"].to_list())
    assert [path.name for path in tmp_path.iterdir()] == ["r.parquet"]
