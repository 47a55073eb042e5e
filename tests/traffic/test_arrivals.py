"""Open processes of arrivals, and recorded ones."""

import numpy as np
import pytest
from support import baseline, saved, scenario

import cachecast


def test_a_profile_keeps_the_mean_rate_and_its_hours():
    traffic = {"kind": "poisson", "rate": "20000/month", "profile": "Business hours"}
    source = scenario(traffic=traffic, start="2027-01-06T12:00+02:00")
    assert baseline(source)["requests"] == pytest.approx(20_000, rel=0.005)
    hours = np.array([float(row["time"]) for row in saved(cachecast.run, source)]) / 3600 + 60
    assert (hours % 168 < 120).all() and ((hours % 24 >= 9) & (hours % 24 < 17)).all()


@pytest.mark.parametrize(
    "traffic",
    [
        {"kind": "bursty", "rate": "2/h", "cv": 5},
        {"kind": "mmpp", "states": [{"rate": "8/h", "lasts": "6h"}, {"rate": 0, "lasts": "18h"}]},
    ],
)
def test_short_runs_keep_the_mean_rate(traffic):
    row = baseline(scenario(traffic=traffic, duration="10h", replications=4000))
    assert row["requests"] == pytest.approx(20, rel=0.06)


def test_azure_arrivals(data):
    traffic = {"kind": "trace", "path": data / "azure/AzureLLMInferenceTrace_code.csv"}
    row = baseline(scenario(traffic=traffic))
    assert (row["requests"], row["write_tokens"]) == (8819, 7 * 20_000)
