"""The columns on what traffic needs in rate limits, and how long its replies take to begin."""

from collections.abc import Sequence

import numpy as np

from cachecast.experiment.intervals import usual_range
from cachecast.experiment.load import Load
from cachecast.experiment.peaks import MEASURES
from cachecast.experiment.sample import Sample
from cachecast.experiment.waits import Waits
from cachecast.studies.results.findings import Row

_PERCENTILES = (50, 95)


def capacity_columns(sample: Sample) -> Row:
    """Returns the columns that the sample's metered replications can fill."""
    loads = sample.loads
    peaks = np.array([load.peaks for load in loads], np.float64)
    columns = _waits(loads)
    if not peaks.any():  # nothing was metered, or all went in batches
        return columns
    for measure, values in zip(MEASURES, peaks.T, strict=True):
        columns[f"peak_{measure}_per_minute"] = np.median(values)
        if usual := usual_range(values, sample.random):
            _, columns[f"peak_{measure}_per_minute_p95"] = usual
    return columns | _busiest_cache(loads)


def _busiest_cache(loads: Sequence[Load]) -> Row:
    busiest = [load.busiest_cache for load in loads if load.busiest_cache]
    if not busiest:
        return {}
    peaks = np.median([each.peaks for each in busiest], axis=0)
    columns = {f"busiest_cache_{m}_per_minute": p for m, p in zip(MEASURES, peaks, strict=True)}
    return columns | {"busiest_cache_share": np.mean([each.share for each in busiest])}


def _waits(loads: Sequence[Load]) -> Row:
    cached = sum((load.first_tokens for load in loads), Waits())
    uncached = sum((load.first_tokens_without_cache for load in loads), Waits())
    columns: Row = {}
    for percent in _PERCENTILES:
        columns[f"first_token_p{percent}"] = cached.percentile(percent)
        columns[f"first_token_p{percent}_without_cache"] = uncached.percentile(percent)
    return columns
