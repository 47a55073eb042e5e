"""Says when an estimate of a prefix is too near a model's minimum to tell whether it is cached."""

import numpy as np
from numpy.typing import ArrayLike

from cachecast.providers.model import Model
from cachecast.wire.tokens.counter import counter_for


def near_minimum(prefixes: ArrayLike, model: Model, fewest: float = 1) -> list[str]:
    """Returns a sentence if at least so many of these estimates may lie on either side of it."""
    minimum, spread = model.rules.min_tokens, counter_for(model).spread
    tokens = np.asarray(prefixes)
    near = tokens[(tokens * spread.best < minimum) & (minimum <= tokens * spread.worst)]
    if len(near) < fewest:
        return []
    return [
        f"A prefix of about {np.median(near):,.0f} tokens is too near the minimum of {minimum:,} "
        f"on {model.name} to tell whether it is cached."
    ]
