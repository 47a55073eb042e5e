"""Where along a swept key one choice becomes cheaper than another."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Floats
from cachecast.experiment.intervals import margin
from cachecast.experiment.replications import PRECISION
from cachecast.experiment.sample import COST, PLAIN_COST, Sample
from cachecast.studies.sweep.axis import Axis

_TOLERANCE = 0.002
_GLANCE = 20  # replications


class Choice(NamedTuple):
    variant: int
    cached: bool = True


class Point(NamedTuple):
    value: float
    samples: dict[int, Sample]
    """By variant."""

    @property
    def replications(self) -> int:
        return max(sample.count for sample in self.samples.values())

    def costs(self, choice: Choice) -> Floats:
        series = self.samples[choice.variant].series
        return series[:, COST if choice.cached else PLAIN_COST]

    def excess(self, one: Choice, other: Choice) -> float:
        """How much dearer `one` is, as a share of the two together."""
        first, second = self.costs(one).mean(), self.costs(other).mean()
        return float((first - second) / (first + second)) if first + second else 0.0

    def verdict(self, one: Choice, other: Choice, least: float) -> int:
        """1 if `one` is dearer beyond doubt and by at least that share, -1 if cheaper, else 0."""
        differences = self.costs(one) - self.costs(other)
        doubt = max(margin(differences) or 0, least * self.costs(other).mean())
        return int(np.sign(differences.mean())) if abs(differences.mean()) > doubt else 0


class Stretch(NamedTuple):
    choice: Choice
    start: float
    end: float


@dataclass
class Line:
    """The points of a sweep along one ordered axis."""

    axis: Axis
    points: list[Point]
    measure: Callable[[float, int, list[int]], Point]
    """Simulates these variants at any value, so many times, on the seeds that the points had."""

    def __post_init__(self) -> None:
        self._roots: dict[tuple[frozenset[Choice], float], float] = {}

    def crossings(self, one: Choice, other: Choice, least: float) -> Iterator[tuple[float, bool]]:
        """Each value at which the two change places, and whether `one` is cheaper above it."""
        verdicts = [(i, point.verdict(one, other, least)) for i, point in enumerate(self.points)]
        for (low, before), (high, after) in pairwise(pair for pair in verdicts if pair[1]):
            if before != after:
                yield self._root(one, other, self.points[low : high + 1]), after < 0

    def cheapest(self, choices: list[Choice]) -> list[Stretch]:
        """As few stretches as there can be. Within the precision, the earlier choice is kept."""
        variants = sorted({choice.variant for choice in choices})
        for _ in range(3):
            stretches = self._stretches(choices)
            # A third choice may be cheaper where two meet, though it wins at no point.
            edges = [self.measure(s.start, _GLANCE, variants) for s in stretches[1:]]
            hidden = [
                edge
                for edge, stretch in zip(edges, stretches[1:], strict=True)
                if edge.value not in [point.value for point in self.points]
                and stretch.choice not in _best(edge, choices)
            ]
            if not hidden:
                break
            self.points = sorted(self.points + hidden, key=lambda point: point.value)
        return stretches

    def _stretches(self, choices: list[Choice]) -> list[Stretch]:
        best = [_best(point, choices) for point in self.points]

        def reach(choice: Choice, start: int) -> int:
            return next((i for i in range(start, len(best)) if choice not in best[i]), len(best))

        stretches: list[Stretch] = []
        start = before = 0
        while start < len(best):
            choice = max(best[start], key=lambda choice: reach(choice, start))
            edge = self.points[0].value
            if stretches:
                edge = self._root(stretches[-1].choice, choice, self.points[before : start + 1])
                edge = max(edge, stretches[-1].start)
                stretches[-1] = stretches[-1]._replace(end=edge)
            stretches.append(Stretch(choice, edge, self.points[-1].value))
            before, start = start, reach(choice, start)
        return stretches

    def _root(self, one: Choice, other: Choice, points: list[Point]) -> float:
        """The last change of places among these points, found between them."""
        final = math.copysign(1, points[-1].excess(one, other))
        behind = [i for i, point in enumerate(points) if point.excess(one, other) * final <= 0]
        if not behind or behind[-1] + 1 == len(points):
            return points[-1].value
        low, high = points[behind[-1]], points[behind[-1] + 1]
        key = frozenset([one, other]), low.value
        if key not in self._roots:
            # Paired costs differ less than either varies, so half the replications do.
            count = -(-max(low.replications, high.replications) // 2)
            known = {low.value: low, high.value: high}

            def excess(value: float) -> float:
                point = known.get(value) or self.measure(
                    value, count, sorted({one.variant, other.variant})
                )
                # A tie is on the near side, so that a flat stretch is passed over.
                return point.excess(one, other) * final or -1e-12

            self._roots[key] = self._solve(excess, low.value, high.value)
        return self._roots[key]

    def _solve(self, rising: Callable[[float], float], low: float, high: float) -> float:
        if self.axis.kind == "count":
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if rising(middle) > 0 else (middle, high)
            return high
        from scipy.optimize import brentq

        return float(brentq(rising, low, high, xtol=high * 1e-9, rtol=_TOLERANCE))


def _best(point: Point, choices: list[Choice]) -> list[Choice]:
    cheapest = min(choices, key=lambda choice: point.costs(choice).mean())
    return [choice for choice in choices if point.verdict(choice, cheapest, PRECISION) <= 0]
