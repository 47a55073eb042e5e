"""What the Python API returns.

Renderers are imported when called, so that a report loads only the libraries that it uses.
"""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cachecast.io import files
from cachecast.io.files import PICTURES, File
from cachecast.report.notes import main_notes
from cachecast.report.render import data
from cachecast.report.stories.choice import story_of
from cachecast.report.stories.expect import failures
from cachecast.report.story import Story
from cachecast.scenario.document import Document
from cachecast.scenario.schema import Scenario
from cachecast.scenario.yaml_text import parse_yaml
from cachecast.studies.results.findings import Findings

if TYPE_CHECKING:
    import polars as pl


class Report:
    """A study's findings, as a table of results, text, a page or charts."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    @cached_property
    def results(self) -> "pl.DataFrame":
        """Returns a frame with a row per variant. docs/results.md lists the columns."""
        return data.as_frame(self.findings.rows)

    @property
    def notes(self) -> list[str]:
        """Returns the warnings, the date of the prices, and the assumptions."""
        return self.findings.notes

    @property
    def main_notes(self) -> list[str]:
        """Returns the warnings, and the one or two assumptions that could change this answer."""
        return main_notes(self.findings)

    @property
    def scenario_text(self) -> str:
        """Returns the YAML of the scenario that `fit`, `optimize` or `compare` found.

        Raises AttributeError if the study made no scenario.
        """
        if self.findings.scenario_text is None:
            raise AttributeError("only `fit`, and `optimize` or `compare` on a scenario, make one")
        return self.findings.scenario_text

    @property
    def scenario(self) -> Scenario:
        """Returns the scenario of `scenario_text`, ready to run."""
        content, _lines = parse_yaml(self.scenario_text)
        # Relative paths in the scenario start from the folder of this file.
        first_input = next(iter(self.findings.inputs), None)
        return Scenario.from_document(Document(content, file=first_input, is_derived=True))

    @cached_property
    def story(self) -> Story:
        """Returns what the report says, in no particular medium."""
        return story_of(self.findings)

    def to_text(self, width: int = 80, colour: bool = False) -> str:
        """Returns the report for a terminal of this width. `colour` allows ANSI styles."""
        from cachecast.report.render.terminal import as_text

        return as_text(self.story, width, colour)

    def to_json(self) -> str:
        """Returns the results, the notes and whatever else the study found, as JSON."""
        return data.as_json(self.findings)

    def to_csv(self) -> str:
        """Returns the results as CSV, with a line of headers."""
        return data.as_csv(self.findings.rows)

    def to_markdown(self) -> str:
        """Returns the report and its notes as Markdown, for a pull request or a job summary."""
        from cachecast.report.render.markdown import as_markdown

        return as_markdown(self.story, self.main_notes, self.notes)

    def to_html(self, path: File | None = None) -> str:
        """Returns one page that works offline, and writes it to `path` if one is given."""
        from cachecast.report.render.page import as_html

        page = as_html(self.story, self.findings)
        if path is not None:
            files.check_target(Path(path), self.findings.inputs)
            files.write_text(Path(path), page)
        return page

    def plot(self, path: File) -> None:
        """Writes the charts as one SVG or PNG. Raises InputError if there is nothing to draw."""
        from cachecast.report.charts.figures import save_plot

        files.check_target(Path(path), self.findings.inputs, endings=PICTURES)
        save_plot(self.findings, Path(path))

    @property
    def failures(self) -> list[str]:
        """Returns what `expect` asked for and did not get. The list is empty if all is well."""
        return failures(self.findings)

    def check(self) -> None:
        """Raises AssertionError if an `expect` failed."""
        if self.failures:
            raise AssertionError("\n".join(self.failures))

    def _repr_html_(self) -> str:
        """Returns the page without its frame, for a notebook to show."""
        from cachecast.report.render.page import as_html

        return as_html(self.story, self.findings, whole_page=False)

    def __repr__(self) -> str:
        return self.to_text().rstrip()
