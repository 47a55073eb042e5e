"""A story for a terminal."""

import io

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from cachecast.io.files import printable
from cachecast.report.story import Code, Curve, Evidence, Story, Table

WIDTH = 80


def as_text(story: Story, width: int = WIDTH, colour: bool = False) -> str:
    """Returns the story wrapped to this width. It has ANSI styles only if `colour` is set."""
    output = io.StringIO()
    console = _console(output, width, colour)
    console.print(_text(story.title), end="\n\n")
    console.print(_text(story.answer, "bold"))
    for part in [*story.evidence, *story.closing.brief]:
        console.print()
        _print_evidence(console, part, width)
    return "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())


def _console(output: io.StringIO, width: int, colour: bool) -> Console:
    return Console(
        file=output,
        width=width,
        force_terminal=colour,
        force_jupyter=False,
        color_system="standard" if colour else None,
    )


def _print_evidence(console: Console, part: Evidence, width: int) -> None:
    if isinstance(part, str):
        console.print(_text(part))
        return
    if part.caption:
        console.print(_text(f"{part.caption}:"))
    if isinstance(part, Table):
        console.print(_table(part))
    elif isinstance(part, Code):
        console.print(Text(printable(part.text, keep="\n")), soft_wrap=True)
    else:
        _print_curve(console, part, min(width, WIDTH))


def _print_curve(console: Console, curve: Curve, width: int) -> None:
    # Only a sweep has a curve, so other reports need not load plotext.
    from cachecast.report.render.terminal_curve import drawing, legend

    console.print(Text(drawing(curve, width)), _text(legend(curve)), sep="\n")


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=None, pad_edge=False, header_style="dim")
    for column, header in enumerate(table.headers):
        if column == table.drawn_column:
            drawn.add_column(_text(header), no_wrap=True)
        elif column in table.text_columns:
            drawn.add_column(_text(header), justify="left", overflow="fold")
        else:
            drawn.add_column(_text(header), justify="right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_text, row))
    return drawn


def _text(words: str, style: str = "") -> Text:
    """Returns the words as Text, so that what a user wrote is never read as markup."""
    return Text(printable(words), style)
