"""How often a random length must be drawn, until it has shown on both sides of each limit.

A cost jumps where a prefix falls under a cache's minimum, and where a prompt passes a step in the
prices. Runs in which that has not come up yet agree with each other, and are all wrong.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from cachecast.core.streams import draws_needed_for
from cachecast.simulation.plan import PlannedModel
from cachecast.traffic.segment import Segment

# About how many times dearer tokens become: unread in place of read, and at a long prompt's price.
_UNREAD, _LONG = 10, 2


def draws_to_meet_limits(
    prompt: Sequence[Segment], models: Sequence[PlannedModel], token_scale: float
) -> list[float]:
    """Returns the draws for each segment. The other segments are taken at their mean lengths."""
    ends = list(accumulate(segment.tokens.mean for segment in prompt))

    def for_each_limit(position: int) -> Iterator[float]:
        tokens = prompt[position].tokens
        for model in models:
            limits = [(end, model.rules.min_tokens, _UNREAD) for end in ends[position:]]
            limits += [(ends[-1], step + 1, _LONG) for step in model.tariff.long_prompts.tolist()]
            for end, stated, factor in limits:
                limit = stated / token_scale
                chance = tokens.share_below(limit - (end - tokens.mean))
                yield draws_needed_for(chance, effect=factor * limit / max(ends[-1], 1))

    return [
        0 if segment.tokens.fixed else max(for_each_limit(position))
        for position, segment in enumerate(prompt)
    ]
