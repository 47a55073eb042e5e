"""The orders of a prompt's segments that are worth trying, and where their breakpoints can pay."""

import math
from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

from cachecast.prompts.levels import EACH_REQUEST, EACH_TURN, Level, Variation, levels, variation
from cachecast.traffic.base import Traffic
from cachecast.traffic.segment import Segment

_MOST_PERMUTED, _MOST_PERMUTED_GROUPS, _MOST_ORDERS = 6, 5, 12


class Padding(NamedTuple):
    """A new length for a segment."""

    segment: str
    tokens: int


class _Arranged(NamedTuple):
    order: list[Segment]
    levels: list[Level]


def orders(prompt: list[Segment], traffic: Traffic) -> list[list[Segment]]:
    """Returns the present order, and then those whose levels no other order covers.

    Of orders that are equally good, the one nearest to the present is kept.
    """
    kept: list[_Arranged] = []
    for order in sorted(_allowed_orders(prompt, traffic), key=lambda each: _swaps(prompt, each)):
        its_levels = levels(order, traffic)
        if not any(_covers(other.levels, its_levels) for other in kept):
            kept = [other for other in kept if not _covers(its_levels, other.levels)]
            kept.append(_Arranged(order, its_levels))
    return [prompt, *(each.order for each in kept[:_MOST_ORDERS] if each.order != prompt)]


def paddings(order: list[Segment], its_levels: list[Level], minimum: float) -> list[Padding]:
    """Returns, for each level under the minimum, the padding that takes it there."""
    found = []
    for level in its_levels:
        within = order[: order.index(level.last) + 1]
        lacking = minimum - sum(segment.tokens.bounds[0] for segment in within)
        padded = _segment_to_pad(within)
        if lacking > 0 and padded and not level.last.adds:
            found.append(Padding(padded.name, math.ceil(padded.tokens.mean + lacking)))
    return found


def _segment_to_pad(segments: list[Segment]) -> Segment | None:
    """Returns the earliest segment of fixed length, since it is shared most widely, or None.

    If that changes by the clock, a later one with the same labels that does not is preferred.
    """
    fixed = [segment for segment in segments if segment.tokens.fixed and not segment.adds]
    if not fixed:
        return None
    steady = (segment for segment in fixed if segment.per == fixed[0].per and not segment.every)
    return next(steady, fixed[0])


def _covers(one: list[Level], other: list[Level]) -> bool:
    """Returns whether `one` can cache at least as much as `other`, however often things vary."""
    return all(any(_is_as_good(rival, level) for rival in one) for level in other)


def _is_as_good(one: Level, other: Level) -> bool:
    """Returns whether `one` is as long, varies by no more, and has a history if `other` has."""
    keeps_history = bool(one.last.adds) or not other.last.adds
    return one.varies <= other.varies and one.tokens >= other.tokens and keeps_history


def _allowed_orders(prompt: list[Segment], traffic: Traffic) -> Iterator[list[Segment]]:
    """Yields the orders in which pinned segments keep their places, and tools stay in front."""
    free = [index for index, each in enumerate(prompt) if not (each.pinned or _is_a_loss(each))]
    tools = [index for index, segment in enumerate(prompt) if segment.role == "tools"]
    for arrangement in _arrangements([prompt[index] for index in free], traffic):
        order = list(prompt)
        for index, segment in zip(free, arrangement, strict=True):
            order[index] = segment
        if all(order[index].role == "tools" for index in tools) and _keeps_losses(prompt, order):
            yield order


def _is_a_loss(segment: Segment) -> bool:
    """Returns whether a segment has no text to move, and only stands for a loss of what follows."""
    return bool(segment.changes) and not segment.adds and not segment.tokens.mean


def _keeps_losses(prompt: list[Segment], order: list[Segment]) -> bool:
    """Returns whether all that followed such a loss still does."""
    return all(
        {each.name for each in prompt[index:]} == {each.name for each in order[index:]}
        for index, segment in enumerate(prompt)
        if _is_a_loss(segment)
    )


def _arrangements(movable: list[Segment], traffic: Traffic) -> Iterator[tuple[Segment, ...]]:
    """Yields every order of a few segments, or the likeliest orders of many."""
    if len(movable) <= _MOST_PERMUTED:
        yield from permutations(movable)
        return
    # Too many to try all: those that vary alike stay together, steady ones first.
    groups: dict[Variation, list[Segment]] = {}
    for segment in movable:
        groups.setdefault(variation(segment, traffic), []).append(segment)
    ranked = sorted(groups, key=lambda each: (EACH_REQUEST in each, EACH_TURN in each, len(each)))
    for front in permutations(ranked[:_MOST_PERMUTED_GROUPS]):
        in_order = [*front, *ranked[_MOST_PERMUTED_GROUPS:]]
        yield tuple(segment for varies in in_order for segment in groups[varies])


def _swaps(present: list[Segment], order: list[Segment]) -> int:
    """Returns how many pairs of segments have changed places."""
    rank = {segment.name: index for index, segment in enumerate(present)}
    return sum(rank[a.name] > rank[b.name] for a, b in combinations(order, 2))
