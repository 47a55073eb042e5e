"""The tokens of plain text, from a weight for each feature of its bytes."""

import json
from functools import cache
from importlib.resources import files

import numpy as np

from cachecast.core.arrays import Array, Floats, Ints
from cachecast.core.compiled import inline, kernel
from cachecast.wire.tokens.text_features import (
    ACCENT_REACH,
    BYTE_BEFORE_TEXT,
    FIRST_ACCENT,
    FIRST_PLACE,
    LAST_ACCENT,
    NEXT_PLACE,
    PAIR_FEATURE,
    PLACES,
)

UNITS_PER_TOKEN = 100
"""Weights are whole numbers, so that a count is the same wherever the text is cut."""

# The place, the last byte, where the last accent's reach ends, and the units so far.
_Progress = tuple[int, int, int, int]
_NEXT_PLACE = NEXT_PLACE.ravel()


class TextWeights:
    """The learnt weights of one tokenizer."""

    def __init__(self, by_feature: list[int]) -> None:
        weights = np.array([*by_feature, 0], np.uint16)
        self._places = weights[: 2 * PLACES]
        self._pairs = weights[PAIR_FEATURE].ravel()

    def total(self, text: bytes) -> float:
        """Returns the tokens of UTF-8 text."""
        return _total(text, _NEXT_PLACE, self._places, self._pairs) / UNITS_PER_TOKEN

    def running(self, text: bytes, ends: Ints) -> Floats:
        """Returns the tokens up to each of these rising offsets, or to the end if that is first."""
        tokens = np.empty(len(ends))
        _running(text, ends, _NEXT_PLACE, self._places, self._pairs, tokens)
        return tokens


@cache
def learnt_weights() -> dict[str, list[int]]:
    """Returns each feature's weight, for each tokenizer that has weights of its own."""
    weights: dict[str, list[int]] = json.loads(
        files(__package__).joinpath("text_weights.json").read_bytes()
    )
    return weights


@cache
def text_weights(tokenizer: str) -> TextWeights:
    """Returns the weights of one of the tokenizers in `learnt_weights`."""
    return TextWeights(learnt_weights()[tokenizer])


@kernel
def _total(text: bytes, next_place: Array, places: Array, pairs: Array) -> int:
    progress = (FIRST_PLACE, BYTE_BEFORE_TEXT, 0, 0)
    return _weigh(text, 0, len(text), progress, next_place, places, pairs)[-1]


@kernel
def _running(
    text: bytes, ends: Ints, next_place: Array, places: Array, pairs: Array, tokens: Floats
) -> None:
    progress = (FIRST_PLACE, BYTE_BEFORE_TEXT, 0, 0)
    start = 0
    for index in range(len(ends)):
        end = max(start, min(ends[index], len(text)))
        progress = _weigh(text, start, end, progress, next_place, places, pairs)
        tokens[index] = progress[-1] / UNITS_PER_TOKEN
        start = end


@inline
def _weigh(
    text: bytes,
    start: int,
    end: int,
    progress: _Progress,
    next_place: Array,
    places: Array,
    pairs: Array,
) -> _Progress:
    """Adds the weights of the bytes from `start` to `end`, as `text_features.features` has them."""
    place, last, accent_ends, units = progress
    for at in range(start, end):
        # Unsigned indices spare numba its test for negative ones.
        byte = text[np.uint64(at)]
        if FIRST_ACCENT <= byte <= LAST_ACCENT:
            accent_ends = at + ACCENT_REACH
        place = next_place[np.uint64(place * 256 + byte)]
        units += places[np.uint64(place + PLACES * (at < accent_ends))]
        units += pairs[np.uint64(last * 256 + byte)]
        last = byte
    return place, last, accent_ends, units
