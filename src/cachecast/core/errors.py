"""The one error that users meet."""

import difflib
from collections.abc import Iterable

KeyPath = tuple[str | int, ...]


class InputError(ValueError):
    """Input that cannot be used. The message says what to change.

    `path` leads to the scenario key at fault. Whoever knows the file turns it into a line.
    """

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: KeyPath = path

    def under(self, *path: str | int) -> "InputError":
        """The same error, as seen from further up in the scenario."""
        return InputError(str(self), *path, *self.path)


def shown(value: object) -> str:
    """A user's value, short and without control characters, to quote in a message."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def either(options: Iterable[str], word: str = "or") -> str:
    *others, last = options
    return f"{', '.join(others)} {word} {last}" if others else last


def nearest(name: object, valid: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    names = {option.lower(): option for option in valid}
    typed = str(name).lower()[:80]
    close = difflib.get_close_matches(typed, names, count, cutoff)
    begun = [option for option in names if len(typed) > 2 and option.startswith(typed)]
    return [names[option] for option in dict.fromkeys(close + begun)][:count]


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Says that `name` is no `what`, and offers the nearest valid name, or else all of them."""
    names = list(valid)
    if close := nearest(name, names):
        return f"unknown {what} {shown(name)}; did you mean {close[0]!r}?"
    return f"unknown {what} {shown(name)}" + (f"; use {either(names[:30])}" if names else "")
