"""The columns on what traffic needs in rate limits, and how long its replies take to begin."""

from collections.abc import Sequence

import numpy as np

from cachecast.core.arrays import Floats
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
    columns |= _peak_columns("peak", peaks, sample.random)
    if busiest := [load.busiest_cache for load in loads if load.busiest_cache]:
        cache_peaks = np.array([each.peaks for each in busiest], np.float64)
        columns |= _peak_columns("busiest_cache", cache_peaks, sample.random)
        columns["busiest_cache_share"] = np.mean([each.share for each in busiest])
    return columns


def _peak_columns(prefix: str, peaks: Floats, is_random: bool) -> Row:
    """Returns the typical and the high value of each peak, given by replication and measure."""
    columns: Row = {}
    for measure, values in zip(MEASURES, peaks.T, strict=True):
        columns[f"{prefix}_{measure}_per_minute"] = np.median(values)
        if usual := usual_range(values, is_random):
            _, columns[f"{prefix}_{measure}_per_minute_p95"] = usual
    return columns


def _waits(loads: Sequence[Load]) -> Row:
    cached = sum((load.first_tokens for load in loads), Waits())
    uncached = sum((load.first_tokens_without_cache for load in loads), Waits())
    columns: Row = {}
    for percent in _PERCENTILES:
        columns[f"first_token_p{percent}"] = cached.percentile(percent)
        columns[f"first_token_p{percent}_without_cache"] = uncached.percentile(percent)
    return columns
