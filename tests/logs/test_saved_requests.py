"""The file of `--save-requests`, read as a log."""

import pytest
from support import command, rows

import cachecast

SCENARIO = {
    "model": "claude-sonnet-4-6",
    "traffic": {"kind": "steady", "every": "1m"},
    "duration": "10m",
    "prompt": [
        {"name": "system", "tokens": 4000, "cache": "1h"},
        {"name": "document", "tokens": 2000, "cache": True},
        {"name": "question", "tokens": 50, "per": "request"},
    ],
    "output_tokens": 100,
    "replications": 1,
}
INPUT = 4000 * 2 + 2000 * 1.25 + 9 * 6000 * 0.1 + 10 * 50


@pytest.mark.parametrize("name", ["requests.csv", "requests.parquet"])
def test_they_are_billed_what_the_run_cost(tmp_path, name):
    cachecast.run(SCENARIO, save_requests=tmp_path / name)
    row = rows(cachecast.replay(tmp_path / name, jobs=1))["baseline"]
    for column in ("billed_cost", "logged_cost", "cost"):
        assert row[column] == pytest.approx((INPUT * 3 + 1000 * 15) / 1e6)
    assert command("fit", tmp_path / name).status == 0


def test_a_model_on_a_host_is_not_billed_at_the_makers_price(tmp_path):
    model, path = "bedrock/claude-sonnet-4-6", tmp_path / "a.csv"
    ran = rows(cachecast.run(SCENARIO | {"model": model}, save_requests=path))["baseline"]
    assert "there is no price for" in cachecast.replay(path, jobs=1).story.answer
    row = rows(cachecast.replay(path, {"log.models": {ran["model"]: model}}, jobs=1))["baseline"]
    assert row["billed_cost"] == pytest.approx(ran["cost"])


def test_several_variants_are_not_added_up(tmp_path):
    scenario = SCENARIO | {"variants": {"longer": {"output_tokens": 200}}}
    cachecast.run(scenario, save_requests=tmp_path / "a.csv")
    with pytest.raises(cachecast.InputError, match=r"under 2 variants.*Keep only the rows of one"):
        cachecast.replay(tmp_path / "a.csv")
