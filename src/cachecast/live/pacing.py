"""Finds out how many requests a program has under way at once.

Replies come in a millisecond, so the requests of eight workers would seldom overlap. A few replies
are therefore held back until no more requests come, and those that wait together are a wave.
"""

import asyncio
import time
from dataclasses import dataclass, field

# In seconds: how long a wave waits for one more request. Workers are slowest to start.
_QUIET_AT_FIRST, _QUIET, _QUIET_IF_SOME_ARE_MISSING = 0.3, 0.03, 0.15
_LONGEST_WAVE = 2.0
# In seconds, for all the waves that begin with a new prefix.
_BUDGET = 0.9


@dataclass
class Wave:
    """Requests that were under way together."""

    opens_prefix: bool
    """Its first request had little to read, so others could have raced it."""
    size: int = 0
    began: float = field(default_factory=time.monotonic)
    last_arrival: float = 0.0
    not_before: float = 0.0
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Pacer:
    """Holds the replies to a program's first requests, to new prefixes, and to a few others."""

    def __init__(self) -> None:
        self._wave: Wave | None = None
        self._requests = 0
        self._largest = 0
        self._spent = 0.0
        self._follows_primer = False

    def join(self, opens_prefix: bool, pause: float) -> Wave | None:
        """Returns the wave that a request's reply must wait for, if any. It lasts for `pause`."""
        self._requests += 1
        is_sample = self._requests.bit_count() == 1
        is_telling = (opens_prefix or self._follows_primer) and self._spent < _BUDGET
        if self._wave is None and not (is_sample or is_telling or pause):
            return None
        wave = self._wave or Wave(opens_prefix)
        wave.size += 1
        wave.last_arrival = time.monotonic()
        wave.not_before = max(wave.not_before, wave.last_arrival + pause)
        if self._wave is None:
            self._wave = wave
            self._release_if_quiet(wave)
        return wave

    def _release_if_quiet(self, wave: Wave) -> None:
        now = time.monotonic()
        end = min(wave.last_arrival + self._quiet(wave), wave.began + _LONGEST_WAVE)
        if now < max(end, wave.not_before):
            asyncio.get_running_loop().call_later(_QUIET / 3, self._release_if_quiet, wave)
            return
        self._wave = None
        self._largest = max(self._largest, wave.size)
        self._spent += min(now - wave.last_arrival, self._quiet(wave))
        self._follows_primer = wave.opens_prefix and wave.size == 1
        wave.released.set()

    def _quiet(self, wave: Wave) -> float:
        if not self._largest:
            return _QUIET_AT_FIRST
        if wave.size < self._largest and wave.opens_prefix:
            return _QUIET_IF_SOME_ARE_MISSING
        return _QUIET
