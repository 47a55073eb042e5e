"""A token grid with a fixed lifetime: OpenAI before GPT-5.6, and most automatic caches."""

from dataclasses import dataclass, field

from support.literal.entries import Entries
from support.literal.prompts import Usage


@dataclass
class Grid:
    """The cache needs no breakpoints, and it writes for free. The defaults are GPT-4o's."""

    lifetime: int
    minimum: int = 1024
    step: int = 128
    entries: Entries = field(default_factory=Entries)

    def serve(self, request):
        """Read the longest readable prefix, store the prompt, and return the request's usage."""
        total = request.tokens(request.end)
        longest = max(self.entries.readable_positions(request), default=0)
        read = self.reusable(request.tokens(longest), total)
        read -= read % self.step
        if read < self.minimum:
            read = 0
        self.store(request)
        return Usage(read=read, write=0, long_write=0, uncached=total - read)

    def reusable(self, shared, total):
        """Return how many of the shared tokens can be read, which on a plain grid is all."""
        return shared

    def cached_positions(self, request):
        """Return the positions at which a request leaves an entry: all, or none if it is short."""
        if request.tokens(request.end) < self.minimum:
            return []
        return list(request.positions)

    def store(self, request):
        """Store or refresh every prefix of the prompt."""
        for position in self.cached_positions(request):
            ready = request.first_token_time
            self.entries.store(request.prefix(position), request.time, ready, self.lifetime)
