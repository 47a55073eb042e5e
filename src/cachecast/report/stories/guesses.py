"""Words for guesses, which `sensitivity` and `optimize` share."""

import re

from cachecast.report.words import name_words, percent
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.guesses.turning import Turn, Turning

_MOST_TURNS = 6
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


def turn_sentences(turnings: list[Turning]) -> list[str]:
    """Returns a paragraph for each value of a guess beyond which another choice is cheaper."""
    turning = [each for each in turnings if each.turns]
    turning.sort(key=lambda each: max(turn.saving for turn in each.turns), reverse=True)
    sentences = [_turn_sentence(each.guess, turn) for each in turning for turn in each.turns]
    if more := len(sentences[_MOST_TURNS:]):
        sentences[_MOST_TURNS:] = [f"The JSON format has {more} more like these."]
    return sentences


def _turn_sentence(guess: Guess, turn: Turn) -> str:
    now = "" if guess.present is None else f" (now {guess.text(guess.present)})"
    condition = f"If `{guess.key}`{now} is {_where_words(guess, turn)}"
    how_much = f"by {percent(turn.saving, 0)}"
    if turn.turns_at is not None:
        how_much += f" at {guess.text(turn.seen_at)}"
    if turn.best.endswith("."):  # it is named by its steps
        return f"{condition}, a change to the advice is cheaper, {how_much}. {turn.best}"
    return f"{condition}, {name_words(turn.best)} is cheaper, {how_much}."


def _where_words(guess: Guess, turn: Turn) -> str:
    """Returns the values of a guess at which the favourite is beaten, like "under 2,100/month"."""
    if turn.turns_at is None or guess.present is None:
        return guess.text(turn.seen_at)
    is_below = turn.seen_at < guess.present
    if guess.is_whole:
        return f"{guess.text(turn.turns_at)} or {'less' if is_below else 'more'}"
    return f"{'under' if is_below else 'over'} about {guess.text(guess.rounded(turn.turns_at))}"
