"""A story for a pull request or a job summary."""

import re
import textwrap
from collections.abc import Iterable

from cachecast.io.files import printable
from cachecast.report.story import Code, Story, Table

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# What Markdown would act on, and a backslash disarms.
_SPECIAL = re.compile(
    r"[\\`*\[\]|~$#]"  # code, emphasis, links, tables, maths and headings
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore at the edge of a word
    r"|^[-+](?= )"  # the bullet of a list
    r"|(?<=^\d)[.)](?= )"  # the number of a list
)
# What GitHub would link even after a backslash: mentions, addresses and references like #1.
_LINKED = re.compile(r"@|://|www\.|(?<=#)(?=\d)")
_ZERO_WIDTH_SPACE = "&#8203;"


def escaped(text: str) -> str:
    """Returns the text in a form that Markdown and GitHub show as it is, and do not act on."""
    text = _SPECIAL.sub(r"\\\g<0>", printable(text))
    text = re.sub("[<>&]", lambda match: _ENTITIES[match[0]], text)
    return _LINKED.sub(_unlinked, text)


def _unlinked(match: re.Match[str]) -> str:
    """Returns the match with an invisible space after its first character, which stops a link."""
    text = match[0]
    return text[:1] + _ZERO_WIDTH_SPACE + text[1:]


def _table(table: Table) -> str:
    alignments = ["--:"] * len(table.headers)
    for column in table.text_columns:
        alignments[column] = "---"
    lines = [_table_line(map(escaped, table.headers)), _table_line(alignments)]
    lines += [_table_line(map(escaped, row)) for row in table.rows]
    text = "\n".join(lines)
    if table.caption:
        return f"{escaped(table.caption)}:\n\n{text}"
    return text


def _table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _code(code: Code) -> str:
    """Returns an indented block, which no text within it can end, as a fence could."""
    block = textwrap.indent(printable(code.text, keep="\n"), "    ")
    return f"{escaped(code.caption)}:\n\n{block}"


def _bullets(notes: list[str]) -> str:
    return "\n".join(f"- {escaped(note)}" for note in notes)


def as_markdown(story: Story, main_notes: list[str], notes: list[str]) -> str:
    """Returns the story as Markdown, then the main notes, and the others folded away."""
    blocks = [f"### {escaped(story.title)}", f"**{escaped(story.answer)}**"]
    for part in [*story.prose, *story.closing.brief]:
        if isinstance(part, Table):
            blocks.append(_table(part))
        elif isinstance(part, Code):
            blocks.append(_code(part))
        else:
            blocks.append(escaped(part))
    if main_notes:
        blocks.append(_bullets(main_notes))
    if others := [note for note in notes if note not in main_notes]:
        summary = "<summary>More notes and assumptions</summary>"
        blocks.append(f"<details>{summary}\n\n{_bullets(others)}\n\n</details>")
    return "\n\n".join(blocks) + "\n"
