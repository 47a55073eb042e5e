"""DeepSeek's cache, which reads whole stored units only.

A reply is a unit too. That is left out, since a native trace cannot say which block was a reply.
"""

from dataclasses import dataclass, field

from support.literal.entries import Entries
from support.literal.grid import Grid


@dataclass
class DeepSeek(Grid):
    """`entries` holds the units, and `sent` holds every prefix that was sent lately."""

    minimum: int = 0
    step: int = 1
    sent: Entries = field(default_factory=Entries)

    def store(self, request):
        """Store the whole prompt, and each prefix that an earlier request has sent as well."""
        now, ready = request.time, request.first_token_time
        for position in self.cached_positions(request):
            prefix = request.prefix(position)
            if position == request.end or self.sent.is_alive(prefix, now):
                self.entries.store(prefix, now, ready, self.lifetime)
            self.sent.store(prefix, now, ready, self.lifetime)
