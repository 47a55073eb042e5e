"""What a provider does to a request's body before it caches it."""

from typing import NamedTuple


class BodyRules(NamedTuple):
    """The catalogue's `body` table."""

    effort: str | None = None
    """The effort of a request that states none."""
    thinks: bool = False
    """A request that says nothing of thinking gets the adaptive kind."""
    drops_thinking: bool = False
    """A plain turn of the user's drops the thinking blocks before it."""
