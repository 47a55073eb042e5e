"""What a client sends, and how the provider counts it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

TOKENS_PER_SECOND = 60


class Block(NamedTuple):
    """A piece of a prompt. A lifetime, in seconds, puts a breakpoint at its end."""

    id: str
    tokens: int
    lifetime: int | None = None
    role: str = "user"


class Usage(NamedTuple):
    """The input tokens of a request, each in exactly one class."""

    read: int
    write: int
    long_write: int
    uncached: int


@dataclass(frozen=True)
class Request:
    """One call. A position in its prompt is the count of blocks up to there, so 0 is the start."""

    time: float
    blocks: tuple[Block, ...]
    first_token: float = 0
    output_tokens: int = 0

    @property
    def end(self):
        """Return the position after the last block."""
        return len(self.blocks)

    @property
    def positions(self):
        """Return the position after each block."""
        return range(1, self.end + 1)

    @property
    def first_token_time(self):
        """Return the time at which the reply begins."""
        return self.time + self.first_token

    @property
    def reply_end_time(self):
        """Return the time at which the reply is complete."""
        return self.first_token_time + self.output_tokens / TOKENS_PER_SECOND

    @cached_property
    def content(self):
        """Return what a cache compares: the blocks without their breakpoints."""
        return tuple((block.id, block.tokens) for block in self.blocks)

    def prefix(self, position):
        """Return the content up to a position."""
        return self.content[:position]

    def tokens(self, position):
        """Return the number of tokens up to a position."""
        return sum(block.tokens for block in self.blocks[:position])

    def role(self, position):
        """Return the role of the block that ends at a position, or None outside the prompt."""
        if position not in self.positions:
            return None
        return self.blocks[position - 1].role

    def markers(self):
        """Return the lifetime that the client asks for at each position that it has marked."""
        markers = {}
        for position, block in enumerate(self.blocks, start=1):
            if block.lifetime is not None:
                markers[position] = block.lifetime
        return markers

    def usage(self, a, b, c):
        """Bill a read up to position A, a long write up to B, a write up to C, and the rest."""
        return Usage(
            read=self.tokens(a),
            long_write=self.tokens(b) - self.tokens(a),
            write=self.tokens(c) - self.tokens(b),
            uncached=self.tokens(self.end) - self.tokens(c),
        )
