"""Progress and the time left, on standard error: a bar on a terminal, and else a line at times."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from cachecast.core import progress

_SECONDS_BEFORE_BAR = 0.7
_SECONDS_BETWEEN_LINES = 15
# Before this share is done, the pace says little.
_LEAST_SHARE = 0.02


class Pace:
    """Estimates the time left of each activity from the time that it has taken so far."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._began = clock()
        self._starts: dict[str, float] = {}

    @property
    def seconds(self) -> float:
        """Returns the time since the command began."""
        return self._clock() - self._began

    def words(self, activity: str, share: float) -> str:
        """Returns the share that is done and, once that can be told, the time left."""
        now = self._clock()
        if not share or activity not in self._starts:
            self._starts[activity] = now
        taken = now - self._starts[activity]
        if share < _LEAST_SHARE or not taken:
            return f"{share:.0%}"
        left = max(math.ceil(taken * (1 - share) / share), 1)
        if left < 100:
            return f"{share:.0%}, about {left} s left"
        return f"{share:.0%}, about {left / 60:.0f} min left"


class Lines:
    """A listener for where a bar cannot be redrawn, as in the log of a CI job."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._next_at: float = _SECONDS_BETWEEN_LINES

    def __call__(self, activity: str, share: float) -> None:
        """Writes a line, if the last one was long enough ago."""
        words = self._pace.words(activity, share)
        if self._pace.seconds >= self._next_at and _LEAST_SHARE <= share < 1:
            self._next_at = self._pace.seconds + _SECONDS_BETWEEN_LINES
            print(f"{activity}: {words}.", file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Shows the progress of the work within, once that turns out to be long."""
    with ExitStack() as stack:
        pace = Pace()
        listener = _bar(pace, stack) if sys.stderr.isatty() else Lines(pace)
        stack.enter_context(progress.told_to(listener))
        yield


def _bar(pace: Pace, stack: ExitStack) -> progress.Listener:
    """Returns a listener that draws a bar, which is erased when the stack closes."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    columns = "{task.description}", BarColumn(), "{task.fields[words]}"
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    update = partial(bar.update, bar.add_task("", total=1, words=""))

    def listen(activity: str, share: float) -> None:
        update(description=activity, completed=share, words=pace.words(activity, share))
        if not bar.live.is_started and pace.seconds > _SECONDS_BEFORE_BAR:
            stack.enter_context(bar)

    return listen
