"""Questions about a few of a recording's stops, answered without an array for each of them."""

import numpy as np
import polars as pl

from cachecast.cache.stops import Prompts
from cachecast.core.arrays import Bools, Ints, Keys


def owners_of(prompts: Prompts, indices: Ints) -> Ints:
    """Returns the request that each of these stops belongs to. All stops must lie end to end."""
    return prompts.end.searchsorted(indices, side="right")


def requests_with(prompts: Prompts, indices: Ints) -> Bools:
    """Returns which requests have any of these stops."""
    has_any = np.zeros(len(prompts.first), np.bool_)
    has_any[owners_of(prompts, indices)] = True
    return has_any


def are_among(keys: Keys, wanted: Keys) -> Bools:
    """Returns which keys are among those wanted. `np.isin` would sort them all."""
    return pl.Series(keys).is_in(pl.Series(wanted).implode()).to_numpy()
