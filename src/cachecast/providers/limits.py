"""How a provider counts a request toward its rate limits."""

from typing import NamedTuple


class RateLimit(NamedTuple):
    """A `rate_limits` table of the catalogue. The default stands for a provider that has none."""

    counts_reads: bool | None = None
    """None if that is not known. They are then assumed to count."""
    source: str | None = None
    source_date: str | None = None
    remark: str | None = None
    """What else someone who sizes the limit must know."""
