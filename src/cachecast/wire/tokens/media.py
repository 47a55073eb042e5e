"""The ways in which providers turn the size of an image into tokens."""

import math
from typing import NamedTuple

from cachecast.wire.attachments import Attachment

_ASSUMED_SIZE = (1092, 1092)
"""Of an image that is only linked: the largest square that every Claude model takes whole."""

_TILE_PIXELS = 512
_LONGEST_TILED_SIDE = 2048
_SHORTER_TILED_SIDE = 768


class Patches(NamedTuple):
    """Tokens for each square patch, after the image is shrunk to fit the limits."""

    pixels: int
    most: int
    longest_side: float = math.inf
    per_patch: float = 1.0

    def tokens(self, image: Attachment) -> float:
        """Returns the tokens of an image."""
        size = image.size or _ASSUMED_SIZE
        shrink = min(1.0, self.longest_side / max(size))
        patches = math.prod(math.ceil(side * shrink / self.pixels) for side in size)
        return min(patches, self.most) * self.per_patch


class Tiles(NamedTuple):
    """The way of OpenAI's older models: a base, and more for each tile unless the detail is low."""

    base: float
    per_tile: float

    def tokens(self, image: Attachment) -> float:
        """Returns the tokens of an image."""
        if image.is_low_detail:
            return self.base
        size = image.size or _ASSUMED_SIZE
        shrink = min(1.0, _LONGEST_TILED_SIDE / max(size), _SHORTER_TILED_SIDE / min(size))
        tiles = math.prod(math.ceil(round(side * shrink) / _TILE_PIXELS) for side in size)
        return self.base + self.per_tile * tiles


class Flat(NamedTuple):
    """The same tokens for any image."""

    each: float

    def tokens(self, image: Attachment) -> float:
        """Returns the tokens of an image."""
        return self.each


ImageRule = Patches | Tiles | Flat
IMAGE_RULES: dict[str, type[ImageRule]] = {"patches": Patches, "tiles": Tiles, "flat": Flat}
