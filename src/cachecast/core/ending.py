"""What the program must do, or leave undone, when a signal ends it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_last_acts: list[Callable[[], None]] = []
_awaited_signals: list[object] = []


@contextmanager
def before_forced_exit(act: Callable[[], None]) -> Iterator[None]:
    """Has `act` called if the process is ended by force within, where `finally` would not run."""
    _last_acts.append(act)
    try:
        yield
    finally:
        _last_acts.remove(act)


def do_last_acts() -> None:
    """Calls all that must be done before a forced exit."""
    for act in list(_last_acts):
        act()


def await_signal() -> None:
    """Says that the next signal only ends a wait, and that the program goes on after it."""
    _awaited_signals.append(object())


def was_awaited() -> bool:
    """Returns whether a signal that has just come was awaited. The next one is then not."""
    return bool(_awaited_signals and _awaited_signals.pop())
