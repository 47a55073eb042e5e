"""Marked prompts, kept as what they change in their recording's, which all its plans share."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Self
from weakref import WeakValueDictionary

import numpy as np

from cachecast.cache.stops import Prompts, copied
from cachecast.core.arrays import Array, Ints

# Fewer stops take little memory, and may be simulated thousands of times.
_WORTH_SHARING = 200_000
# These are all the fields that marking may change.
_CHANGED_IN_MOST = ("mark", "flags")
_CHANGED_IN_FEW = ("key", "tokens", "blocks")

SharedFields = WeakValueDictionary[tuple[str, int], Array]
"""The replaced fields that are in use, by their names and checksums."""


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

    def sharing(self, known: SharedFields) -> Self:
        """Returns the same, with the arrays of any other policy that has left a field alike."""
        replaced = {}
        for name, values in self.replaced.items():
            alike = known.setdefault((name, zlib.crc32(values.data)), values)
            replaced[name] = alike if np.array_equal(alike, values) else values
        return replace(self, replaced=replaced)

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

    def marks(self) -> Array:
        """Returns the mark of every stop."""
        return self.replaced.get("mark", self.original.stops["mark"])

    def whole(self) -> Prompts:
        """Returns all the prompts, which may be a copy as large as the log."""
        return self.of(slice(None))
