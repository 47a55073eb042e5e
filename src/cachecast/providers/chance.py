"""How often a best-effort cache misses a prefix that is alive."""

from dataclasses import dataclass

from cachecast.core.notes import Topic, noted
from cachecast.core.outlook import Range


@dataclass(frozen=True)
class ChanceMisses:
    """The share of requests that read nothing, though their prefix is there."""

    lone: Range
    in_conversations: Range
    """Providers keep a conversation on one machine more surely than requests that share a head."""
    evidence: str
    sources: tuple[str, ...] = ()

    @property
    def is_known(self) -> bool:
        """Returns whether no outlook changes these rates."""
        return self.lone.is_known and self.in_conversations.is_known

    def and_those_of(self, other: "ChanceMisses | None") -> "ChanceMisses":
        """Returns the higher of the two rates at each place in their ranges."""
        if other is None:
            return self
        return ChanceMisses(
            lone=Range._make(map(max, self.lone, other.lone)),
            in_conversations=Range._make(map(max, self.in_conversations, other.in_conversations)),
            evidence=f"{self.evidence}. {other.evidence}",
            sources=self.sources + other.sources,
        )

    @property
    def words(self) -> str:
        """Returns the assumption as a report states it."""
        rates = f"{_percents(self.lone)} of requests miss by chance, though their prefix is cached"
        if self.in_conversations != self.lone:
            rates += f", or {_percents(self.in_conversations)} later in a conversation"
        text = f"{rates}. {self.evidence}. Set rules.miss_rate if you know yours"
        return noted(text, Topic.CHANCE_MISSES)


def _percents(rate: Range) -> str:
    best, likely, worst = (f"{100 * value:.2g}%" if value < 0.995 else "100%" for value in rate)
    return f"{likely} ({best} to {worst})"
