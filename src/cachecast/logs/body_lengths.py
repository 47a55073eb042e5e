"""The lengths of the blocks in request bodies: from usage where it shows them, else by weight."""

from typing import NamedTuple

import numpy as np

from cachecast.cache.usage import INPUT, READ, UNCACHED
from cachecast.core.arrays import Floats, Ints
from cachecast.wire.pieces import whole_tokens

# A stored prefix whose estimate is within this factor of a read is taken to be what was read.
_NEAR = 1.5
_UNKNOWN = -1


class WeighedPrompt(NamedTuple):
    """A body's blocks, before they have lengths. A weight is an estimate of tokens."""

    prefixes: Ints
    """For each block, the number of the prompt up to its end."""
    weights: Floats
    """For each block, the weight of the prompt up to its end."""
    framing: float
    marked: list[int]
    """The indices of the blocks that have a breakpoint."""
    usage: list[int] | None

    def estimated_blocks(self) -> Ints:
        """Returns the tokens of each block and then of the framing, by weight alone."""
        return whole_tokens(self.weights, self.framing)


class Lengths:
    """Gives each prefix one length, wherever it is sent to models that count alike."""

    def __init__(self, prefixes: int, blind: bool) -> None:
        self._blind = blind
        self._known = np.full(prefixes, _UNKNOWN)
        """The tokens of each prefix, by its number."""
        self._is_stored = np.zeros(prefixes, np.bool_)
        """Which prefixes have had a breakpoint so far."""

    def learn_from_usage(self, prompt: WeighedPrompt) -> None:
        """Notes the lengths that the usage shows: of all, of the cached part and of the hit."""
        if prompt.usage is None:
            return
        total = sum(prompt.usage[INPUT])
        cached = total - prompt.usage[UNCACHED]
        if cached and prompt.marked:
            self._learn(prompt.prefixes[prompt.marked[-1]], cached)
        self._learn(prompt.prefixes[-1], total)
        read = prompt.usage[READ]
        if read and prompt.marked and not self._blind:
            hit = self._likeliest_hit(prompt, read)
            if hit is not None:
                self._learn(hit, read)
        self._is_stored[prompt.prefixes[prompt.marked]] = True

    def _learn(self, prefix: int, tokens: int) -> None:
        if self._known[prefix] == _UNKNOWN:
            self._known[prefix] = tokens

    def _likeliest_hit(self, prompt: WeighedPrompt, read: int) -> int | None:
        """Returns the prefix at which the read ended, or None if that is known or none can be it.

        The rules expect one that was stored before, or else one at the prompt's own breakpoints.
        Where none of those can be as long as the read, the usage outranks the rules.
        """
        prefixes = prompt.prefixes
        known = self._known[prefixes]
        guesses = _shared_out(known, prompt.weights).clip(1)
        is_open = np.cumsum(known > read) == 0
        is_open[: np.flatnonzero((known >= 0) & (known < read)).max(initial=-1) + 1] = False
        if (known == read).any() or not is_open.any():
            return None
        errors = np.where(is_open, np.abs(np.log(guesses / read)), np.inf)
        stored = np.flatnonzero(self._is_stored[prefixes] & is_open).tolist()
        for expected in (stored, prompt.marked):
            near = [index for index in expected if errors[index] < np.log(_NEAR)]
            if near:
                return int(prefixes[min(reversed(near), key=errors.__getitem__)])
        return int(prefixes[errors.argmin()])

    def of_blocks(self, prompt: WeighedPrompt) -> Ints:
        """Returns the tokens of each block and then of the framing, and remembers its estimates."""
        ends = self._known[prompt.prefixes]
        if (ends < 0).any():
            ends = _shared_out(ends, prompt.weights)
            self._known[prompt.prefixes] = ends
        total = ends.max()
        if prompt.usage:
            total = sum(prompt.usage[INPUT])
        # Lengths from different requests can disagree, but no block may have a negative one.
        ends = np.minimum(np.maximum.accumulate(ends), total)
        return np.asarray(np.diff(ends, prepend=0, append=total))


def _shared_out(ends: Ints, weights: Floats) -> Ints:
    """Fills in the unknown ends: in proportion between known ones, and by weight after them."""
    is_known = ends >= 0
    known_weights = np.append(0, weights[is_known])
    between = np.interp(weights, known_weights, np.append(0, ends[is_known]))
    beyond = np.maximum(weights - known_weights[-1], 0)
    return np.where(is_known, ends, (between + beyond).round()).astype(np.int64)
