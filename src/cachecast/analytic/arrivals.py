"""The long-run hit rate of one prefix under each kind of arrivals.

A miss that finds no entry starts a chain of requests which keep the entry alive. Those that follow
it before its first token miss too. So misses are chain starts, times one plus those followers.
Each function gives the hit rate for each of `shares`: the part of all requests that has the prefix.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import INSTANT, Array, Floats

# Series and matrix exponentials past these sizes would take seconds.
_MOST_TERMS, _MOST_MATRIX_WORK = 30_000_000, 200_000


class Entry(NamedTuple):
    curve: list[tuple[float, float]]
    """The share alive by idle time: 1 before the first point, then linear."""
    delay: float
    refresh: bool

    def lifetimes(self) -> Iterator[tuple[float, float, float]]:
        """The curve as a random lifetime: a weight, and the ends between which it is uniform."""
        first, alive = self.curve[0]
        yield 1 - alive, first, first
        for (start, before), (end, after) in pairwise(self.curve):
            yield before - after, start, end

    @property
    def fixed(self) -> float | None:
        return self.curve[0][0] if len(self.curve) == 1 else None


def poisson(rate: float, shares: Floats, entry: Entry) -> Floats | None:
    rates = rate * shares
    followers = rates * entry.delay
    if not entry.refresh:
        if entry.fixed is None:
            return None
        # The lifetime runs from the last follower, since each stores the prefix again.
        hits = rates * entry.fixed + np.expm1(-followers)
        return np.asarray(hits / (1 + followers + hits))
    starts = np.zeros(len(shares))
    for weight, low, high in entry.lifetimes():
        width = np.maximum(rates * (high - low), 1e-300)
        starts += weight * np.exp(-rates * low) * -np.expm1(-width) / width
    return 1 - (1 + followers) * starts


def poisson_with_clock(rate: float, shares: Floats, entry: Entry, period: float) -> Floats | None:
    """The prefix changes every `period`, so at phase y a chain starts with exp(-rate min(y, T))."""
    if entry.fixed is None or not entry.refresh:
        return None
    rates, life, delay = rate * shares, entry.fixed, min(entry.delay, period)

    def integrals(phase: float) -> tuple[Floats, Floats]:
        """Of the chance of a start up to this phase; and of the same, times the phase."""
        early = min(phase, life)
        fallen, late = -np.expm1(-rates * early), np.exp(-rates * life)
        plain = fallen / rates + late * (phase - early)
        timed = (fallen / rates - early * (1 - fallen)) / rates + late * (phase**2 - early**2) / 2
        return plain, timed

    (whole, whole_timed), (most, most_timed) = integrals(period), integrals(period - delay)
    # A start has `delay` to gather followers, or what is left of the period.
    exposure = delay * most + period * (whole - most) - (whole_timed - most_timed)
    return np.asarray(1 - (whole + rates * exposure) / period)


class Gaps(NamedTuple):
    """Independent gaps: gamma with this shape, or all equal where it is infinite."""

    mean: float
    shape: float

    def counts(self, time: float) -> Floats | None:
        """Every number of gaps that may fit in the time."""
        fit, spread = time / self.mean, 1 / self.shape
        most = fit + 9 * math.sqrt(fit * spread) + 40 * spread + 2
        return np.arange(1.0, most + 1) if most < _MOST_TERMS / 10 else None

    def within(self, counts: Floats, low: float, high: float) -> Floats:
        """The chance that so many gaps end before a time that is uniform from low to high."""
        if math.isinf(self.shape):
            ends = counts * self.mean
            if low == high:
                return np.asarray(ends < low - INSTANT, float)
            return np.asarray(np.clip((high - ends) / (high - low), 0, 1))
        from scipy.special import gammainc

        shapes, scale = counts * self.shape, self.mean / self.shape
        if low == high:
            return np.asarray(gammainc(shapes, low / scale))

        def left_over(time: float) -> Array:
            below, biased = gammainc(shapes, time / scale), gammainc(shapes + 1, time / scale)
            return np.asarray(time * below - counts * self.mean * biased)

        return np.asarray((left_over(high) - left_over(low)) / (high - low))


def renewal(gaps: Gaps, shares: Floats, entry: Entry) -> Floats | None:
    """Between two requests with the prefix lie a geometric number of gaps."""
    alone = entry.refresh and shares.min() == 1
    counts = np.ones(1) if alone else gaps.counts(entry.curve[-1][0])
    early = gaps.counts(entry.delay)
    if counts is None or early is None or len(counts) * len(shares) > _MOST_TERMS:
        return None
    alive = np.sum([w * gaps.within(counts, *ends) for w, *ends in entry.lifetimes()], axis=0)
    if not entry.refresh:
        hits = shares * alive.sum()
        return hits / (1 + hits) if entry.fixed and not entry.delay else None
    followers = shares * gaps.within(early, entry.delay, entry.delay).sum()
    rows = max(1_000_000 // len(counts), 1)
    kept = [
        part * ((1 - part[:, None]) ** (counts - 1) @ alive)
        for part in np.split(shares, range(rows, len(shares), rows))
    ]
    return np.asarray(1 - (1 + followers) * (1 - np.concatenate(kept)))


def mmpp(rates: Floats, stays: Floats, shares: Floats, entry: Entry) -> Floats | None:
    """States with these rates are visited in turn, for exponential times of these means."""
    size = len(rates)
    if not entry.refresh or len(shares) * size**2 * (len(entry.curve) + 1) > _MOST_MATRIX_WORK:
        return None
    from scipy.linalg import expm

    moves = (np.roll(np.eye(size), 1, axis=1) - np.eye(size)) / stays[:, None]
    arrivals = shares[:, None, None] * np.diag(rates)
    quiet = moves - arrivals
    waits = np.linalg.inv(-quiet)
    outlasting = np.zeros_like(quiet)
    for weight, low, high in entry.lifetimes():
        silent = expm(quiet * low)
        if high > low:
            silent = (silent - expm(quiet * high)) @ waits / (high - low)
        outlasting += weight * silent
    # The last column of this exponential is the arrivals expected in the delay, by state.
    bordered = np.block([[moves, rates[:, None]], [np.zeros((1, size + 1))]])
    followers = shares[:, None] * expm(bordered * entry.delay)[:size, size]
    at_arrival = stays * rates / (stays @ rates)
    starts = at_arrival @ (outlasting @ waits @ arrivals)
    return np.asarray(1 - (starts * (1 + followers)).sum(axis=1))
