"""How many tokens a model counts in a text, a block or a body."""

from dataclasses import dataclass

import numpy as np

from cachecast.core.arrays import Floats, Ints
from cachecast.core.outlook import Range
from cachecast.providers.model import Api, Model
from cachecast.wire.block import Block, Body


@dataclass(frozen=True)
class Counter:
    """Estimates the counts of one model."""

    name: str
    spread: Range = Range(0.8, 1.0, 1.6)
    """What a true count can be, as a multiple of the estimate."""
    framing: float = 0.0
    """The tokens that the provider adds after the last block."""

    def running(self, text: bytes, ends: Ints) -> Floats:
        """Returns the tokens of UTF-8 text up to each of these rising offsets.

        Each count depends only on the bytes before its offset.
        """
        return np.asarray(ends / 4)

    def of_text(self, text: str) -> float:
        """Returns the tokens of a plain text."""
        return len(text.encode(errors="replace")) / 4

    def scale(self, block: Block) -> float:
        """Returns the tokens that are billed for each one in the block's text."""
        return 0.0 if block.is_setting else 1.0

    def extra(self, block: Block) -> float:
        """Returns the block's tokens beyond its text: overheads, images and files."""
        return 2.0 * block.ends_message + sum(each.tokens for each in block.attachments)

    def of_block(self, block: Block) -> float:
        """Returns all the tokens of a block."""
        if block.is_unset:
            return 0.0
        return self.scale(block) * self.of_text(block.text) + self.extra(block)

    def of_body(self, body: Body) -> float:
        """Returns the tokens of a whole prompt."""
        return sum(map(self.of_block, body.blocks)) + self.framing


def counter_for(model: Model | None, api: Api | None = None) -> Counter:
    """Returns the counter of a model or, if that is not known, the usual one of an API."""
    return Counter("any")
