"""The randomness of one replication."""

import math
import zlib
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Floats, Keys

# Cochran's rule: a mean is near enough to normal after this many draws, times the squared skew.
_DRAWS_PER_SQUARED_SKEW = 25
# With this many draws, times the squared coefficient of variation, a mean is within 0.5%.
_DRAWS_FOR_PRECISION = (2 / 0.005) ** 2
# A miss, or another model, makes a request dearer by up to about this factor.
_LARGEST_EFFECT = 20


def draws_needed(squared_skew: float, squared_cv: float) -> float:
    """Returns how many draws it takes until the rare values have shown, or no longer matter.

    The arguments are the squares of the quantity's skew and of its coefficient of variation.
    """
    return min(_DRAWS_PER_SQUARED_SKEW * squared_skew, _DRAWS_FOR_PRECISION * squared_cv)


def draws_needed_for(chance: float, effect: float = _LARGEST_EFFECT) -> float:
    """Returns `draws_needed` for an event that adds so many times a request's usual cost."""
    rarer = min(chance, 1 - chance)
    if rarer <= 0:
        return 0
    return draws_needed(squared_skew=1 / rarer, squared_cv=effect**2 * rarer)


class Control(NamedTuple):
    """A sum of draws whose mean is known exactly, by which the luck of a replication is told."""

    name: str
    is_of_tokens: bool
    """Any other is of calls, which move a cost far more."""
    quantities: tuple[str, ...]
    """The names of those that it rests on. It would bias a mean until their rare values show."""


class Streams:
    """A stream of random numbers for each name, so that variants meet the same traffic."""

    def __init__(self, seed: int, replication: int) -> None:
        self._seed = seed
        self._replication = replication
        self._open: dict[str, np.random.Generator] = {}
        self.coverage: defaultdict[str, float] = defaultdict(float)
        """For each quantity with rare values, its draws as a share of those that it needs."""
        self.surpluses: defaultdict[Control, float] = defaultdict(float)
        """For each control, its sum less the sum that is expected."""

    def __getitem__(self, name: str) -> np.random.Generator:
        if name not in self._open:
            key = (self._replication, zlib.crc32(name.encode(errors="replace")))
            sequence = np.random.SeedSequence(self._seed, spawn_key=key)
            self._open[name] = np.random.Generator(np.random.SFC64(sequence))
        return self._open[name]

    def apart(self) -> "Streams":
        """Returns streams of the same seed and replication, which have a `used` of their own.

        Each starts from its beginning. Their draws still add to this `coverage`.
        """
        other = Streams(self._seed, self._replication)
        other.coverage = self.coverage
        return other

    def uniform(self, name: str, size: int, needed: float = 0) -> Floats:
        """Returns uniform draws for a quantity whose rare values show within `needed` draws."""
        self.count_draws(name, size, needed)
        return self[name].random(size)

    def count_draws(self, name: str, size: float, needed: float, most: float = math.inf) -> None:
        """Adds `size` draws to the coverage of a quantity, unless it needs none.

        A replication has at `most` so many that differ.
        """
        if needed:
            self.coverage[name] = min(self.coverage[name] + size / needed, most / needed)

    @cached_property
    def salt(self) -> Keys:
        """Returns one random key, for draws that are made by hashing."""
        return self["salt"].integers(2**64, size=1, dtype=np.uint64)

    @property
    def used(self) -> bool:
        """Returns whether anything was drawn."""
        return bool(self._open)
