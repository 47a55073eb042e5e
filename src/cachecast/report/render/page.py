"""A story as one HTML file, with no scripts and nothing to fetch."""

from importlib.resources import files

import jinja2
from markupsafe import Markup

from cachecast.io.files import printable
from cachecast.report.charts.figures import figures_of
from cachecast.report.charts.style import as_svg
from cachecast.report.story import Story, Table
from cachecast.studies.results.findings import Findings
from cachecast.studies.results.notes import ASSUMED


def _finalized(value: object) -> object:
    return printable(value) if type(value) is str else value


def as_html(story: Story, findings: Findings, whole_page: bool = True) -> str:
    environment = jinja2.Environment(autoescape=True, finalize=_finalized, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    # Vega escapes the text that it draws.
    figures = [(figure, Markup(as_svg(figure.chart))) for figure in figures_of(findings)]
    # Pictures come before a long table, and after a short one.
    short = [not isinstance(part, Table) or len(part.rows) <= 12 for part in story.prose]
    lead = short.index(False) if False in short else len(short)
    return template.render(
        whole_page=whole_page,
        story=story,
        before=story.prose[:lead],
        figures=figures,
        after=story.prose[lead:],
        notes=[note for note in findings.notes if not note.startswith(ASSUMED)],
        assumptions=[
            note.removeprefix(f"{ASSUMED}: ") for note in findings.notes if note.startswith(ASSUMED)
        ],
    )
