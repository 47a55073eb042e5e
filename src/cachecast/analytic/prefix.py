"""Chooses the closed form for one prefix of a scenario, or finds that none is exact.

Populations and routing divide the requests into groups, each with an entry of its own. A share is
the part p of all requests that one group sends.
"""

import math
from functools import reduce

import numpy as np

from cachecast.analytic import arrivals
from cachecast.analytic.arrivals import Entry, Gaps
from cachecast.analytic.suite import suite_hit_rate
from cachecast.core.arrays import Floats
from cachecast.scenario.parts import Part
from cachecast.traffic.arrivals.bursty import Bursty
from cachecast.traffic.arrivals.mmpp import Mmpp
from cachecast.traffic.arrivals.poisson import Poisson
from cachecast.traffic.arrivals.steady import Steady
from cachecast.traffic.closed_loops.ci_suite import CiSuite
from cachecast.traffic.segment import Segment

_MOST_GROUPS = 10_000_000
_NEGLIGIBLE_SHARE = 1e-15
_ROUNDING_ERROR = 1e-9


def never_repeats(part: Part, segments: list[Segment]) -> bool:
    """Returns whether no two requests have the same content in all these segments."""
    return part.traffic.never_repeats(_labels(segments))


def hit_rate(part: Part, segments: list[Segment], entry: Entry) -> float | None:
    """Returns the share of requests that find a readable entry for the prefix of these segments.

    Returns None if no closed form is exact.
    """
    if never_repeats(part, segments):
        return 0.0
    may_expire_unready = entry.delay > 0 and entry.delay >= entry.shortest_life
    if may_expire_unready or any(segment.changes for segment in segments):
        return None
    if isinstance(part.traffic, CiSuite):
        if _labels(segments) or _clock_periods(segments):
            return None
        return suite_hit_rate(part, part.traffic, entry)
    return _mean_over_shares(part, segments, entry)


def _labels(segments: list[Segment]) -> set[str]:
    """Returns what the segments' content differs by, such as the tenant."""
    return {label for segment in segments for label in segment.per}


def _clock_periods(segments: list[Segment]) -> list[float]:
    """Returns the seconds between changes, for each segment that changes by the clock."""
    return [segment.every for segment in segments if segment.every]


def _tick_together(periods: list[float]) -> bool:
    """Returns whether all periods are multiples of the shortest, so that it alone matters."""
    if not periods:
        return True
    shortest = min(periods)
    ratios = [period / shortest for period in periods]
    return all(abs(ratio - round(ratio)) <= _ROUNDING_ERROR for ratio in ratios)


def _mean_over_shares(part: Part, segments: list[Segment], entry: Entry) -> float | None:
    """Returns the mean hit rate over the shares p, each with the arrivals thinned to p."""
    labels = _labels(segments)
    periods = _clock_periods(segments)
    labels_without_shares = labels - part.settings.populations.keys()
    if labels_without_shares or not _tick_together(periods):
        return None
    groups = _shares_and_weights(_splits(part, labels))
    if groups is None:
        return None
    shares, weights = groups
    hit_rates = _by_arrivals(part, shares, entry, clock=min(periods, default=None))
    if hit_rates is None or not np.isfinite(hit_rates).all():
        return None
    return float(np.clip((weights * hit_rates).sum(), 0, 1))


def _splits(part: Part, labels: set[str]) -> list[Floats]:
    """Returns the shares into which each population, and the routing, divides the requests."""
    populations = part.settings.populations
    routing = part.settings.routing
    splits = [populations[label].shares for label in sorted(labels)]
    if routing.by == "random":
        splits.append(np.full(routing.caches, 1 / routing.caches))
    elif routing.by in populations and routing.by not in labels:
        # Members share the prefix, but only with those that are routed to the same cache.
        member_shares = populations[routing.by].shares
        cache_of_member = np.arange(len(member_shares)) % routing.caches
        splits.append(np.bincount(cache_of_member, weights=member_shares).astype(float))
    return splits


def _shares_and_weights(splits: list[Floats]) -> tuple[Floats, Floats] | None:
    """Returns the share of one group of each size, and the share of all such groups together.

    A group takes one member from each split. Returns None if there are too many groups.
    """
    # The members of an even split are all alike, so one of them can stand for the others.
    even_share = math.prod(split[0] for split in splits if split.min() == split.max())
    uneven = [split for split in splits if split.min() < split.max()]
    if math.prod(map(len, uneven)) > _MOST_GROUPS:
        return None
    weights = reduce(np.multiply.outer, uneven, np.ones(1)).ravel()
    weights = weights[weights > _NEGLIGIBLE_SHARE]
    return weights * even_share, weights


def _by_arrivals(part: Part, shares: Floats, entry: Entry, clock: float | None) -> Floats | None:
    """Returns the hit rate of each share, by the form for the part's kind of arrivals.

    `clock` is the seconds between changes of the prefix, if it changes by the clock.
    """
    traffic = part.traffic
    # With n caches in turn, the gap that one of them sees is the sum of n.
    in_turn = 1
    if part.settings.routing.by == "round_robin":
        in_turn = part.settings.routing.caches
    match traffic:
        case Poisson(profile=None) | Bursty(cv=1) if in_turn == 1:
            if clock:
                return arrivals.poisson_with_clock(traffic.rate, shares, entry, clock)
            return arrivals.poisson(traffic.rate, shares, entry)
        case _ if clock:  # only Poisson arrivals have a form with a clock
            return None
        case Mmpp() if in_turn == 1:
            rates, stays = np.array([(state.rate, state.lasts) for state in traffic.states]).T
            return arrivals.mmpp(rates, stays, shares, entry)
        case Poisson(profile=None):
            gaps = Gaps(mean=in_turn / traffic.rate, shape=in_turn)
        case Bursty():
            gaps = Gaps(mean=in_turn / traffic.rate, shape=in_turn / traffic.cv**2)
        case Steady():
            gaps = Gaps(mean=in_turn * traffic.gap, shape=math.inf)
        case _:
            return None
    return arrivals.renewal(gaps, shares, entry)
