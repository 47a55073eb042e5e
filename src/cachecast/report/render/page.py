"""A story as one HTML file, with no scripts and nothing to fetch."""

import re
from importlib.resources import files
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape

from cachecast.io.files import printable
from cachecast.report.charts.figures import figures_of
from cachecast.report.charts.pictures import as_svg
from cachecast.report.charts.style import Figure
from cachecast.report.glossary import Term, terms_in
from cachecast.report.notes import main_notes
from cachecast.report.stories.inputs import inputs_of
from cachecast.report.story import Code, Prose, Section, Story, Table
from cachecast.studies.results.findings import Findings

_LONGEST_HEADLINE = 150
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) ")
_IN_BACKTICKS = re.compile(r"`([^`]+)`")


class _Drawn(NamedTuple):
    figure: Figure
    svg: Markup


class _Block(NamedTuple):
    """All that stands under one heading."""

    section: Section
    figures: list[_Drawn]
    prose: list[Prose]
    terms: list[Term]
    """Those that the page uses here for the first time."""

    @property
    def folds_long_tables(self) -> bool:
        """Returns whether a long table here only spells out what a chart has shown."""
        return self.section is Section.BREAKDOWN


def as_html(story: Story, findings: Findings, whole_page: bool = True) -> str:
    """Returns the decision, its inputs, the evidence and the notes, as a page or a part of one."""
    headline = _headline(story.answer)
    decision, *evidence = _blocks(story, findings)
    notes = [note for note in findings.notes if note not in story.prose]
    open_notes = [note for note in main_notes(findings) if note in notes]
    return _template().render(
        whole_page=whole_page,
        title=story.title,
        headline=headline,
        rest_of_answer=story.answer.removeprefix(headline).strip(),
        decision=decision,
        evidence=[block for block in evidence if block.figures or block.prose],
        open_notes=open_notes,
        folded_notes=[note for note in notes if note not in open_notes],
    )


def _headline(answer: str) -> str:
    """Returns the answer's first sentence, and those after it that still fit in a few lines."""
    headline, *others = _BETWEEN_SENTENCES.split(answer)
    for sentence in others:
        if len(headline) + len(sentence) > _LONGEST_HEADLINE:
            break
        headline += f" {sentence}"
    return headline


def _blocks(story: Story, findings: Findings) -> list[_Block]:
    """Returns a block for each section, even if it is empty."""
    # The SVG is safe to embed as it is, because Vega escapes the text that it draws.
    drawn = [_Drawn(figure, Markup(as_svg(figure.chart))) for figure in figures_of(findings)]
    only_on_page = {Section.INPUTS: inputs_of(findings), Section.HOW_TO: story.closing.full}
    blocks = []
    said = story.answer
    explained: list[Term] = []
    for section in Section:
        figures = [each for each in drawn if each.figure.section is section]
        prose = [*story.prose_in(section), *only_on_page.get(section, ())]
        said = " ".join([said, *map(_words_of_figure, figures), *map(_words_of_prose, prose)])
        terms = [term for term in terms_in(said) if term not in explained]
        explained += terms
        blocks.append(_Block(section, figures, prose, terms))
    return blocks


def _words_of_figure(drawn: _Drawn) -> str:
    labels = re.findall(r">([^<]+)</text>", drawn.svg)
    return " ".join([drawn.figure.title, drawn.figure.subtitle, *labels])


def _words_of_prose(part: Prose) -> str:
    if isinstance(part, Table):
        return " ".join([part.caption, *part.headers, *(cell for row in part.rows for cell in row)])
    return part.caption if isinstance(part, Code) else part


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, finalize=_made_printable, trim_blocks=True)
    environment.filters["with_code"] = _with_code
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def _with_code(text: str) -> Markup:
    """Returns the text escaped, with what stands in backticks set as code."""
    return Markup(_IN_BACKTICKS.sub(r"<code>\1</code>", str(escape(printable(text)))))


def _made_printable(value: object) -> object:
    # Markup is a subclass of str, and must pass unchanged.
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value
