"""Finds the values of a guess at which the best choice turns into another."""

import math
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple, Protocol

from cachecast.core.errors import InputError
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.results.columns import tidy
from cachecast.studies.results.findings import Row

CLEARLY = 0.01
"""A choice must save more than this share of the bill to take the place of the best one."""
_HALVINGS = 5
_MOST_STEPS = 12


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


class Turn(NamedTuple):
    """A rival that beats the favourite, as it was seen at one value of a guess."""

    seen_at: float
    best: str
    saving: float
    """The share that it saves there."""
    turns_at: float | None = None
    """The value from which on the favourite is beaten, if this is the first turn on the way."""


class End(NamedTuple):
    """What is best at one end of a guess."""

    best: str
    saving: float
    """The share that it saves there, on the favourite."""
    turns: list[Turn]
    """The first turn on the way to the end, and then the one at the end if that is to another."""


class Turning(NamedTuple):
    """A guess, and what is best at each of its ends. An end that cannot be tried is None."""

    guess: Guess
    ends: list[End | None]

    @property
    def turns(self) -> list[Turn]:
        """Returns the turns on the way to both ends."""
        return [turn for end in self.ends if end for turn in end.turns]

    @property
    def turn_rows(self) -> list[Row]:
        """Returns the same as rows for JSON."""
        guess = {"key": self.guess.key, "present": self.guess.present}
        return [guess | turn._asdict() for turn in self.turns]


def turning_of(guess: Guess, contest: Contest) -> Turning:
    """Returns what is best at each end of the guess, and where that changes on the way."""
    ends: list[End | None] = []
    for value in guess.values:
        try:
            ends.append(_end(guess, contest, value))
        except InputError:
            ends.append(None)
    return Turning(guess, ends)


def _end(guess: Guess, contest: Contest, value: float) -> End:
    if value == guess.present:
        return End(contest.favourite, 0.0, [])
    at_end = _turn_at(guess, contest, value)
    first = _first_turn(guess, contest, value)
    if at_end is None:
        return End(contest.favourite, 0.0, [first] if first else [])
    turns = [at_end]
    if first and first.best == at_end.best:
        turns = [at_end._replace(turns_at=first.turns_at)]
    elif first:
        turns = [first, at_end]
    return End(at_end.best, at_end.saving, turns)


def _turn_at(guess: Guess, contest: Contest, value: float) -> Turn | None:
    """Returns the rival that saves most at this value, if any clearly saves."""
    savings = contest.savings(guess, value)
    best = max(savings, key=savings.__getitem__, default=None)
    if best is None or savings[best] <= CLEARLY:
        return None
    return Turn(value, best, savings[best])


def _first_turn(guess: Guess, contest: Contest, end: float) -> Turn | None:
    """Returns the first turn on the way from the present value to the end, if there is one."""
    if guess.present is None:
        return None
    passed = [guess.present]
    for value in steps(guess, guess.present, end):
        if turn := _turn_at(guess, contest, value):
            savings = contest.savings(guess, value)
            winners = [name for name, saving in savings.items() if saving > CLEARLY]
            lead = partial(_lead, guess, contest, winners)
            # A rival that ties from the start is ahead only once it clearly saves.
            behind = next((each for each in reversed(passed) if lead(each) < 0), None)
            if behind is None:
                return turn._replace(turns_at=_crossing(guess, lead, CLEARLY, passed[-1], value))
            return turn._replace(turns_at=_crossing(guess, lead, 0, behind, value))
        passed.append(value)
    return None


def _lead(guess: Guess, contest: Contest, rivals: list[str], value: float) -> float:
    return max(contest.savings(guess, value, rivals).values(), default=0)


def steps(guess: Guess, start: float, end: float) -> list[float]:
    """Returns values that lead to the end, each about double or half the last, or fewer."""
    if not (start and end):
        return [_between(guess, start, end), end]
    count = min(math.ceil(round(abs(math.log2(end / start)), 1)), _MOST_STEPS)
    inner = [start * (end / start) ** (step / count) for step in range(1, count)]
    return [*map(guess.nearest, inner), end]


def _crossing(
    guess: Guess, lead: Callable[[float], float], needed: float, holds: float, fails: float
) -> float:
    """Returns the first value, from `holds` toward `fails`, at which the lead is above `needed`."""
    for _ in range(_HALVINGS):
        middle = _between(guess, holds, fails)
        if middle in (holds, fails):  # no whole number is left between them
            return fails
        if lead(middle) > needed:
            fails = middle
        else:
            holds = middle
    before, after = lead(holds), lead(fails)
    share = (needed - before) / (after - before) if after > before else 0.5
    return tidy(guess.nearest(holds + min(max(share, 0), 1) * (fails - holds)))


def _between(guess: Guess, one: float, other: float) -> float:
    return guess.nearest(math.sqrt(one * other) or (one + other) / 2)
