"""A file for each kind of cache. What each offers a client is in providers/kinds.py."""

from collections.abc import Callable

from cachecast.cache.kinds.blocks import BlockCache
from cachecast.cache.kinds.grid import GridCache
from cachecast.cache.kinds.messages import MessageCache
from cachecast.cache.protocol import CacheKind
from cachecast.providers.kinds import KindName
from cachecast.providers.rules import Rules

KINDS: dict[KindName, Callable[[Rules], CacheKind]] = {
    "blocks": BlockCache,
    "named": BlockCache,  # a rented object is one breakpoint that pays rent
    "messages": MessageCache,
    "grid": GridCache,
}


def kind_of(rules: Rules) -> CacheKind:
    """Returns the kind of cache that follows these rules."""
    return KINDS[rules.kind](rules)
