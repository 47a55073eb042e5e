"""The long-run hit rate of one prefix under each kind of arrivals.

A miss that finds no entry starts a chain of requests which keep the entry alive. Those that follow
it before its first token miss too. So misses are chain starts, times one plus those followers:

    h = 1 - (1 + m(D)) S

The symbols are those of docs/model.md, "Closed forms": λ is the rate, T the lifetime, D the delay
until a write is readable, S the chance that a gap exceeds T, and m(t) the arrivals expected within
t of one.

Each form returns a hit rate for each of `shares`: the part p of all requests that has the prefix.
It returns None where it is not exact, or would take too long.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import INSTANT, Array, Floats

# Series and matrix exponentials past these sizes would take seconds.
_MOST_TERMS = 30_000_000
_MOST_GAPS = _MOST_TERMS // 10
_MOST_MATRIX_WORK = 200_000
# A series is summed for a few shares at a time, to bound its memory.
_TERMS_AT_ONCE = 1_000_000
# With this in place of x = 0, (1 - exp(-x)) / x comes out as its limit of 1.
_NEARLY_ZERO = 1e-300


class Lifetime(NamedTuple):
    """With the chance `weight`, an entry's lifetime is uniform from `low` to `high`."""

    weight: float
    low: float
    high: float


class Entry(NamedTuple):
    """Says how a cache entry comes and goes."""

    curve: list[tuple[float, float]]
    """The share alive by idle time: 1 before the first point, then linear."""
    delay: float
    """D, the seconds from the start of a request until its write is readable."""
    refresh: bool
    """Whether a read restarts the lifetime."""

    @property
    def shortest_life(self) -> float:
        """Returns the idle time before which every entry is alive."""
        return self.curve[0][0]

    @property
    def longest_life(self) -> float:
        """Returns the idle time by which every entry is gone."""
        return self.curve[-1][0]

    @property
    def fixed(self) -> float | None:
        """Returns the lifetime T if it is always the same, or else None."""
        if len(self.curve) == 1:
            return self.shortest_life
        return None

    def lifetimes(self) -> Iterator[Lifetime]:
        """Yields the curve as the pieces of a random lifetime, whose weights add up to 1."""
        first_age, first_alive = self.curve[0]
        yield Lifetime(weight=1 - first_alive, low=first_age, high=first_age)
        for (start, alive_before), (end, alive_after) in pairwise(self.curve):
            yield Lifetime(weight=alive_before - alive_after, low=start, high=end)


def poisson(rate: float, shares: Floats, entry: Entry) -> Floats | None:
    """Returns 1 - (1 + λD) S for Poisson arrivals, where S is the mean of exp(-λT) over T."""
    rates = rate * shares
    if not entry.refresh:
        return _poisson_without_refresh(rates, entry)
    starts = np.zeros(len(shares))
    for weight, low, high in entry.lifetimes():
        width = np.maximum(rates * (high - low), _NEARLY_ZERO)
        # This is the mean of exp(-λT) over T from `low` to `high`, times the piece's weight.
        starts += weight * np.exp(-rates * low) * -np.expm1(-width) / width
    followers = rates * entry.delay
    return 1 - (1 + followers) * starts


def _poisson_without_refresh(rates: Floats, entry: Entry) -> Floats | None:
    """Returns the share of hits in one chain, which is λT / (1 + λT) if there is no delay."""
    if entry.fixed is None:
        return None
    followers = rates * entry.delay
    # The lifetime runs from the last follower, since each stores the prefix again.
    hits = rates * entry.fixed + np.expm1(-followers)
    return np.asarray(hits / (1 + followers + hits))


def poisson_with_clock(rate: float, shares: Floats, entry: Entry, period: float) -> Floats | None:
    """Returns the Poisson hit rate of a prefix that changes every `period` seconds.

    It is the mean over the clock's phase y, at which a request starts a chain with the chance
    exp(-λ min(y, T)).
    """
    if entry.fixed is None or not entry.refresh:
        return None
    rates = rate * shares
    delay = min(entry.delay, period)
    starts, timed_starts = _start_integrals(rates, entry.fixed, period)
    early_starts, timed_early_starts = _start_integrals(rates, entry.fixed, period - delay)
    # A start is early if it is `delay` or more before the change. It then has all of `delay` to
    # gather followers, and a late one has only what is left of the period.
    late_starts = starts - early_starts
    timed_late_starts = timed_starts - timed_early_starts
    gathering_time = delay * early_starts + period * late_starts - timed_late_starts
    return np.asarray(1 - (starts + rates * gathering_time) / period)


def _start_integrals(rates: Floats, lifetime: float, phase: float) -> tuple[Floats, Floats]:
    """Returns the integrals of s(y) and y s(y) up to `phase`, where s(y) = exp(-λ min(y, T))."""
    # s falls until `bend`, and is level from there on.
    bend = min(phase, lifetime)
    fall = -np.expm1(-rates * bend)
    level = np.exp(-rates * lifetime)
    plain = fall / rates + level * (phase - bend)
    timed = (fall / rates - bend * (1 - fall)) / rates + level * (phase**2 - bend**2) / 2
    return plain, timed


class Gaps(NamedTuple):
    """The gaps between requests are independent and gamma, or all equal if `shape` is infinite."""

    mean: float
    shape: float

    def counts(self, time: float) -> Floats | None:
        """Returns 1, 2, ... up to the most gaps that may fit in the time, or None if too many."""
        expected = time / self.mean
        cv_squared = 1 / self.shape
        deviation = math.sqrt(expected * cv_squared)
        # Nine deviations cover the bell, and the rest the long tail of bursty gaps.
        most = expected + 9 * deviation + 40 * cv_squared + 2
        if most < _MOST_GAPS:
            return np.arange(1.0, most + 1)
        return None

    def within(self, counts: Floats, low: float, high: float) -> Floats:
        """Returns, for each count, the chance that so many gaps end before a random time.

        That time is uniform from `low` to `high`.
        """
        if math.isinf(self.shape):
            return self._equal_within(counts, low, high)
        return self._gamma_within(counts, low, high)

    def _equal_within(self, counts: Floats, low: float, high: float) -> Floats:
        ends = counts * self.mean
        if low == high:
            return np.asarray(ends < low - INSTANT, float)
        return np.asarray(np.clip((high - ends) / (high - low), 0, 1))

    def _gamma_within(self, counts: Floats, low: float, high: float) -> Floats:
        from scipy.special import gammainc

        # A sum of gamma gaps is gamma, with the sum of their shapes.
        shapes = counts * self.shape
        scale = self.mean / self.shape
        if low == high:
            return np.asarray(gammainc(shapes, low / scale))

        def integral_to(time: float) -> Array:
            """Returns the integral, up to this time, of the chance that the gaps have ended."""
            ended = gammainc(shapes, time / scale)
            ended_weighted_by_length = gammainc(shapes + 1, time / scale)
            return np.asarray(time * ended - counts * self.mean * ended_weighted_by_length)

        return np.asarray((integral_to(high) - integral_to(low)) / (high - low))


def renewal(gaps: Gaps, shares: Floats, entry: Entry) -> Floats | None:
    """Returns 1 - (1 + m(D)) S for gamma or even gaps, or m(T) / (1 + m(T)) without refresh."""
    if entry.refresh and shares.min() == 1:
        # Every request has the prefix and refreshes it, so only the last gap matters.
        gap_counts: Floats | None = np.ones(1)
    else:
        gap_counts = gaps.counts(entry.longest_life)
    counts_in_delay = gaps.counts(entry.delay)
    if gap_counts is None or counts_in_delay is None or len(gap_counts) * len(shares) > _MOST_TERMS:
        return None
    alive = _alive_after(gaps, gap_counts, entry)
    if not entry.refresh:
        if not entry.fixed or entry.delay:
            return None
        arrivals_in_lifetime = shares * alive.sum()  # m(T)
        return np.asarray(arrivals_in_lifetime / (1 + arrivals_in_lifetime))
    # m(D): those that come before the write is readable.
    arrivals_in_delay = shares * gaps.within(counts_in_delay, entry.delay, entry.delay).sum()
    starts = 1 - _alive_at_next_use(shares, gap_counts, alive)
    return np.asarray(1 - (1 + arrivals_in_delay) * starts)


def _alive_after(gaps: Gaps, counts: Floats, entry: Entry) -> Floats:
    """Returns the chance that an entry outlives each number of gaps."""
    pieces = [weight * gaps.within(counts, low, high) for weight, low, high in entry.lifetimes()]
    return np.asarray(np.sum(pieces, axis=0))


def _alive_at_next_use(shares: Floats, counts: Floats, alive: Floats) -> Floats:
    """Returns 1 - S for each share p, as the sum over n of p (1 - p)^(n - 1) alive(n).

    Between two requests with the prefix lie a geometric number n of gaps.
    """
    batch_size = max(_TERMS_AT_ONCE // len(counts), 1)
    chances = []
    for batch in np.split(shares, range(batch_size, len(shares), batch_size)):
        passed_over = (1 - batch[:, None]) ** (counts - 1)
        chances.append(batch * (passed_over @ alive))
    return np.concatenate(chances)


def mmpp(rates: Floats, stays: Floats, shares: Floats, entry: Entry) -> Floats | None:
    """Returns 1 - (1 + m(D)) S for Markov-modulated arrivals, by matrix exponentials.

    States with these `rates` are visited in turn, for exponential times whose means are `stays`.
    """
    size = len(rates)
    work = len(shares) * size**2 * (len(entry.curve) + 1)
    if not entry.refresh or work > _MOST_MATRIX_WORK:
        return None
    to_next_state = np.roll(np.eye(size), 1, axis=1)
    moves = (to_next_state - np.eye(size)) / stays[:, None]  # the generator of the states
    # These hold a matrix for each share. A move is quiet if no request arrives with it.
    arrivals = shares[:, None, None] * np.diag(rates)
    quiet_moves = moves - arrivals
    time_until_arrival = np.linalg.inv(-quiet_moves)

    expiry = _quiet_for_a_lifetime(quiet_moves, time_until_arrival, entry)
    state_at_arrival = stays * rates / (stays @ rates)
    # Both are by the state in which a chain starts.
    starts = state_at_arrival @ (expiry @ time_until_arrival @ arrivals)
    followers = shares[:, None] * _arrivals_within(entry.delay, moves, rates)
    return np.asarray(1 - (starts * (1 + followers)).sum(axis=1))


def _quiet_for_a_lifetime(quiet_moves: Array, time_until_arrival: Array, entry: Entry) -> Array:
    """Returns the chance that a lifetime passes with no arrival, by its first and last state."""
    from scipy.linalg import expm

    chances = np.zeros_like(quiet_moves)
    for weight, low, high in entry.lifetimes():
        quiet = expm(quiet_moves * low)
        if high > low:
            quiet = (quiet - expm(quiet_moves * high)) @ time_until_arrival / (high - low)
        chances += weight * quiet
    return chances


def _arrivals_within(time: float, moves: Array, rates: Floats) -> Floats:
    """Returns m(t), the arrivals expected within the time, for each state at its start."""
    from scipy.linalg import expm

    # With the rates as a border, the exponential's last column is their integral over the time.
    size = len(rates)
    bordered = np.block([[moves, rates[:, None]], [np.zeros((1, size + 1))]])
    return np.asarray(expm(bordered * time)[:size, size])
