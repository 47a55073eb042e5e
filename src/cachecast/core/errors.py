"""The one error that users meet, and the phrases that its messages are made of."""

import difflib
from collections.abc import Iterable

KeyPath = tuple[str | int, ...]

MOST_BITS = 128
"""A longer integer is never turned into text, which is slow and which Python may refuse."""

_LONGEST_QUOTE = 60
_LONGEST_NAME = 80
_SHORTEST_ABBREVIATION = 3
_MOST_NAMES_OFFERED = 30


class InputError(ValueError):
    """The input cannot be used, and the message says what to change.

    `path` leads to the scenario key at fault. Whoever knows the file turns it into a line.
    """

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: KeyPath = path

    def under(self, *path: str | int) -> "InputError":
        """Returns the same error as seen from further up the scenario, with `path` put in front."""
        return InputError(str(self), *path, *self.path)


def shown(value: object) -> str:
    """Returns a user's value as a message may quote it: short and without control characters."""
    if value is None:
        return "nothing"
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list):
        return "a list"
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        return "a huge number"
    text = repr(value)
    if len(text) <= _LONGEST_QUOTE:
        return text
    return text[: _LONGEST_QUOTE - len("...")] + "..."


def either(options: Iterable[str], word: str = "or") -> str:
    """Returns one or more options as a phrase, like "a, b or c"."""
    *others, last = options
    if not others:
        return last
    return f"{', '.join(others)} {word} {last}"


def nearest(name: object, valid: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    """Returns up to `count` valid names that the user may have meant, ignoring letter case.

    Names that are at least `cutoff` alike come first, and then those that begin with `name`.
    """
    by_lower_case = {option.lower(): option for option in valid}
    typed = str(name).lower()[:_LONGEST_NAME]
    matches = difflib.get_close_matches(typed, by_lower_case, count, cutoff)
    if len(typed) >= _SHORTEST_ABBREVIATION:
        matches += [option for option in by_lower_case if option.startswith(typed)]
    distinct = list(dict.fromkeys(matches))
    return [by_lower_case[option] for option in distinct[:count]]


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Returns a message like "unknown key 'x'", with the nearest valid name or else a list.

    `what` is the kind of thing that `name` should be, such as "key".
    """
    names = list(valid)
    message = f"unknown {what} {shown(name)}"
    if not names:
        return message
    close = nearest(name, names)
    if close:
        return f"{message}; did you mean {close[0]!r}?"
    return f"{message}; use {either(names[:_MOST_NAMES_OFFERED])}"
