"""What each kind of cache offers a client. How it serves requests is in cache/kinds."""

from dataclasses import dataclass
from typing import Literal

KindName = Literal["blocks", "messages", "named", "grid"]

_OF_GRIDS = frozenset({"step", "retention", "hidden_tokens", "tail_tokens", "whole_units"})
_OF_BREAKPOINTS = frozenset({"lookback", "long_lifetime", "max_breakpoints", "merge_tool_runs"})


@dataclass(frozen=True)
class Offer:
    """The facts about a kind of cache that prices, checks and advice depend on."""

    summary: str
    """How it caches, in a sentence for users. It may hold `{lookback}` or `{steps}`."""
    has_breakpoints: bool
    """The client marks what is stored. Otherwise it is a grid, which stores every prefix free."""
    foreign_rules: frozenset[str]
    """The keys of `rules` that mean nothing to it."""
    has_modes: bool = False
    """Its requests choose between an implicit and an explicit mode."""
    is_rented: bool = False
    """An entry can have any lifetime, is paid for by the hour, and is never lost by chance."""


OFFERS: dict[KindName, Offer] = {
    "blocks": Offer(
        summary="Caches at breakpoints, and looks back {lookback} blocks from each.",
        has_breakpoints=True,
        foreign_rules=_OF_GRIDS,
    ),
    "messages": Offer(
        summary="Caches at breakpoints, sets one itself at the last message, and bills writes.",
        has_breakpoints=True,
        foreign_rules=_OF_GRIDS | {"merge_tool_runs"},
        has_modes=True,
    ),
    "named": Offer(
        summary="Caches one prefix as an object, which pays rent until it expires.",
        has_breakpoints=True,
        foreign_rules=_OF_GRIDS | {"miss_rate", "survival"},
        is_rented=True,
    ),
    "grid": Offer(
        summary="Caches every prefix by itself, free, and reads {steps}.",
        has_breakpoints=False,
        foreign_rules=_OF_BREAKPOINTS,
    ),
}
