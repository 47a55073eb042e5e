"""What each kind of cache offers a client. How it serves requests is in cache/kinds."""

from dataclasses import dataclass
from typing import Literal

KindName = Literal["blocks", "messages", "named", "grid"]

_OF_GRIDS = frozenset({"step", "retention", "hidden_tokens", "tail_tokens", "whole_units"})
_OF_BREAKPOINTS = frozenset({"lookback", "long_lifetime", "max_breakpoints", "merge_tool_runs"})


@dataclass(frozen=True)
class Offer:
    """The facts about a kind of cache that prices, checks and advice depend on."""

    has_breakpoints: bool
    """The client marks what is stored. Otherwise every prefix is, free."""
    foreign_rules: frozenset[str]
    """The keys of `rules` that mean nothing to it."""
    is_rented: bool = False
    """An entry can have any lifetime, is paid for by the hour, and is never lost by chance."""


OFFERS: dict[KindName, Offer] = {
    "blocks": Offer(has_breakpoints=True, foreign_rules=_OF_GRIDS),
    "messages": Offer(has_breakpoints=True, foreign_rules=_OF_GRIDS | {"merge_tool_runs"}),
    "named": Offer(
        has_breakpoints=True, foreign_rules=_OF_GRIDS | {"miss_rate", "survival"}, is_rented=True
    ),
    "grid": Offer(has_breakpoints=False, foreign_rules=_OF_BREAKPOINTS),
}
