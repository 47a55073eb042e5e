"""What an example consists of, and its form in JSON."""

from dataclasses import asdict, dataclass

from cachecast.wire.block import Json


@dataclass(frozen=True)
class Request:
    """One call to a provider."""

    purpose: str
    """What it is for, in words that can begin a caption."""
    method: str
    path: str
    body: Json


@dataclass(frozen=True)
class Ping:
    """The request that keeps a prefix alive, and how to send it."""

    request: Request
    prefixes: str
    """Which prefixes to ping, in words that can follow "Ping"."""
    every: float
    """The seconds of silence before each ping."""
    max_pings: int
    routing: str | None
    """Sentences on where it must go, unless there is only one place."""
    count: float
    """The mean number that the whole workload sends, on all its models."""
    period: float | None
    """The seconds that `count` is for, or None if the traffic ends by itself."""
    notes: list[str]


@dataclass(frozen=True)
class Example:
    """What one workload sends to one model under the advice."""

    workload: str
    model: str
    api: str
    requests: list[Request]
    """One request, or all the calls that a rented cache takes, in their order."""
    notes: list[str]
    ping: Ping | None

    def as_json(self) -> Json:
        """Returns the example as plain dicts and lists."""
        return asdict(self)
