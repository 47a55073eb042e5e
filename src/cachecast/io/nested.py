"""Nested fields as flat columns, also where an export has written them as text in a cell."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

Wanted = Callable[[str], bool]
_DEEPEST = 6


def plain_name(name: str) -> str:
    """A column's name without its case and punctuation: "Start Time" is "starttime"."""
    return re.sub(r"[\W_]+", "", name.lower())


def parsed(text: str) -> Any:
    """JSON, or what pandas writes for a dict or a list. None if it is neither."""
    for parse in (msgspec.json.decode, ast.literal_eval):
        with suppress(
            msgspec.DecodeError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError
        ):
            return parse(text)
    return None


class DamagedCellError(Exception):
    """Its argument is the name of a field whose token counts cannot be read."""


class Fields:
    """Picks the wanted fields out of rows. Text is unpacked in the fields that are `packed`."""

    def __init__(self, wanted: Wanted, packed: Wanted) -> None:
        self.wanted, self.packed = wanted, packed
        self.names: dict[str, tuple[str | None, bool]] = {}
        """Each name met, as written: its column if it is wanted, and whether it is packed."""

    def of(self, node: dict[Any, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for key, value in node.items():
            name = f"{prefix}{key}"
            if not (isinstance(value, dict) and depth < _DEEPEST):
                if name not in self.names:
                    plain = plain_name(name)
                    self.names[name] = plain if self.wanted(plain) else None, self.packed(plain)
                column, packed = self.names[name]
                if column and value is not None:
                    row[column] = str(value)
                if not (packed and isinstance(value, str) and value.startswith("{")):
                    continue
                text, value = value, parsed(value)
                if not isinstance(value, dict):
                    # To pass over it would bill its cached tokens as uncached.
                    if "token" in text.lower():
                        raise DamagedCellError(name)
                    continue
            row |= self.of(value, f"{name}.", depth + 1)
        return row
