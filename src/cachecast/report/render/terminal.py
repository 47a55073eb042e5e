"""A story for a terminal."""

import io

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from cachecast.io.files import printable
from cachecast.report.story import Story, Table

WIDTH = 80


def _text(words: str, style: str = "") -> Text:
    """As Text, a user's words are never read as markup."""
    return Text(printable(words), style)


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=None, pad_edge=False, header_style="dim")
    for index, header in enumerate(table.headers):
        is_text = index in table.text_columns
        drawn.add_column(_text(header), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_text, row))
    return drawn


def as_text(story: Story, width: int = WIDTH, colour: bool = False) -> str:
    output = io.StringIO()
    console = Console(
        file=output,
        width=width,
        force_terminal=colour,
        force_jupyter=False,
        color_system="standard" if colour else None,
    )
    console.print(_text(story.title), end="\n\n")
    console.print(_text(story.answer, "bold"))
    for part in story.evidence:
        console.print()
        if isinstance(part, str):
            console.print(_text(part))
            continue
        if part.caption:
            console.print(_text(f"{part.caption}:"))
        if isinstance(part, Table):
            console.print(_table(part))
            continue
        from cachecast.report.render.terminal_curve import drawn_curve

        lines, legend = drawn_curve(part, min(width, WIDTH))
        console.print(Text("\n".join(lines)), _text(legend), sep="\n")
    return "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())
