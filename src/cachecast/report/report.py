"""What the Python API returns."""

from functools import cached_property
from typing import TYPE_CHECKING

from cachecast.report import data
from cachecast.report.story import Story
from cachecast.report.telling import story_of
from cachecast.studies.findings import Findings

if TYPE_CHECKING:
    import polars as pl


class Report:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    @cached_property
    def results(self) -> "pl.DataFrame":
        """A row per variant. docs/results.md lists the columns."""
        return data.as_frame(self.findings.rows)

    @property
    def notes(self) -> list[str]:
        """Warnings, the date of the prices, and the assumptions."""
        return self.findings.notes

    @cached_property
    def story(self) -> Story:
        return story_of(self.findings)

    def to_text(self, width: int = 80, colour: bool = False) -> str:
        from cachecast.report.terminal import as_text

        return as_text(self.story, width, colour)

    def to_json(self) -> str:
        return data.as_json(self.findings)

    def to_csv(self) -> str:
        return data.as_csv(self.findings.rows)

    def __repr__(self) -> str:
        return self.to_text().rstrip()
