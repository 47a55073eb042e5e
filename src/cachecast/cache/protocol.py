"""What a kind of cache must do."""

from typing import NamedTuple, Protocol

from cachecast.cache.inputs import KernelRequests
from cachecast.cache.stops import Prompts
from cachecast.cache.usage import Tally


class Refusal(NamedTuple):
    """A request that the provider would answer with an error."""

    request: int
    reason: str


class Lifespan(NamedTuple):
    """When an entry can first be read, and when it expires unless it is read again."""

    ready: float
    expiry: float


class Cache(Protocol):
    """The state of one model's caches, on all their machines."""

    def serve(self, requests: KernelRequests, tally: Tally) -> None:
        """Serves the requests and adds them to the tally. Times must rise, across calls too."""

    @property
    def has_gambled(self) -> bool:
        """Returns whether any hit so far has depended on a request's `miss_draw`."""

    def reserve_slots(self, count: int) -> None:
        """Makes room to remember whether the prefixes in so many slots were sent before."""

    def lifespan(self, prefix: int, machine: int, now: float) -> Lifespan | None:
        """Returns the lifespan of the prefix's entry, or None if it has none that is alive."""


class CacheKind(Protocol):
    """A provider's way to cache, under one model's rules."""

    def place(self, prompts: Prompts, auto: int) -> Refusal | None:
        """Leaves only the marks that the provider writes, and flags where it looks for entries.

        `auto` is the mark of its own breakpoint. Returns the first request that it would refuse.
        """

    def flag_lookups(self, prompts: Prompts) -> None:
        """Flags where the provider looks, in prompts that have gained stops since `place`."""

    def new_cache(self, routed: bool) -> Cache:
        """Returns a cold cache. `routed` says whether requests can reach several machines."""
