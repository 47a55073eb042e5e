"""What a miss in a log of request bodies is reported by."""

from typing import NamedTuple


class End(NamedTuple):
    """Where a shared prefix ends."""

    path: str
    is_inside: bool
    """It ends before its block does."""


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
    follows: End | None
    first_sent_by: str
    before: str
    after: str
    """These two are prompt text, from one such pair of requests."""


class Spot(NamedTuple):
    """Where in their bodies some requests missed."""

    difference: Difference | None
    shared_end: End | None
    """The end of all that they share with others."""
