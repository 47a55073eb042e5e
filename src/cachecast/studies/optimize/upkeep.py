"""The ways to keep an entry alive that are worth trying, for a scenario and for a log alike."""

from collections.abc import Iterable, Sequence

from cachecast.core.quantities import HOUR, MINUTE
from cachecast.providers.model import Model

PING_COUNTS = (1, 2, 3, 4, 6, 8, 11, 16, 30, 100)
FIRST_PINGS = 8
"""The number that is tried first, before any is refined."""
RENTED_LIFETIMES = (5 * MINUTE, 15 * MINUTE, HOUR, 4 * HOUR, 24 * HOUR)
# Pings come a second apart at least, and just inside the lifetime.
_SHORTEST_PINGED = 2


def pingable(lifetimes: Sequence[float]) -> float | None:
    """Returns the shortest of these lifetimes, or None if pings cannot keep up with it."""
    if not lifetimes or min(lifetimes) < _SHORTEST_PINGED:
        return None
    return min(lifetimes)


def ping_lifetimes(lifetime: float, models: Iterable[Model]) -> list[float]:
    """Returns the lifetimes for which pings are worth timing.

    They are the given one, and each age on a model's survival curve at which some entries are still
    alive.
    """
    by_chance = [age for model in models for age, alive in model.rules.curve if alive > 0]
    return list(dict.fromkeys([lifetime, *by_chance]))
