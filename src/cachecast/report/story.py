"""A report in no particular medium: the answer, then the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple


class Section(Enum):
    """The headings of a page, in its order. Other media have none, and keep the story's order."""

    DECISION = ""
    CHECKS = "Checks"
    INPUTS = "The inputs"
    WORKLOADS = "The split by workload"
    OVER_TIME = "Spend over time"
    SPENDING = "Where the money goes"
    MISSES = "Hits and misses"
    DOUBTS = "How far the advice holds"
    LOAD = "Load and speed"
    BREAKDOWN = "In more detail"
    HOW_TO = "How to do it"


class Table(NamedTuple):
    """A table whose cells are already text."""

    headers: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)
    """The indexes of the columns of words. The others hold numbers, and align to the right."""
    caption: str = ""
    drawn_column: int | None = None
    """The index of a column of bars made of characters, which only a terminal shows."""

    def without_empty_columns(self) -> "Table":
        """Returns a copy with only the columns in which some row has a value."""
        return self._with_only([c for c in range(len(self.headers)) if self._has_values(c)])

    def without_drawing(self) -> "Table":
        """Returns a copy without its `drawn_column`."""
        return self._with_only([c for c in range(len(self.headers)) if c != self.drawn_column])

    def _with_only(self, kept: list[int]) -> "Table":
        return Table(
            headers=[self.headers[column] for column in kept],
            rows=[[row[column] for column in kept] for row in self.rows],
            text_columns=tuple(kept.index(old) for old in self.text_columns if old in kept),
            caption=self.caption,
        )

    def _has_values(self, column: int) -> bool:
        return any(row[column] for row in self.rows)


class Curve(NamedTuple):
    """Lines to draw with characters in a terminal, which cannot show charts."""

    caption: str
    x: list[float]
    lines: dict[str, list[float]]
    """For each line's name, its value in percent at each `x`."""
    logarithmic: bool


class Code(NamedTuple):
    """Text to copy, such as a request. No medium wraps it."""

    caption: str
    text: str


Prose = Table | Code | str
Evidence = Prose | Curve


class Closing(NamedTuple):
    """What a story ends with, in two lengths, since only a page has room for it all."""

    brief: Sequence[Prose] = ()
    full: Sequence[Prose] = ()


@dataclass
class Story:
    """What a report says. All its text is plain, and each medium escapes it."""

    title: str
    answer: str
    parts: list[Evidence | Section] = field(default_factory=list)
    """The evidence. A section holds all that follows it up to the next, and DECISION the first."""
    closing: Closing = field(default_factory=Closing)

    def add(self, *parts: Evidence | Section | None) -> None:
        """Appends these parts to the evidence. None stands for nothing to say, and is skipped."""
        self.parts += [part for part in parts if part is not None]

    @property
    def evidence(self) -> list[Evidence]:
        """Returns the evidence in the order told, without its sections."""
        return [part for part in self.parts if not isinstance(part, Section)]

    @property
    def prose(self) -> list[Prose]:
        """Returns the evidence without the curves and bars, which only a terminal draws."""
        return _prose(self.evidence)

    def prose_in(self, section: Section) -> list[Prose]:
        """Returns the part of `prose` that a page has under this heading."""
        current = Section.DECISION
        evidence = []
        for part in self.parts:
            if isinstance(part, Section):
                current = part
            elif current is section:
                evidence.append(part)
        return _prose(evidence)


def _prose(evidence: list[Evidence]) -> list[Prose]:
    parts = [part for part in evidence if not isinstance(part, Curve)]
    return [part.without_drawing() if isinstance(part, Table) else part for part in parts]
