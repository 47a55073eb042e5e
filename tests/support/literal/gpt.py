"""OpenAI's cache from GPT-5.6: Claude's four steps, with other lookups and other lifetimes."""

from dataclasses import dataclass, field

from support.literal.entries import Entries

SHORT = 30 * 60
LONG = 12 * 60 * 60


@dataclass
class Gpt:
    """The cache of GPT-5.6.

    `implicit` is the lifetime of the implicit breakpoint, or None in explicit mode. `long_until`
    has the time at which each prefix's 12 hours end. A 30m read can keep an entry beyond that
    time, and it is then taken to be a 30m entry.
    """

    implicit: int | None = SHORT
    minimum: int = 1024
    most_writes: int = 4
    first_lookups: int = 2
    newest_lookups: int = 50
    message_lookups: int = 20
    entries: Entries = field(default_factory=Entries)
    long_until: dict = field(default_factory=dict)

    def serve(self, request):
        """Take the four steps of docs/model.md, and return the request's usage."""
        writes = self.writes(request)
        long_writes = [mark for mark, lifetime in writes.items() if lifetime == LONG]
        last_long = max(long_writes, default=0)
        usable = self.usable_positions(request, last_long)

        # 1. A is the longest usable entry that a lookup visits.
        a = max(self.lookups(request).intersection(usable), default=0)
        held = [position for position in usable if position <= a]

        # 2. B is the last long breakpoint beyond A, and C is the last breakpoint.
        usage = request.usage(a, b=max(a, last_long), c=max([a, *writes]))
        again = self.tokens_paid_again(request, held, last_long)
        usage = usage._replace(read=usage.read - again, long_write=usage.long_write + again)

        # 3. Every entry up to A is extended, by the lifetime that the request asks for there.
        for position in held:
            self.keep(request, position, self.lifetime_of_a_read(position, last_long))

        # 4. Every written breakpoint without a usable entry stores its prefix.
        for mark, lifetime in writes.items():
            if mark not in usable:
                self.keep(request, mark, lifetime)

        return usage

    def cached_positions(self, request):
        """Return the positions at which a request leaves an entry."""
        return list(self.writes(request))

    def writes(self, request):
        """Return the lifetime of each breakpoint that is written, by position.

        Implicit mode always takes one of the places for its own breakpoint. Where the client has
        marked the same block, the longer of the two lifetimes holds.
        """
        explicit = request.markers()
        writes = self.implicit_breakpoint(request)
        places_left = self.most_writes
        if self.implicit is not None:
            places_left -= 1
        for mark in sorted(explicit)[-places_left:]:
            if request.tokens(mark) >= self.minimum:
                writes[mark] = max(explicit[mark], writes.get(mark, 0))
        return self.lifted(writes)

    def implicit_breakpoint(self, request):
        """Return the lifetime of the provider's own breakpoint by position, if it sets one."""
        newest = max(self.message_ends(request), default=0)
        if self.implicit is None or request.tokens(newest) < self.minimum:
            return {}
        return {newest: self.implicit}

    def lifted(self, writes):
        """Make every breakpoint before a 12h one last 12 hours too."""
        lifted = {}
        for mark in writes:
            lifted[mark] = max(lifetime for later, lifetime in writes.items() if later >= mark)
        return lifted

    def lookups(self, request):
        """Return the positions at which the provider looks for an entry.

        A marker under the minimum finds nothing, but it is taken to be one of the first two.
        """
        explicit = sorted(request.markers())
        lookups = set(explicit[: self.first_lookups])
        lookups.update(explicit[-self.newest_lookups :])
        if self.implicit is not None:
            own_and_earlier = 1 + self.message_lookups
            lookups.update(self.message_ends(request)[-own_and_earlier:])
            lookups.add(self.end_of_opening(request))
        return lookups

    def message_ends(self, request):
        """Return the ends of the opening, of each user message and of each run of tool results."""
        ends = []
        for position in request.positions:
            role = request.role(position)
            ends_results = role == "tool_result" and request.role(position + 1) != "tool_result"
            if role == "user" or ends_results or position == self.end_of_opening(request):
                ends.append(position)
        return ends

    def end_of_opening(self, request):
        """Return the position after the tools and system messages that open the prompt."""
        position = 0
        while request.role(position + 1) in ("tools", "system"):
            position += 1
        return position

    def is_long(self, request, position):
        """Tell whether the entry at a position is within 12 hours that were asked for."""
        return request.time < self.long_until.get(request.prefix(position), 0)

    def usable_positions(self, request, last_long):
        """Return the readable positions, without the 30m entries over which 12h is asked for."""
        return [
            position
            for position in self.entries.readable_positions(request)
            if position > last_long or self.is_long(request, position)
        ]

    def tokens_paid_again(self, request, held, last_long):
        """Count the tokens of the hit for which 12h is asked, and which no 12h entry holds.

        They are a long write and no read. Any 12h entry within the hit is taken to count, whether
        or not a lookup visits it.
        """
        held_long = [position for position in held if self.is_long(request, position)]
        start = max(held_long, default=0)
        stop = min(last_long, max(held, default=0))
        return max(request.tokens(stop) - request.tokens(start), 0)

    def lifetime_of_a_read(self, position, last_long):
        """Return how long a read keeps an entry. Only a read that asks for 12h restarts those."""
        if position <= last_long:
            return LONG
        return SHORT

    def keep(self, request, position, lifetime):
        """Store a prefix, or extend its entry, until a lifetime from now at least."""
        prefix = request.prefix(position)
        self.entries.store(prefix, request.time, request.first_token_time, lifetime)
        if lifetime == LONG:
            self.long_until[prefix] = request.time + LONG
