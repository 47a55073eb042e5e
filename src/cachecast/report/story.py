"""A report in no particular medium: the answer, then the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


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
    evidence: list[Evidence] = field(default_factory=list)
    closing: Closing = field(default_factory=Closing)

    def add(self, *parts: Evidence | None) -> None:
        """Appends these parts to the evidence. None stands for nothing to say, and is skipped."""
        self.evidence += [part for part in parts if part is not None]

    @property
    def prose(self) -> list[Prose]:
        """Returns the evidence without the curves and bars, which only a terminal draws."""
        parts = [part for part in self.evidence if not isinstance(part, Curve)]
        return [part.without_drawing() if isinstance(part, Table) else part for part in parts]
