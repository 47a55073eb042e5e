"""Gemini's explicit cache: an object that the client creates, and rents until it expires."""

from dataclasses import dataclass, field

from support.literal.entries import Entries

HOUR = 3600


@dataclass
class RentedGemini:
    """The prices are Gemini 3.8 Flash's, in dollars per million tokens, and the rent is hourly."""

    refresh: bool = False
    minimum: int = 4096
    input_price: float = 1.5
    read_price: float = 0.15
    rent_price: float = 1.0
    entries: Entries = field(default_factory=Entries)
    rents: list[float] = field(default_factory=list)

    def serve(self, request):
        """Read or create the object at the one breakpoint, and return the request's usage.

        The dollars of rent that the request commits its client to are appended to `rents`.
        """
        mark = max(request.markers(), default=0)
        if request.tokens(mark) < self.minimum:
            self.rents.append(0)
            return request.usage(a=0, b=0, c=0)

        prefix, now = request.prefix(mark), request.time
        if self.entries.is_readable(prefix, now):
            seconds = self.extend(prefix, now)
            usage = request.usage(a=mark, b=mark, c=mark)
        else:
            seconds = request.markers()[mark]
            self.entries.store(prefix, now, request.first_token_time, lifetime=seconds)
            usage = request.usage(a=0, b=0, c=mark)
        self.rents.append(request.tokens(mark) / 1e6 * self.rent_price * seconds / HOUR)
        return usage

    def extend(self, prefix, now):
        """Restart an object's lifetime if reads do that, and return the seconds that it gains."""
        entry = self.entries[prefix]
        old_expiry = entry.expiry
        if self.refresh:
            self.entries.extend(prefix, now + entry.lifetime)
        return entry.expiry - old_expiry

    def token_cost(self, usage):
        """Return the dollars for a request's tokens. It reads the object that it creates, too."""
        at_input_price = usage.write + usage.uncached
        at_read_price = usage.write + usage.read
        return (at_input_price * self.input_price + at_read_price * self.read_price) / 1e6
