"""Results go to standard output; progress and notes to standard error."""

import os
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from cachecast.cli.options import Style
from cachecast.io.files import PICTURES, check_target, printable

if TYPE_CHECKING:
    from cachecast.report.report import Report

_PATIENCE = 0.7  # seconds of work before a progress bar appears


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width() -> int:
    return max(min(shutil.get_terminal_size().columns, 100), 20)


def say(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Or Python would try again as it ends, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader that has had enough is no fault
            raise


def tell(text: str, dim: bool = False) -> None:
    """Wraps for people only, so that a program reads whole lines."""
    lines = printable(text, keep="\n").splitlines()
    if sys.stderr.isatty():
        lines = [
            textwrap.fill(line, width(), subsequent_indent="  ", break_on_hyphens=False)
            for line in lines
        ]
    start, end = ("\x1b[2m", "\x1b[0m") if dim and has_colour(sys.stderr) else ("", "")
    print(start + "\n".join(lines) + end, file=sys.stderr)


@dataclass(frozen=True)
class Outputs:
    """Where a report goes. Made before the work, so that a bad path costs no time."""

    style: Style
    html: Path | None = None
    plot: Path | None = None

    def __post_init__(self) -> None:
        if self.html:
            check_target(self.html)
        if self.plot:
            check_target(self.plot, endings=PICTURES)

    def show(self, report: "Report") -> None:
        if self.html:
            report.to_html(self.html)
        if self.plot:
            report.plot(self.plot)
        if self.style == Style.TABLE:
            text = report.to_text(width(), has_colour(sys.stdout))
        else:
            text = getattr(report, f"to_{self.style}")()
        say(text)
        if report.notes:
            tell("\n" * (self.style == Style.TABLE) + "\n".join(report.notes), dim=True)
        if report.failures:
            tell("\n".join(report.failures))
            sys.exit(1)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float], None] | None]:
    """Appears on a terminal once the work turns out to be long."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, started = bar.add_task("Simulating"), time.monotonic()
    with ExitStack() as stack:

        def update(done: float, known: float) -> None:
            bar.update(task, completed=done, total=known)
            if not bar.live.is_started and time.monotonic() - started > _PATIENCE:
                stack.enter_context(bar)

        yield update
