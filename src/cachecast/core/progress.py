"""How far long work has come, as a share of the whole.

Work tells this without knowing who listens. A search cannot count its runs beforehand, so it says
about what share each of its parts takes, and the runs are counted within those.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

SIMULATING, READING = "Simulating", "Reading"

Listener = Callable[[str, float], None]
"""Is told what is being done, and the share of it that is done."""
Item = TypeVar("Item")


@dataclass
class _Part:
    """A stretch of the whole, and the work that is known of within it."""

    listener: Listener
    activity: str = SIMULATING
    start: float = 0
    end: float = 1
    done: float = 0
    known: float = 0
    positions: Counter[Hashable] = field(default_factory=Counter)

    def tell(self) -> None:
        share = min(self.done / self.known, 1) if self.known else 0
        self.listener(self.activity, self.start + share * (self.end - self.start))


_current: ContextVar[_Part | None] = ContextVar("progress", default=None)


@contextmanager
def _within(part: _Part | None) -> Iterator[None]:
    outer = _current.get()
    _current.set(part)
    try:
        yield
    finally:
        # A loop over `each` that an error has ended is closed late, when another part is current.
        if _current.get() is part:
            _current.set(outer)


@contextmanager
def told_to(listener: Listener) -> Iterator[None]:
    """Tells the listener of all progress within."""
    token = _current.set(_Part(listener))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def reading(size: int) -> Iterator[None]:
    """Counts the work within apart from all other, as the reading of so many bytes."""
    outer = _current.get()
    inner = outer and _Part(outer.listener, READING, known=size)
    if inner:
        inner.tell()
    with _within(inner):
        yield


@contextmanager
def part(share: float) -> Iterator[None]:
    """Says that the work within is about this share of what is left of the part around it."""
    outer = _current.get()
    inner = None
    if outer:
        end = outer.start + share * (outer.end - outer.start)
        inner = _Part(outer.listener, outer.activity, outer.start, end)
        outer.start, outer.done, outer.known = end, 0, 0
    with _within(inner):
        yield


def each(items: Sequence[Item]) -> Iterator[Item]:
    """Yields the items, whose work makes equal parts of what is left."""
    for index, item in enumerate(items):
        with part(1 / (len(items) - index)):
            yield item


def expect(amount: float) -> None:
    """Adds to the work that is known of in the present part."""
    if current := _current.get():
        current.known += amount
        current.tell()


def advance(amount: float) -> None:
    """Counts so much of that work as done."""
    if current := _current.get():
        current.done += amount
        current.tell()


def reach(file: Hashable, position: int) -> None:
    """Counts a file as read up to here, if reading is being counted. It may be read many times."""
    current = _current.get()
    if current and current.activity == READING and position > current.positions[file]:
        advance(position - current.positions[file])
        current.positions[file] = position
