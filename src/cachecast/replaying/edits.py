"""Marked prompts, kept as what they change in their recording's, which all its plans share."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cachecast.cache.stops import Prompts, copied
from cachecast.core.arrays import Array, Ints

# Fewer stops take little memory, and may be simulated thousands of times.
_WORTH_SHARING = 200_000
# These are all the fields that marking may change.
_CHANGED_IN_MOST = ("mark", "flags")
_CHANGED_IN_FEW = ("key", "tokens", "blocks")


@dataclass(frozen=True)
class EditedPrompts:
    """Some prompts whose stops lie end to end, and changes to those."""

    original: Prompts
    replaced: dict[str, Array] = field(default_factory=dict)
    """The fields that have a new value for every stop."""
    patched: dict[str, tuple[Ints, Array]] = field(default_factory=dict)
    """For the other fields, the stops that get new values, and those values."""

    @classmethod
    def between(cls, recorded: Prompts, marked: Prompts) -> Self:
        """Returns the marked prompts, in less memory if they are many."""
        if len(marked.stops) < _WORTH_SHARING:
            return cls(marked)
        replaced = {name: marked.stops[name].copy() for name in _CHANGED_IN_MOST}
        patched = {}
        for name in _CHANGED_IN_FEW:
            changed = np.flatnonzero(marked.stops[name] != recorded.stops[name])
            patched[name] = changed, marked.stops[name][changed]
        return cls(recorded, replaced, patched)

    def of(self, rows: Ints | slice) -> Prompts:
        """Returns these rows' prompts with the changes made. It may copy all that lies between."""
        prompts = self.original.of(rows)
        if not self.replaced or not len(prompts.first):
            return prompts
        start, end = prompts.first.min(), prompts.end.max()
        stops = copied(prompts.stops[start:end])
        for name, values in self.replaced.items():
            stops[name] = values[start:end]
        for name, (changed, values) in self.patched.items():
            within = slice(*changed.searchsorted([start, end]))
            stops[name][changed[within] - start] = values[within]
        return Prompts(prompts.first - start, prompts.end - start, stops)

    def whole(self) -> Prompts:
        """Returns all the prompts, which may be a copy as large as the log."""
        return self.of(slice(None))
