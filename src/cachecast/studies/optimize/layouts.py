"""The orders of a prompt's segments that are worth trying, and where their breakpoints can pay."""

from collections.abc import Iterator
from itertools import accumulate, combinations, permutations
from operator import or_
from typing import NamedTuple

from cachecast.traffic.base import Traffic
from cachecast.traffic.segment import Segment

_MOST_PERMUTED, _MOST_ORDERS = 6, 12


class Level(NamedTuple):
    """The longest prefix that varies by just these things. A breakpoint pays only at its end."""

    varies: frozenset[object]
    tokens: float
    last: Segment


def _varies(segment: Segment, traffic: Traffic) -> frozenset[object]:
    labels: set[object] = {
        "request" if traffic.never_repeats(label) else label for label in segment.per
    }
    labels |= {("every", segment.every)} if segment.every else set()
    labels |= {("changes", segment.name)} if segment.changes else set()
    return frozenset(labels | ({"conversation", "history"} if segment.adds else set()))


def levels(order: list[Segment], traffic: Traffic) -> list[Level]:
    found: dict[frozenset[object], Level] = {}
    varied = accumulate((_varies(segment, traffic) for segment in order), or_)
    tokens = accumulate(segment.tokens.mean for segment in order)
    for segment, varies, total in zip(order, varied, tokens, strict=True):
        if "request" in varies:
            break
        key = varies | ({"warm"} if segment.warm else set())
        found[key] = Level(varies, total, segment)
        if segment.adds:
            break
    return sorted(found.values(), key=lambda level: order.index(level.last))


def _covers(one: list[Level], other: list[Level]) -> bool:
    """Whether `one` can cache at least as much as `other`, however often things vary."""
    return all(
        any(
            own.varies <= level.varies
            and own.tokens >= level.tokens
            and bool(own.last.adds) >= bool(level.last.adds)
            for own in one
        )
        for level in other
    )


def _arrangements(movable: list[Segment], traffic: Traffic) -> Iterator[tuple[Segment, ...]]:
    if len(movable) <= _MOST_PERMUTED:
        yield from permutations(movable)
        return
    # Too many to try all: those that vary alike stay together, steady ones first.
    groups: dict[frozenset[object], list[Segment]] = {}
    for segment in movable:
        groups.setdefault(_varies(segment, traffic), []).append(segment)
    ranked = sorted(
        groups, key=lambda varies: ("request" in varies, "history" in varies, len(varies))
    )
    for front in permutations(ranked[:5]):
        yield tuple(segment for varies in [*front, *ranked[5:]] for segment in groups[varies])


def orders(prompt: list[Segment], traffic: Traffic) -> list[list[Segment]]:
    """The present one, then those that no other beats. Of equals, the nearest to the present."""
    places = [index for index, segment in enumerate(prompt) if not segment.pinned]
    rank = {segment.name: index for index, segment in enumerate(prompt)}
    tools = [index for index, segment in enumerate(prompt) if segment.role == "tools"]
    arranged = []
    for arrangement in _arrangements([prompt[index] for index in places], traffic):
        moved = dict(zip(places, arrangement, strict=True))
        order = [moved.get(index, segment) for index, segment in enumerate(prompt)]
        if all(order[index].role == "tools" for index in tools):  # a provider puts them first
            swaps = sum(rank[a.name] > rank[b.name] for a, b in combinations(order, 2))
            arranged.append((swaps, order, levels(order, traffic)))
    kept: list[tuple[list[Segment], list[Level]]] = []
    for _, order, own in sorted(arranged, key=lambda item: item[0]):
        if not any(_covers(other, own) for _, other in kept):
            kept = [pair for pair in kept if not _covers(own, pair[1])] + [(order, own)]
    return [prompt, *(order for order, _ in kept[:_MOST_ORDERS] if order != prompt)]


def paddings(order: list[Segment], own: list[Level], minimum: float) -> list[tuple[str, int]]:
    """For each level under the minimum, a segment and the length that takes the level there."""
    found = []
    for level in own:
        within = order[: order.index(level.last) + 1]
        steady = [segment for segment in within if segment.tokens.fixed and not segment.adds]
        short = minimum - sum(segment.tokens.bounds[0] for segment in within)
        if short > 0 and steady and not level.last.adds:
            # As early as it can go, where it is shared most widely.
            padded = max(
                [s for s in steady if s.per == steady[0].per and not s.every] or steady,
                key=lambda s: -order.index(s),
            )
            found.append((padded.name, int(-(-(padded.tokens.mean + short) // 1))))
    return found
