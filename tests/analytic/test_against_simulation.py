"""Theory and simulation agree on random scenarios."""

import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from hypothesis import assume, given, settings
from support import baseline
from support.strategies import OPEN, scenarios

import cachecast


def requests_of(source):
    with tempfile.TemporaryDirectory() as folder:
        cachecast.run(source | {"replications": 1}, save_requests=Path(folder, "r.csv"))
        return pl.read_csv(
            Path(folder, "r.csv"), columns=["time", "cost"], schema_overrides={"cost": pl.Float64}
        )


@settings(max_examples=80)
@given(scenarios(OPEN))
def test_simulation_agrees_with_theory(source):
    source |= {"duration": "122d"}
    expected = baseline(source | {"replications": 1})["analytic_cost"]
    assume(expected is not None)
    # Thirty stretches of four days, after two days in which the cold start is forgotten.
    stretch = ((pl.col("time") / 86400 - 2) // 4).alias("stretch")
    warm = (
        requests_of(source)
        .group_by(stretch)
        .agg(pl.len(), pl.sum("cost"))
        .filter(pl.col("stretch") >= 0)
    )
    counts, costs = warm["len"].to_numpy(), warm["cost"].to_numpy()
    each = expected / 122 / _daily_requests(source["traffic"])
    errors = (costs - each * counts) / counts.mean()
    bound = 5 * errors.std(ddof=1) / np.sqrt(30) + 30 * each / counts.sum()
    assert abs(errors.mean()) <= bound


def _daily_requests(traffic):
    def number(text):
        return float(re.findall(r"\d+", text)[-1])

    if "states" not in traffic:
        return 86400 / number(traffic.get("rate") or traffic["every"])
    stays = [number(state["lasts"]) for state in traffic["states"]]
    return np.average([86400 / number(state["rate"]) for state in traffic["states"]], weights=stays)
