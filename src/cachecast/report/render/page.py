"""A story as one HTML file, with no scripts and nothing to fetch."""

from importlib.resources import files

import jinja2
from markupsafe import Markup

from cachecast.core.notes import ASSUMED
from cachecast.io.files import printable
from cachecast.report.charts.figures import figures_of
from cachecast.report.charts.pictures import as_svg
from cachecast.report.story import Code, Story, Table
from cachecast.studies.results.findings import Findings

_MOST_ROWS_OF_SHORT_TABLE = 12


def as_html(story: Story, findings: Findings, whole_page: bool = True) -> str:
    """Returns the story, the charts and the notes as a page, or else as a part of one."""
    # The SVG is safe to embed as it is, because Vega escapes the text that it draws.
    figures = [(figure, Markup(as_svg(figure.chart))) for figure in figures_of(findings)]
    prose = [*story.prose, *story.closing.full]
    figures_at = _place_of_figures(prose)
    assumptions = [note for note in findings.notes if note.startswith(ASSUMED)]
    return _template().render(
        whole_page=whole_page,
        story=story,
        before=prose[:figures_at],
        figures=figures,
        after=prose[figures_at:],
        notes=[note for note in findings.notes if note not in assumptions],
        assumptions=[note.removeprefix(f"{ASSUMED}: ") for note in assumptions],
    )


def _place_of_figures(prose: list[Table | Code | str]) -> int:
    """Returns the index in `prose` at which figures go: at the first long table, or the end."""
    for index, part in enumerate(prose):
        if isinstance(part, Table) and len(part.rows) > _MOST_ROWS_OF_SHORT_TABLE:
            return index
    return len(prose)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, finalize=_made_printable, trim_blocks=True)
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def _made_printable(value: object) -> object:
    # Markup is a subclass of str, and must pass unchanged.
    if type(value) is str:
        return printable(value)
    return value
