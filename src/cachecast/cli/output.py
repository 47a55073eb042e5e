"""Results go to standard output; notes and errors to standard error."""

import os
import shutil
import sys
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from cachecast.cli import status
from cachecast.cli.options import Style
from cachecast.core.errors import InputError
from cachecast.io.files import PICTURES, check_target, printable

if TYPE_CHECKING:
    from cachecast.report.report import Report

_FEWEST_COLUMNS = 20
_MOST_COLUMNS = 100
_DIM = "\x1b[2m"
_RESET = "\x1b[0m"


def has_colour(stream: TextIO) -> bool:
    """Returns whether the stream is a terminal that can show styles, and the user wants them."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width() -> int:
    """Returns the columns to wrap text to: the terminal's, within readable limits."""
    return max(min(shutil.get_terminal_size().columns, _MOST_COLUMNS), _FEWEST_COLUMNS)


def say(text: str) -> None:
    """Writes the text to standard output as it is, or raises InputError if it cannot."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        pass  # a reader that has had enough is no fault
    except OSError as error:
        raise InputError(f"standard output: cannot write it: {error.strerror}") from None


def tell(text: str, dim: bool = False) -> None:
    """Writes the text to standard error, and ends the line.

    It is wrapped only on a terminal, so that a program that reads it gets whole lines.
    """
    lines = printable(text, keep="\n").splitlines()
    if sys.stderr.isatty():
        lines = [
            textwrap.fill(line, width(), subsequent_indent="  ", break_on_hyphens=False)
            for line in lines
        ]
    message = "\n".join(lines)
    if dim and has_colour(sys.stderr):
        message = _DIM + message + _RESET
    with suppress(OSError):  # there is nowhere left to tell of it
        print(message, file=sys.stderr)


@dataclass(frozen=True)
class Outputs:
    """Where a report goes.

    Raises InputError for a path that cannot be written. It is made before the work, so that a bad
    path costs no time.
    """

    style: Style
    html: Path | None = None
    plot: Path | None = None
    all_notes: bool = False

    def __post_init__(self) -> None:
        if self.html:
            check_target(self.html)
        if self.plot:
            check_target(self.plot, endings=PICTURES)

    def show(self, report: "Report") -> None:
        """Writes the files, prints the report and its notes, and exits if an `expect` failed."""
        if self.html:
            report.to_html(self.html)
        if self.plot:
            report.plot(self.plot)
        say(self._rendered(report))
        if report.notes and self.style == Style.TABLE:
            tell("")
        self.show_notes(report)
        if report.failures:
            tell("\n".join(report.failures))
            sys.exit(status.EXPECT_FAILED)

    def show_notes(self, report: "Report") -> None:
        """Prints the report's main notes, or all of them if the user has asked for that."""
        notes = report.notes if self.all_notes else report.main_notes
        if hidden := len(report.notes) - len(notes):
            notes = [*notes, f"Add --notes to see the notes that matter less here ({hidden})."]
        if notes:
            tell("\n".join(notes), dim=True)

    def _rendered(self, report: "Report") -> str:
        match self.style:
            case Style.TABLE:
                return report.to_text(width(), colour=has_colour(sys.stdout))
            case Style.JSON:
                return report.to_json()
            case Style.CSV:
                return report.to_csv()
            case Style.MARKDOWN:
                return report.to_markdown()
