"""Makes up a text that matches a regular expression."""

import itertools
import re
import string
from collections.abc import Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_Node = tuple[Any, Any]
"""An operation of a parsed pattern, and its argument."""

_LONGEST = 10_000
_USUAL_STRETCH = 8
_ALPHABETS = (
    string.digits,
    string.ascii_lowercase,
    string.ascii_uppercase,
    " " + string.punctuation,
)
"""A character comes from the first of these that its place allows."""
_CATEGORIES = {
    "CATEGORY_DIGIT": re.compile(r"\d"),
    "CATEGORY_NOT_DIGIT": re.compile(r"\D"),
    "CATEGORY_SPACE": re.compile(r"\s"),
    "CATEGORY_NOT_SPACE": re.compile(r"\S"),
    "CATEGORY_WORD": re.compile(r"\w"),
    "CATEGORY_NOT_WORD": re.compile(r"\W"),
}


class _TooHardError(Exception):
    """The pattern asks for more than this module can write."""


def text_matching(pattern: str, usual: str, digits: str, lengths: range) -> str | None:
    """Returns a text of one of these lengths that matches, or None if none is found.

    That is `usual` if it will do. Otherwise `digits` choose among the allowed characters.
    """
    try:
        if re.search(pattern, usual):
            return usual
        nodes = _parser.parse(pattern)
        shortest = _Writer(digits, stretch=0).write(nodes)
        missing = max(lengths.start - len(shortest), 0)
        for stretch in (missing + _USUAL_STRETCH, missing + 1, missing):
            text = _Writer(digits, stretch).write(nodes)
            if len(text) in lengths and re.search(pattern, text):
                return text
    except (re.error, OverflowError, _TooHardError):
        return None
    return None


class _Writer:
    """Writes one text. Repeats run over their minimum until `stretch` characters are added."""

    def __init__(self, digits: str, stretch: int) -> None:
        self._choices = itertools.cycle(int(digit) for digit in reversed(digits))
        self._stretch = stretch
        self._steps = 0

    def write(self, nodes: Iterable[_Node]) -> str:
        self._steps += 1
        if self._steps > _LONGEST:
            raise _TooHardError
        return "".join(self._piece(operation.name, argument) for operation, argument in nodes)

    def _piece(self, operation: str, argument: Any) -> str:
        match operation:
            case "LITERAL":
                return chr(argument)
            case "ANY":
                return self._choose(string.digits)
            case "NOT_LITERAL":
                return self._choose(string.digits.replace(chr(argument), ""))
            case "IN":
                return self._choose(_allowed_by(argument))
            case "BRANCH":
                _, branches = argument
                return self.write(branches[0])
            case "SUBPATTERN":
                return self.write(argument[-1])
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(*argument)
            case "AT" | "ASSERT" | "ASSERT_NOT":
                return ""
        raise _TooHardError

    def _repeat(self, fewest: int, most: int, nodes: Iterable[_Node]) -> str:
        pieces = [self.write(nodes) for _ in range(fewest)]
        while self._stretch > 0 and len(pieces) < most:
            pieces.append(self.write(nodes))
            self._stretch -= max(len(pieces[-1]), 1)
        return "".join(pieces)

    def _choose(self, characters: str) -> str:
        return characters[next(self._choices) % len(characters)]


def _allowed_by(members: list[_Node]) -> str:
    """Returns some of the characters of a class like `[a-z_]`."""
    is_negated = members[0][0].name == "NEGATE"
    for alphabet in _ALPHABETS:
        allowed = [letter for letter in alphabet if _is_listed(letter, members) != is_negated]
        if allowed:
            return "".join(allowed)
    operation, argument = members[0]
    if operation.name == "LITERAL":
        return chr(argument)
    if operation.name == "RANGE":
        return chr(argument[0])
    raise _TooHardError


def _is_listed(letter: str, members: list[_Node]) -> bool:
    for operation, argument in members:
        if operation.name == "LITERAL" and ord(letter) == argument:
            return True
        if operation.name == "RANGE" and argument[0] <= ord(letter) <= argument[1]:
            return True
        if operation.name == "CATEGORY" and _CATEGORIES[argument.name].match(letter):
            return True
    return False
