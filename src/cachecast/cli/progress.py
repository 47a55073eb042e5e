"""The progress bar, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_SECONDS_BEFORE_BAR = 0.7


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float], None] | None]:
    """Yields a function to report progress to, or None if standard error is no terminal.

    The function takes the work that is done, and all the work that is known of so far. The bar
    appears only once the work turns out to be long.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Simulating")
    started = time.monotonic()
    with ExitStack() as stack:

        def update(done: float, known: float) -> None:
            bar.update(task, completed=done, total=known)
            if not bar.live.is_started and time.monotonic() - started > _SECONDS_BEFORE_BAR:
                stack.enter_context(bar)

        yield update
