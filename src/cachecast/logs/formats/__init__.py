"""A file for each log format."""

from pathlib import Path
from typing import Any, Protocol

from cachecast.logs.formats import bodies, claude_code, codex, mooncake, native, usage_rows
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log


class Format(Protocol):
    """What a format's module has."""

    def recognises(self, row: dict[str, Any]) -> bool:
        """Returns whether a file with this row is of the format."""

    def read(self, path: Path, reading: Reading) -> Log:
        """Returns the file's requests, and counts the rows that it leaves out as skipped."""


FORMATS: list[Format] = [native, mooncake, codex, claude_code, bodies, usage_rows]
"""The first that recognises a row reads its file."""
