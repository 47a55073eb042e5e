"""Chooses the closed form for one prefix of a scenario, or finds that none is exact."""

import math
from functools import reduce

import numpy as np

from cachecast.analytic import arrivals
from cachecast.analytic.arrivals import Entry, Gaps
from cachecast.core.arrays import INSTANT, Floats
from cachecast.scenario.parts import Part
from cachecast.traffic.arrivals.bursty import Bursty
from cachecast.traffic.arrivals.mmpp import Mmpp
from cachecast.traffic.arrivals.poisson import Poisson
from cachecast.traffic.arrivals.steady import Steady
from cachecast.traffic.closed_loops.ci_suite import CiSuite
from cachecast.traffic.segment import Segment

_MOST_CLASSES = 10_000_000


def never_repeats(part: Part, segments: list[Segment]) -> bool:
    labels = {label for segment in segments for label in segment.per}
    return any(label == "request" or part.traffic.never_repeats(label) for label in labels)


def hit_rate(part: Part, segments: list[Segment], entry: Entry) -> float | None:
    """The share of requests that find a readable entry for the prefix made of these segments."""
    if never_repeats(part, segments):
        return 0.0
    if (entry.delay >= entry.curve[0][0] and entry.delay) or any(s.changes for s in segments):
        return None
    labels = {label for segment in segments for label in segment.per}
    clocks = sorted(segment.every for segment in segments if segment.every)
    if isinstance(part.traffic, CiSuite):
        return (
            None
            if labels or clocks or part.settings.latency.write_delay.mean
            else _suite(part, part.traffic, entry)
        )
    classes = _classes(part, labels)
    if classes is None or any(abs(c / clocks[0] - round(c / clocks[0])) > 1e-9 for c in clocks):
        return None
    shares, weights = classes
    rates = _by_arrivals(part, shares, entry, clocks[0] if clocks else None)
    if rates is None or not np.isfinite(rates).all():
        return None
    return float(np.clip((weights * rates).sum(), 0, 1))


def _classes(part: Part, labels: set[str]) -> tuple[Floats, Floats] | None:
    """The shares of all requests that one entry may serve, and how common each share is."""
    if labels - part.settings.populations.keys():
        return None
    caches, by = part.settings.routing.caches, part.settings.routing.by
    splits = [part.settings.populations[label].shares for label in sorted(labels)]
    if by == "random":
        splits.append(np.full(caches, 1 / caches))
    elif by in part.settings.populations.keys() - labels:
        members = part.settings.populations[by].shares
        splits.append(np.bincount(np.arange(len(members)) % caches, members).astype(float))
    even = math.prod(split[0] for split in splits if split.min() == split.max())
    uneven = [split for split in splits if split.min() < split.max()]
    if math.prod(map(len, uneven)) > _MOST_CLASSES:
        return None
    weights = reduce(np.multiply.outer, uneven, np.ones(1)).ravel()
    weights = weights[weights > 1e-15]
    return weights * even, weights


def _by_arrivals(part: Part, shares: Floats, entry: Entry, clock: float | None) -> Floats | None:
    traffic = part.traffic
    turn = part.settings.routing.caches if part.settings.routing.by == "round_robin" else 1
    match traffic:
        case Poisson(profile=None) | Bursty(cv=1) if turn == 1:
            if clock:
                return arrivals.poisson_with_clock(traffic.rate, shares, entry, clock)
            return arrivals.poisson(traffic.rate, shares, entry)
        case _ if clock:
            return None
        case Poisson(profile=None):
            return arrivals.renewal(Gaps(turn / traffic.rate, turn), shares, entry)
        case Bursty():
            return arrivals.renewal(Gaps(turn / traffic.rate, turn / traffic.cv**2), shares, entry)
        case Steady():
            return arrivals.renewal(Gaps(turn * traffic.gap, math.inf), shares, entry)
        case Mmpp() if turn == 1:
            rates, stays = np.array([(state.rate, state.lasts) for state in traffic.states]).T
            return arrivals.mmpp(rates, stays, shares, entry)
    return None


def _suite(part: Part, suite: CiSuite, entry: Entry) -> float | None:
    """The first wave of workers writes, and the rest read."""
    counts = [suite.cases, suite.workers, suite.runs, suite.setup, part.settings.output_tokens]
    if (
        not (all(c.fixed for c in counts) and entry.refresh and entry.delay)
        or part.settings.duration
    ):
        return None
    cases, workers = suite.cases.mean, min(suite.workers.mean, suite.cases.mean)
    output = math.floor(part.settings.output_tokens.mean * part.settings.token_scale + 0.5)
    wave = suite.setup.mean + entry.delay + output / part.settings.latency.tokens_per_second
    waves = 1 + math.ceil((cases - 1) / workers) if suite.prime else math.ceil(cases / workers)
    gap = suite.run_gap.bounds[0] if suite.run_gap else 0
    if suite.runs.mean > 1 and gap - (waves - 1) * wave < entry.curve[-1][0]:
        return None
    if wave >= entry.curve[-1][0] - INSTANT:
        return 0.0
    routing = part.settings.routing
    apart = routing.by == "worker" and routing.caches >= workers
    if wave >= entry.curve[0][0] - INSTANT or not (routing.caches == 1 or apart):
        return None
    writers = workers if not suite.prime else max(min(workers, cases - 1), 1) if apart else 1
    return 1 - writers / cases
