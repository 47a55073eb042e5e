"""The entries of one cache, and the rules about time that all caches have in common."""

from dataclasses import dataclass


@dataclass
class Entry:
    """A stored prefix. It is readable from `ready` until, but not at, `expiry`."""

    ready: float
    expiry: float
    lifetime: float


class Entries(dict):
    """A dictionary from each prefix that was ever stored to its latest entry."""

    def is_alive(self, prefix, now):
        """Tell whether the prefix has an entry that has not expired, readable or still pending."""
        return prefix in self and now < self[prefix].expiry

    def is_readable(self, prefix, now):
        """Tell whether a request that starts now can read the prefix."""
        return self.is_alive(prefix, now) and self[prefix].ready <= now

    def readable_positions(self, request):
        """Return the positions in a request's prompt at which a readable entry ends."""
        return [
            position
            for position in request.positions
            if self.is_readable(request.prefix(position), request.time)
        ]

    def store(self, prefix, now, ready, lifetime):
        """Store a prefix. Its clock runs from now, which is the start of the request.

        Over a live entry, this keeps the earlier ready time, the later expiry and the longer
        lifetime.
        """
        entry = Entry(ready=ready, expiry=now + lifetime, lifetime=lifetime)
        if self.is_alive(prefix, now):
            old = self[prefix]
            entry.ready = min(entry.ready, old.ready)
            entry.expiry = max(entry.expiry, old.expiry)
            entry.lifetime = max(entry.lifetime, old.lifetime)
        self[prefix] = entry

    def extend(self, prefix, expiry):
        """Keep an entry until the given time at least."""
        self[prefix].expiry = max(self[prefix].expiry, expiry)
