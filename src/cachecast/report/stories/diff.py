"""What the screen says of two request bodies."""

from cachecast.core.money import money
from cachecast.report.stories.bodies import difference_words
from cachecast.report.story import Story, Table
from cachecast.report.words import paragraph
from cachecast.studies.results.findings import Findings, Row

_AGREEMENTS = {
    "identical": "The two prompts are the same.",
    "appended": "The second prompt only adds to the first.",
    "shortened": "The second prompt is the start of the first.",
}


def diff_story(findings: Findings) -> Story:
    """Returns where the prompts first differ and what that costs, then each breakpoint's fate."""
    (row,) = findings.rows
    story = Story(
        title=f"{row['model']}, a prompt of {_tokens(row, 'tokens')}",
        answer=paragraph(_first_difference(row), _loss(row)),
    )
    shared = (
        f"They share {_tokens(row, 'shared_tokens')}, and the second reads {row['read_tokens']:,}."
    )
    story.add(_excerpts_table(row), _breakpoints_table(row), paragraph(shared, row["advice"]))
    return story


def _tokens(row: Row, column: str) -> str:
    """Returns the tokens in this column, with "about" if they were estimated."""
    if row["estimated"]:
        return f"about {row[column]:,} tokens"
    return f"{row[column]:,} tokens"


def _first_difference(row: Row) -> str:
    kind = row["kind"]
    if kind in _AGREEMENTS:
        return _AGREEMENTS[kind]
    return f"They first differ at {row['path']}: {difference_words(kind)}."


def _loss(row: Row) -> str:
    if not row["lost_tokens"]:
        return "Nothing that was cached is lost."
    return f"That loses {_tokens(row, 'lost_tokens')}, {money(row['cost'])} a request."


def _excerpts_table(row: Row) -> Table | None:
    if not row["path"]:
        return None
    lines = [["first", row["before"]], ["second", row["after"]]]
    return Table(["request", "excerpt"], lines, text_columns=(0, 1))


def _breakpoints_table(row: Row) -> Table | None:
    if not row["breakpoints"]:
        return None
    lines = [[mark["path"], f"{mark['tokens']:,}", mark["status"]] for mark in row["breakpoints"]]
    return Table(["breakpoint", "tokens", "status"], lines, text_columns=(0, 2))
