"""The file of `--save-requests` holds what was simulated, and is never taken for a bill."""

import pytest
from support import suite
from support.formats import SAMPLES

import cachecast


@pytest.mark.parametrize("name", ["requests.csv", "requests.parquet"])
def test_it_is_refused_as_a_log(tmp_path, name):
    cachecast.run(suite(), save_requests=tmp_path / name)
    with pytest.raises(cachecast.InputError, match=r"requests\..*Use the log or the scenario"):
        cachecast.replay(tmp_path / name)


def test_it_does_not_double_the_bill_of_the_folder_that_it_was_saved_in(tmp_path):
    sample = SAMPLES["claude_code"]
    cachecast.replay(sample.written(tmp_path), save_requests=tmp_path / "requests.csv")
    assert cachecast.replay(tmp_path).findings.baseline["billed_cost"] == pytest.approx(sample.bill)
