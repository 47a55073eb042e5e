"""Marked prompts, kept as what they change in their recording's, which all its plans share."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cachecast.cache.stops import Prompts, copied
from cachecast.core.arrays import Array, Ints

# Fewer stops take little memory, and may be simulated thousands of times.
_WORTH_SHARING = 1_000_000
# These are all the fields that marking may change.
_CHANGED_IN_MOST = ("mark", "flags")
_CHANGED_IN_FEW = ("key", "tokens", "blocks")


@dataclass(frozen=True)
class EditedPrompts:
    """Some prompts, and changes to their stops."""

    original: Prompts
    edits: dict[str, tuple[Ints | slice, Array]] = field(default_factory=dict)
    """For each field, the stops that get new values, and those values."""

    @classmethod
    def between(cls, recorded: Prompts, marked: Prompts) -> Self:
        """Returns the marked prompts, in less memory if they are many."""
        if len(marked.stops) < _WORTH_SHARING:
            return cls(marked)
        edits: dict[str, tuple[Ints | slice, Array]] = {
            name: (slice(None), marked.stops[name].copy()) for name in _CHANGED_IN_MOST
        }
        for name in _CHANGED_IN_FEW:
            changed = np.flatnonzero(marked.stops[name] != recorded.stops[name])
            edits[name] = changed, marked.stops[name][changed]
        return cls(recorded, edits)

    def whole(self) -> Prompts:
        """Returns the prompts with the changes made, which may be a copy as large as the log."""
        if not self.edits:
            return self.original
        stops = copied(self.original.stops)
        for name, (changed, values) in self.edits.items():
            stops[name][changed] = values
        return self.original._replace(stops=stops)
