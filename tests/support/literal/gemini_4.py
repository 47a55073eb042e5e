"""The implicit cache of Gemini 4."""

from dataclasses import dataclass

from support.literal.grid import Grid


@dataclass
class Gemini4(Grid):
    """It is a grid that reads to the token, but may bill the tail of what is shared again."""

    minimum: int = 4096
    step: int = 1
    tail: int = 2050

    def reusable(self, shared, total):
        """Leave out the tail of the shared tokens, unless at least as many tokens follow them."""
        following = total - shared
        if following >= self.tail:
            return shared
        return max(shared - self.tail, 0)
