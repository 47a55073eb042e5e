"""Claude's cache: entries exist at breakpoints only, and a lookup reaches a few blocks back."""

from dataclasses import dataclass, field

from support.literal.entries import Entries

SHORT = 5 * 60
LONG = 60 * 60


@dataclass
class Claude:
    """The cache of the Claude API. `automatic` is the lifetime of automatic mode, if that is on."""

    minimum: int = 1024
    lookback: int = 20
    automatic: int | None = None
    merge_tool_runs: bool = True
    entries: Entries = field(default_factory=Entries)

    def serve(self, request):
        """Take the four steps of docs/model.md, and return the request's usage."""
        breakpoints = self.breakpoints(request)
        readable = self.entries.readable_positions(request)

        # 1. A is the longest readable entry at a breakpoint, or shortly before one.
        a = 0
        for position in readable:
            if any(self.reaches(request, mark, position) for mark in breakpoints):
                a = position

        # 2. B is the last long breakpoint beyond A, and C is the last breakpoint.
        long_breakpoints = [mark for mark, lifetime in breakpoints.items() if lifetime == LONG]
        b = max([a, *long_breakpoints])
        c = max([a, *breakpoints])

        # 3. Every readable entry up to A restarts its own lifetime.
        for position in readable:
            if position <= a:
                prefix = request.prefix(position)
                self.entries.extend(prefix, request.time + self.entries[prefix].lifetime)

        # 4. Every breakpoint without a readable entry stores its prefix.
        for mark, lifetime in breakpoints.items():
            if mark not in readable:
                ready = self.ready_time(request)
                self.entries.store(request.prefix(mark), request.time, ready, lifetime)

        return request.usage(a, b, c)

    def breakpoints(self, request):
        """Return the lifetime of each breakpoint that counts, by position."""
        markers = request.markers()
        if self.automatic is not None:
            markers.setdefault(request.end, self.automatic)
        return {
            mark: lifetime
            for mark, lifetime in markers.items()
            if request.tokens(mark) >= self.minimum
        }

    def cached_positions(self, request):
        """Return the positions at which a request leaves an entry."""
        return list(self.breakpoints(request))

    def reaches(self, request, mark, position):
        """Tell whether the lookup from a breakpoint visits a position."""
        if position > mark:
            return False
        blocks_between = 0
        for later in range(position + 1, mark + 1):
            if not self.continues_a_tool_run(request, later):
                blocks_between += 1
            if blocks_between == self.lookback:
                return False
        return True

    def continues_a_tool_run(self, request, position):
        """Tell whether the block that ends at a position counts as one with the block before."""
        role = request.role(position)
        if not self.merge_tool_runs or role not in ("tool_use", "tool_result"):
            return False
        return role == request.role(position - 1)

    def ready_time(self, request):
        """Return the time from which others can read what this request stores."""
        return request.first_token_time
