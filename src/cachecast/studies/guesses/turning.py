"""Finds the values of a guess at which the best choice turns into another."""

import math
from collections.abc import Collection
from typing import NamedTuple, Protocol

from cachecast.core.errors import InputError
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.results.columns import tidy
from cachecast.studies.results.findings import Row

CLEARLY = 0.01
"""A choice must save more than this share of the bill to take the place of the best one."""
_HALVINGS = 5


class Contest(Protocol):
    """The choice that is best as the scenario stands, and its rivals."""

    @property
    def favourite(self) -> str:
        """Returns the name of that choice."""

    def savings(
        self, guess: Guess, value: float, among: Collection[str] | None = None
    ) -> dict[str, float]:
        """Returns the share that each rival saves on the favourite, at a value of the guess.

        It may leave out those that save nothing, unless they are `among` the ones asked for.
        Raises InputError if the scenario cannot take the value.
        """


class End(NamedTuple):
    """What is best at one end of a guess."""

    best: str
    saving: float = 0.0
    """The share that it saves there, on the favourite."""
    turns_at: float | None = None
    """The value from which on the favourite is beaten, if it is and that is known."""


class Turning(NamedTuple):
    """A guess, and what is best at each of its ends. An end that cannot be tried is None."""

    guess: Guess
    ends: list[End | None]

    @property
    def turns(self) -> list[tuple[float, End]]:
        """Returns the value of each end at which the favourite is beaten, with that end."""
        pairs = zip(self.guess.values, self.ends, strict=True)
        return [(value, end) for value, end in pairs if end and end.saving]

    @property
    def turn_rows(self) -> list[Row]:
        """Returns the same as rows for JSON."""
        return [
            {"key": self.guess.key, "present": self.guess.present, "end": value} | end._asdict()
            for value, end in self.turns
        ]


def turning_of(guess: Guess, contest: Contest) -> Turning:
    """Returns what is best at each end of the guess, and where that begins."""
    return Turning(guess, [_end(guess, contest, value) for value in guess.values])


def _end(guess: Guess, contest: Contest, value: float) -> End | None:
    if value == guess.present:
        return End(contest.favourite)
    try:
        savings = contest.savings(guess, value)
    except InputError:
        return None
    winners = [name for name, saving in savings.items() if saving > CLEARLY]
    if not winners:
        return End(contest.favourite)
    best = max(winners, key=savings.__getitem__)
    if guess.present is None:
        return End(best, savings[best])
    return End(best, savings[best], _turning_point(guess, contest, winners, guess.present, value))


def _turning_point(
    guess: Guess, contest: Contest, winners: list[str], holds: float, fails: float
) -> float:
    """Returns the first value, from `holds` toward `fails`, at which one of the winners is ahead.

    One that ties with the favourite from the start is ahead only once it clearly saves.
    """

    def lead(value: float) -> float:
        return max(contest.savings(guess, value, winners).values())

    needed = CLEARLY if lead(holds) >= 0 else 0
    for _ in range(_HALVINGS):
        middle = _between(guess, holds, fails)
        if middle in (holds, fails):  # no whole number is left between them
            return fails
        if lead(middle) > needed:
            fails = middle
        else:
            holds = middle
    if guess.kind == "count" and not guess.shape:
        return fails
    before, after = lead(holds), lead(fails)
    share = (needed - before) / (after - before) if after > before else 0.5
    return tidy(holds + min(max(share, 0), 1) * (fails - holds))


def _between(guess: Guess, one: float, other: float) -> float:
    middle = math.sqrt(one * other) or (one + other) / 2
    if guess.kind == "count" and not guess.shape:
        return round(middle)
    return middle
