"""What a client does about the cache, whether its requests are generated, logged or live."""

import math
from dataclasses import dataclass, replace

from cachecast.providers.markers import Marker
from cachecast.traffic.client_settings import CacheKey, KeepAlive


@dataclass(frozen=True)
class ClientPolicy:
    """Holds the settings of the same names. One that is None leaves the requests as they are."""

    auto_cache: Marker | None = None
    ttl: Marker | None = None
    head_ttl: Marker | None = None
    long_after: float | None = None
    keep_alive: KeepAlive | None = None
    cache_key: CacheKey | None = None

    @property
    def pings(self) -> KeepAlive | None:
        """Returns `keep_alive`, if that sends any ping."""
        if self.keep_alive and self.keep_alive.max_pings:
            return self.keep_alive
        return None

    def without_pings(self) -> "ClientPolicy":
        """Returns the same policy for a client that sends no pings."""
        return replace(self, keep_alive=None)

    @property
    def pinged_seconds(self) -> float:
        """Returns how long after a request its last ping can come."""
        if self.keep_alive is None:
            return 0
        return self.keep_alive.every * self.keep_alive.max_pings


def ping_interval(lifetime: float) -> float:
    """Returns a time just inside the lifetime, with some seconds to spare for a slow connection."""
    if lifetime >= 600:
        return math.floor(lifetime - 60)
    return math.floor(lifetime - min(10, lifetime / 10))
