"""How long replies may be held in all, so that a run stays quick and its races are still seen."""

import re
from typing import NamedTuple

from cachecast.wire.block import Body

# In seconds. Prompts of a new kind extend it up to the second figure, so that many of one kind
# cannot use it all up. A prefix that a parallel program shares extends it without limit.
_AT_FIRST, _MOST, _EXTENSION = 0.9, 2.2, 0.4
# In characters, of a prompt's longest block.
_KIND, _PREFIX = 100, 1600


class Subject(NamedTuple):
    """What a prompt is mostly about, by the start of its longest block."""

    kind: str
    """Its first words, without those that have digits."""
    prefix: int
    """A hash of as much as could be cached."""

    @classmethod
    def of(cls, body: Body) -> "Subject":
        """Returns the subject of a request."""
        longest = max((block.text for block in body.blocks), key=len)
        return cls(re.sub(r"\S*\d\S*", "", longest[: 2 * _KIND])[:_KIND], hash(longest[:_PREFIX]))


class Budget:
    """The seconds of waiting that are left."""

    def __init__(self) -> None:
        self.spent = 0.0
        self.has_missed_prefix = False
        """Requests shared a prefix, and the first of them came when nothing was left."""
        self._limit = _AT_FIRST
        self._kinds: set[str] = set()
        self._was_timed: dict[int, bool] = {}
        """By prefix, until a second request has it."""

    @property
    def has_room(self) -> bool:
        """Returns whether one more wave can be waited for."""
        return self.spent < self._limit

    def knows(self, subject: Subject) -> bool:
        """Returns whether a prompt of this kind has opened a prefix."""
        return subject.kind in self._kinds

    def note(self, subject: Subject, opens_prefix: bool, is_parallel: bool) -> None:
        """Extends the budget for a request, if that deserves it."""
        if subject.prefix in self._was_timed:
            self.has_missed_prefix |= not self._was_timed.pop(subject.prefix)
            if is_parallel:
                self._limit = max(self._limit, self.spent + _EXTENSION)
        elif opens_prefix:
            if not self.knows(subject):
                self._limit = max(self._limit, min(self.spent + _EXTENSION, _MOST))
            self._kinds.add(subject.kind)
            self._was_timed[subject.prefix] = self.has_room
