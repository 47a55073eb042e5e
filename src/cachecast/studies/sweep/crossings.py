"""Where along a swept key one choice becomes cheaper than another."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from cachecast.core.arrays import Floats
from cachecast.experiment import budget
from cachecast.experiment.intervals import margin
from cachecast.experiment.replications import PRECISION
from cachecast.experiment.sample import COST, PLAIN_COST, Sample
from cachecast.studies.sweep.axis import Axis

# A crossing is found to within this share of its value.
_TOLERANCE = 0.002
# Near zero, this share of the higher of the two points around it is close enough.
_TOLERANCE_NEAR_ZERO = 1e-9
_BARELY_NEGATIVE = -1e-12
# How often to look for a third choice where two meet.
_MOST_LOOKS = 3
# Few replications prove little, but a choice that seems this much dearer is no advice.
_WIDEST_TIE = 0.02


class Choice(NamedTuple):
    """A variant, by its index, with its cache or without."""

    variant: int
    cached: bool = True


class Point(NamedTuple):
    """What was simulated at one value of the axis."""

    value: float
    samples: dict[int, Sample]
    """The sample of each variant, by its index."""

    @property
    def replications(self) -> int:
        """Returns how many times the variants were simulated."""
        return max(sample.count for sample in self.samples.values())

    def costs(self, choice: Choice) -> Floats:
        """Returns what the choice cost in each replication."""
        series = self.samples[choice.variant].series
        if choice.cached:
            return series[:, COST]
        return series[:, PLAIN_COST]

    def excess(self, one: Choice, other: Choice) -> float:
        """Returns how much dearer `one` is than `other`, as a share of the two together."""
        first = self.costs(one).mean()
        second = self.costs(other).mean()
        if first + second == 0:
            return 0.0
        return float((first - second) / (first + second))

    def cheaper(self, one: Choice, other: Choice, least_share: float) -> Choice | None:
        """Returns the choice that is cheaper beyond doubt, or None if neither is.

        The difference must also be more than `least_share` of the cost of `other`.
        """
        differences = self.costs(one) - self.costs(other)
        doubt = least_share * self.costs(other).mean()
        interval = margin(differences)
        if interval is not None:
            doubt = max(interval, doubt)
        if differences.mean() > doubt:
            return other
        if differences.mean() < -doubt:
            return one
        return None

    def best(self, choices: list[Choice]) -> list[Choice]:
        """Returns the cheapest choice and all that tie with it, in the order given."""
        cheapest = min(choices, key=lambda choice: self.costs(choice).mean())
        most = (1 + _WIDEST_TIE) * self.costs(cheapest).mean()
        near = [choice for choice in choices if self.costs(choice).mean() <= most]
        return [choice for choice in near if self.cheaper(choice, cheapest, PRECISION) is None]


class Crossing(NamedTuple):
    """A value at which two choices change places."""

    value: float
    cheaper_below: Choice
    cheaper_above: Choice


class Stretch(NamedTuple):
    """A range of values over which one choice is the cheapest."""

    choice: Choice
    start: float
    end: float


# Takes a value, a number of replications and the indexes of variants, and simulates them.
Measure = Callable[[float, int, list[int]], Point]


class Line:
    """The points of a sweep along one ordered axis.

    `measure` gives further points between them, on the seeds that the points had.
    """

    def __init__(self, axis: Axis, points: list[Point], measure: Measure) -> None:
        self.axis = axis
        self._points = points
        self._measure = measure
        # The crossings found so far, by their two choices and the value of the point below.
        self._solved: dict[tuple[frozenset[Choice], float], float] = {}

    def crossings(self, one: Choice, other: Choice, least_share: float) -> Iterator[Crossing]:
        """Yields each crossing of the two. Points where neither is clearly cheaper are skipped."""
        winners = {}
        for index, point in enumerate(self._points):
            winner = point.cheaper(one, other, least_share)
            if winner is not None:
                winners[index] = winner
        for low, high in pairwise(winners):
            if winners[low] != winners[high]:
                value = self._last_crossing(one, other, self._points[low : high + 1])
                yield Crossing(value, cheaper_below=winners[low], cheaper_above=winners[high])

    def cheapest(self, choices: list[Choice]) -> list[Stretch]:
        """Returns the cheapest choice along the whole line, in as few stretches as there can be.

        Within the precision, the earlier choice is kept. The line may gain points.
        """
        for _ in range(_MOST_LOOKS):
            stretches = self._stretches(choices)
            surprises = self._edges_won_by_another(stretches, choices)
            if not surprises:
                break
            self._points = sorted(self._points + surprises, key=lambda point: point.value)
        return stretches

    def _edges_won_by_another(self, stretches: list[Stretch], choices: list[Choice]) -> list[Point]:
        """Simulates the start of each later stretch, and returns those where another choice wins.

        A third choice may be cheaper where two meet, though it wins at no point so far.
        """
        variants = sorted({choice.variant for choice in choices})
        known_values = [point.value for point in self._points]
        edges = []
        for stretch in stretches[1:]:
            edge = self._measure(stretch.start, budget.LOOK_AT_CROSSING, variants)
            if edge.value not in known_values and stretch.choice not in edge.best(choices):
                edges.append(edge)
        return edges

    def _stretches(self, choices: list[Choice]) -> list[Stretch]:
        """Returns the stretches that the present points show."""
        takeovers = _takeovers([point.best(choices) for point in self._points])
        edges = [self._points[0].value]
        for before, after in pairwise(takeovers):
            points = self._points[before.first_point : after.first_point + 1]
            crossing = self._last_crossing(before.choice, after.choice, points)
            edges.append(max(crossing, edges[-1]))
        edges.append(self._points[-1].value)
        return [
            Stretch(takeover.choice, start, end)
            for takeover, (start, end) in zip(takeovers, pairwise(edges), strict=True)
        ]

    def _last_crossing(self, one: Choice, other: Choice, points: list[Point]) -> float:
        """Returns where the two last change places among these points, or else the last value."""
        final_sign = math.copysign(1, points[-1].excess(one, other))
        not_yet_crossed = [
            index
            for index, point in enumerate(points)
            if point.excess(one, other) * final_sign <= 0
        ]
        if not not_yet_crossed or not_yet_crossed[-1] == len(points) - 1:
            return points[-1].value
        low = points[not_yet_crossed[-1]]
        high = points[not_yet_crossed[-1] + 1]
        key = (frozenset([one, other]), low.value)
        if key not in self._solved:
            self._solved[key] = self._crossing_between(one, other, low, high)
        return self._solved[key]

    def _crossing_between(self, one: Choice, other: Choice, low: Point, high: Point) -> float:
        """Returns where the two change places between two points, by simulating values there."""
        final_sign = math.copysign(1, high.excess(one, other))
        # Paired costs differ less than either varies, so half the replications do.
        replications = math.ceil(max(low.replications, high.replications) / 2)
        variants = sorted({one.variant, other.variant})
        known = {low.value: low, high.value: high}

        def rising(value: float) -> float:
            point = known.get(value)
            if point is None:
                point = self._measure(value, replications, variants)
            excess = point.excess(one, other) * final_sign
            if excess == 0:
                # A tie counts as not yet crossed, so that the search passes over a run of ties.
                return _BARELY_NEGATIVE
            return excess

        if self.axis.kind == "count":
            return _first_positive_count(rising, low.value, high.value)
        return _root(rising, low.value, high.value)


class _Takeover(NamedTuple):
    """A choice, and the index of the point from which it is chosen."""

    choice: Choice
    first_point: int


def _takeovers(best_by_point: list[list[Choice]]) -> list[_Takeover]:
    """Returns the fewest changes of choice that keep to one of the best at every point."""
    takeovers = []
    start = 0
    while start < len(best_by_point):
        ends = {
            choice: _end_of_lead(best_by_point, choice, start) for choice in best_by_point[start]
        }
        longest_lasting = max(ends, key=lambda choice: ends[choice])
        takeovers.append(_Takeover(longest_lasting, start))
        start = ends[longest_lasting]
    return takeovers


def _end_of_lead(best_by_point: list[list[Choice]], choice: Choice, start: int) -> int:
    """Returns the first index from `start` on where the choice is not a best one, or the end."""
    for index in range(start, len(best_by_point)):
        if choice not in best_by_point[index]:
            return index
    return len(best_by_point)


def _first_positive_count(rising: Callable[[float], float], low: float, high: float) -> float:
    """Returns the first whole number above `low` at which a rising function is positive."""
    while high - low > 1:
        middle = (low + high) // 2
        if rising(middle) > 0:
            high = middle
        else:
            low = middle
    return high


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(rising, low, high, xtol=high * _TOLERANCE_NEAR_ZERO, rtol=_TOLERANCE))
