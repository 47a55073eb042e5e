"""The limit on the size of logs, which keeps the replay of a table within 8 GiB of memory."""

from dataclasses import dataclass

from cachecast.core.errors import InputError
from cachecast.io.inputs import InputFile

MOST_REQUESTS = 8_000_000
BLOCKS_PER_REQUEST = 4
"""So many blocks of content take as much memory as one request."""


@dataclass
class Room:
    """Counts what the files that are read together hold."""

    _taken: float = 0

    def check(self, file: InputFile, requests: int, blocks: int = 0) -> None:
        """Raises InputError if so much of this file does not fit beside the files before it."""
        if self._taken + requests + blocks / BLOCKS_PER_REQUEST <= MOST_REQUESTS:
            return
        message = f"{file}: takes the logs past the limit of {MOST_REQUESTS:,} requests"
        if blocks:
            message += f", where every {BLOCKS_PER_REQUEST} blocks of their prompts count as one"
        raise InputError(f"{message}. Replay a shorter period")

    def take(self, file: InputFile, requests: int, blocks: int) -> None:
        """Counts a whole file, or raises InputError if it does not fit."""
        self.check(file, requests, blocks)
        self._taken += requests + blocks / BLOCKS_PER_REQUEST
