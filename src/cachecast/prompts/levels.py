"""The levels of a prompt: the prefixes after which it varies by something more."""

from typing import NamedTuple

from cachecast.traffic.base import Traffic
from cachecast.traffic.segment import Segment

# These are tuples, so that the name of a population can never equal one.
EACH_REQUEST, EACH_TURN, _KEPT_WARM = ("request",), ("turn",), ("warm",)

Variation = frozenset[object]
"""The labels and the clocks by which some content differs."""


class Level(NamedTuple):
    """The longest prefix whose content differs only by `varies`.

    A breakpoint pays only at the end of a level, after its `last` segment.
    """

    varies: Variation
    tokens: float
    last: Segment


def levels(order: list[Segment], traffic: Traffic) -> list[Level]:
    """Returns the levels of a prompt in this order, shortest first."""
    found: dict[Variation, Level] = {}
    varies: Variation = frozenset()
    labels: set[str] = set()
    tokens = 0.0
    for segment in order:
        varies |= variation(segment, traffic)
        tokens += segment.tokens.mean
        labels.update(segment.per)
        if traffic.never_repeats(labels):
            break
        # A warm prefix is a level of its own, which a longer one that varies alike cannot replace.
        key = varies | {_KEPT_WARM} if segment.warm else varies
        found[key] = Level(varies, tokens, segment)
        if segment.adds:  # what follows a history is new each time
            break
    return sorted(found.values(), key=lambda level: order.index(level.last))


def variation(segment: Segment, traffic: Traffic) -> Variation:
    """Returns all that makes this segment's content differ from one request to another."""
    found: set[object] = set()
    for label in segment.per:
        found.add(EACH_REQUEST if traffic.never_repeats({label}) else label)
    if traffic.never_repeats(set(segment.per)):  # it may take several labels together
        found.add(EACH_REQUEST)
    if segment.every:
        found.add(("every", segment.every))
    if segment.changes:
        found.add(("changes", segment.name))
    if segment.adds:
        found |= {"conversation", EACH_TURN}
    return frozenset(found)
