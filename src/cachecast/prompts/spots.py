"""What a miss in a log of request bodies is reported by."""

from typing import NamedTuple


class Difference(NamedTuple):
    """One way in which requests part from earlier ones."""

    path: str
    kind: str
    spoils_rest: bool
    """Enough repeats after it that a breakpoint before it is no remedy."""
    repeated_tokens: int
    """What such a request has in common with others, wherever that stands."""
    is_marked: bool
    """What it spoils has a breakpoint."""
    block_path: str
    role: int
    is_answered: bool
    """These three are of the block that it is usually in, and of whether a reply follows that."""
    first_sent_by: str
    before: str
    after: str
    """These two are prompt text, from one such pair of requests."""


class Spot(NamedTuple):
    """Where in their bodies some requests missed."""

    difference: Difference | None
    shared_end: str | None
    """The path of the block in which all that they share with others ends."""
    ends_inside: bool
    """That is before the end of the block."""
