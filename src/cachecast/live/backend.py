"""What the endpoint's APIs ask of the cache behind them."""

from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]


class Call(NamedTuple):
    """A request for a reply, or for a count of its tokens."""

    model: str
    request: Json
    """The body, with all that it only refers to put in, such as an earlier response's turns."""
    worker: str = ""
    """The name in the base URL by which a worker of pytest-xdist tells itself apart."""


class Usage(NamedTuple):
    """The tokens of a prompt, by how they are billed. The four do not overlap."""

    read: int
    write: int
    long_write: int
    uncached: int


class DeclinedError(Exception):
    """A request that gets an error. Each API puts the status and the message in its own form."""

    def __init__(
        self,
        status: int,
        message: str,
        reason: str,
        *,
        code: str | None = None,
        param: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        """What the report says of it, like "more than 4 breakpoints". It holds no prompt text."""
        self.code = code
        """OpenAI's name for the error, like "context_length_exceeded". Other APIs have none."""
        self.param = param
        """The parameter at fault, which only OpenAI gives apart from the message."""


class Backend(Protocol):
    """The provider's cache, and the record of what was sent. It runs on the server's event loop."""

    async def serve(self, call: Call) -> Usage:
        """Caches and records the call, or raises DeclinedError if its provider would refuse it."""

    def count(self, call: Call) -> int:
        """Returns the tokens of the call's prompt, and neither caches nor records it."""

    def count_output(self, model: str, text: str) -> int:
        """Returns the tokens of a reply."""

    def filler(self, model: str) -> str:
        """Returns what to add to a made-up text, so that histories have their real length."""

    def note_error(self, worker: str, error: DeclinedError) -> None:
        """Records a request that got an error, for the report to name."""

    def control(self, worker: str, name: str, message: Json) -> Json:
        """Answers a message of the pytest plugin, which it posts to /cachecast/NAME."""
