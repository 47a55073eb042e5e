"""A report in no particular medium: the answer, then the evidence."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)
    """The others hold numbers, and are aligned to the right."""
    caption: str = ""

    def without_empty_columns(self) -> "Table":
        kept = [i for i in range(len(self.headers)) if any(row[i] for row in self.rows)]
        return Table(
            [self.headers[i] for i in kept],
            [[row[i] for i in kept] for row in self.rows],
            tuple(kept.index(i) for i in self.text_columns if i in kept),
            self.caption,
        )


class Curve(NamedTuple):
    """For a terminal, which has no charts. Its lines are in percent."""

    caption: str
    x: list[float]
    lines: dict[str, list[float]]
    logarithmic: bool


@dataclass
class Story:
    """All its text is plain. Each medium escapes it."""

    title: str
    answer: str
    evidence: list[Table | Curve | str] = field(default_factory=list)

    @property
    def prose(self) -> list[Table | str]:
        return [part for part in self.evidence if not isinstance(part, Curve)]
