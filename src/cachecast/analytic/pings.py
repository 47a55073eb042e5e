"""The closed form for a prefix that is kept alive by up to K pings, one every τ seconds.

The lifetime becomes Kτ + T, and the k-th ping is sent when a gap exceeds kτ.
"""

from typing import NamedTuple

from cachecast.analytic.arrivals import Entry
from cachecast.analytic.prefix import hit_rate, never_repeats
from cachecast.core.arrays import INSTANT
from cachecast.providers.rules import Rules
from cachecast.scenario.parts import Part
from cachecast.traffic.segment import Segment

# Each ping takes a closed form of its own, which is slow over a large population.
_MOST_PINGS_WITH_POPULATIONS = 20


class Reads(NamedTuple):
    """Says how often a prefix is read, for each request: by the request itself, and by pings."""

    hit_rate: float
    pings: float


def reads_of(part: Part, segments: list[Segment], entry: Entry, rules: Rules) -> Reads | None:
    """Returns the reads of a prefix under the part's pings, if any, or None if no form is exact."""
    keep_alive = part.settings.keep_alive
    pings = 0.0
    if keep_alive and keep_alive.max_pings and not never_repeats(part, segments):
        if not _has_form(part, segments, entry, rules) or entry.delay >= keep_alive.every:
            return None
        sent = _pings_per_request(part, segments, keep_alive.every, keep_alive.max_pings)
        if sent is None:
            return None
        pings = sent
        # To the requests, a pinged entry is one with a longer lifetime.
        lifetime = keep_alive.max_pings * keep_alive.every + entry.shortest_life
        entry = entry._replace(curve=[(lifetime, 0)])
    rate = hit_rate(part, segments, entry)
    if rate is None:
        return None
    return Reads(hit_rate=rate, pings=pings)


def _has_form(part: Part, segments: list[Segment], entry: Entry, rules: Rules) -> bool:
    """Returns whether every ping finds its entry, and only a request ends a run of pings early."""
    if not entry.fixed or not rules.has_breakpoints:
        return False
    if rules.miss_rate or part.settings.routing.caches > 1:
        return False
    has_clock = any(segment.every for segment in segments)
    return not (has_clock or part.traffic.ends_by_itself)


def _pings_per_request(
    part: Part, segments: list[Segment], every: float, most_pings: int
) -> float | None:
    """Returns the sum over k of the chance that a gap exceeds kτ, or None if it has no form."""
    if most_pings > _MOST_PINGS_WITH_POPULATIONS and any(segment.per for segment in segments):
        return None
    chances = []
    for ping in range(1, most_pings + 1):
        # An entry that lived just past this ping would be hit exactly when the ping is not sent.
        probe = Entry(curve=[(ping * every + 2 * INSTANT, 0)], delay=0, refresh=True)
        not_sent = hit_rate(part, segments, probe)
        if not_sent is None:
            return None
        chances.append(1 - not_sent)
    return sum(chances)
