"""Words for guesses, which `sensitivity` and `optimize` share."""

import re

from cachecast.report.story import Table
from cachecast.report.words import name_words, percent
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.guesses.turning import Turn, Turning

_MOST_TURNS = 8
_OF_WORKLOAD = re.compile(r"workloads\.([^.]+)\.(.*)")
_OF_SUBAGENT = re.compile(r"traffic\.subagents\.([^.]+)\.(.*)")


def guess_name(guess: Guess) -> str:
    """Returns its key, with any workload in front as a table has it: "agent: traffic.turns"."""
    key, owners = guess.key, []
    for pattern in (_OF_WORKLOAD, _OF_SUBAGENT):
        if match := pattern.fullmatch(key):
            owner, key = match.groups()
            owners.append(owner)
    return f"{'/'.join(owners)}: {key}" if owners else key


def turns_table(turnings: list[Turning], caption: str) -> Table | None:
    """Returns the guesses that turn the best choice, from where on, and into what."""
    turns = [(each.guess, turn) for each in turnings for turn in each.turns]
    if not turns:
        return None
    most_saved = {
        each.guess.key: max(t.saving for t in each.turns) for each in turnings if each.turns
    }
    turns.sort(key=lambda pair: most_saved[pair[0].key], reverse=True)
    if len(turns) > _MOST_TURNS:
        caption += f" (the first {_MOST_TURNS} of {len(turns)}; JSON format has all)"
    lines = [
        [
            guess_name(guess),
            "" if guess.present is None else guess.text(guess.present),
            where_words(guess, turn),
            _choice_words(turn.best),
            f"{percent(turn.saving, 0)} at {guess.text(turn.seen_at)}",
        ]
        for guess, turn in turns[:_MOST_TURNS]
    ]
    headers = ["guess", "now", "if it is", "this is cheaper", "by"]
    return Table(headers, lines, (0, 2, 3), caption).without_empty_columns()


def where_words(guess: Guess, turn: Turn) -> str:
    """Returns the values of a guess at which the favourite is beaten, like "under 2,100/month"."""
    if turn.turns_at is None or guess.present is None:
        return guess.text(turn.seen_at)
    is_below = turn.seen_at < guess.present
    if guess.is_whole:
        return f"{guess.text(turn.turns_at)} or {'less' if is_below else 'more'}"
    return f"{'under' if is_below else 'over'} about {guess.text(_rough(guess, turn.turns_at))}"


def _rough(guess: Guess, value: float) -> float:
    """Returns the value to two digits in the user's unit, as more would be only chance."""
    return float(f"{value * guess.rate_period:.2g}") / guess.rate_period


def _choice_words(name: str) -> str:
    """Returns a choice as a cell has it. One that is named by its steps is a sentence already."""
    return name if name.endswith(".") else name_words(name)
