"""Finds out how many requests a program has under way at once, and keeps its workers in step.

Replies come in a millisecond, so the requests of eight workers would seldom overlap. A few replies
are therefore held back until no more requests come, and those that wait together are a wave.

After a wave of several, the workers get their replies in turn, each once the one before has sent
its next request. The requests then come in the order that replies of equal length would give,
whichever thread happens to be quickest.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from cachecast.live.budget import Budget, Subject

# In seconds: how long a wave waits for one more request. Workers are slowest to start.
_QUIET_AT_FIRST, _QUIET, _QUIET_IF_SOME_ARE_MISSING = 0.3, 0.03, 0.15
_LONGEST_WAVE = 2.0
# In seconds: a worker that takes longer to send its next request is taken to have ended.
_PATIENCE = 0.15
# A program that has sent a batch and waited for all of it will again, and gets less.
_PATIENCE_WITH_BATCHES = 0.02


@dataclass(eq=False)
class Wave:
    """Requests that were under way together."""

    opens_prefix: bool
    """Its first request had little to read, so others could have raced it."""
    follows_pause: bool
    """No earlier request was known to be under way."""
    racers: int
    """If its first request raced another for a prefix, how many came before it since that one."""
    older: int
    """How many more were under way then."""
    size: int = 0
    began: float = field(default_factory=time.monotonic)
    not_before: float = 0.0


class Pacer:
    """Decides when each reply goes out."""

    def __init__(self) -> None:
        self.budget = Budget()
        """For all the waiting but that of the first wave. Samples go on past it."""
        self.has_slow_workers = False
        """A worker came back after it was taken to have ended."""
        self._was_out_of_step = False
        """The number of workers changed while a prefix was being opened."""
        self._patience = _PATIENCE
        self._lacks_worker = False
        self._held: deque[asyncio.Event] = deque()
        self._wave: Wave | None = None
        self._in_step = 0
        """How many workers get their replies in turn, or 0."""
        self._timer: asyncio.TimerHandle | None = None
        self._last_arrival = 0.0
        self._requests = 0
        self._largest = 0
        self._openers: dict[int, int] = {}
        """By prefix, the number of the request that opened it, until a second one has it."""
        self._wants_wave = False

    @property
    def is_in_doubt(self) -> bool:
        """Returns whether other requests may race than the waves show."""
        return self.has_slow_workers or self._was_out_of_step or self.budget.has_missed_prefix

    @property
    def under_way(self) -> int:
        """Returns how many of the latest requests have no reply yet."""
        return len(self._held)

    async def arrive(self) -> None:
        """Gives the next worker its reply, so that it works while this request is served."""
        if self._lacks_worker:
            self.has_slow_workers |= self._patience == _PATIENCE
            self._patience = _PATIENCE
        self._lacks_worker = False
        if self._wave is None and self._held and len(self._held) + 1 >= self._in_step:
            self._held.popleft().set()
            await asyncio.sleep(0)

    def hold(
        self, subject: Subject, opens_prefix: bool, pause: float
    ) -> tuple[Wave | None, asyncio.Event | None]:
        """Returns a request's wave and what its reply must wait for, each if it has any.

        With a `pause`, no reply goes out for that long.
        """
        self._requests += 1
        self._last_arrival = time.monotonic()
        self.budget.note(subject, opens_prefix, is_parallel=self._largest > 1)
        since_opener = self._requests - self._openers.pop(subject.prefix, 0)
        racers = since_opener if since_opener <= self.under_way else 0
        if opens_prefix:
            self._openers[subject.prefix] = self._requests
        if self._wave is None and (pause or self._is_time_for_wave(opens_prefix, racers > 0)):
            self._wave = Wave(opens_prefix, not self._in_step, racers, self.under_way - racers)
            self._call_later(_QUIET / 3, self._end_wave_if_quiet)
        if self._wave:
            self._wave.not_before = max(self._wave.not_before, self._last_arrival + pause)
        elif self._in_step:
            self._call_later(self._patience, self._go_on_without_one)
        else:
            return None, None
        self._held.append(asyncio.Event())
        return self._wave, self._held[-1]

    def _is_time_for_wave(self, opens_prefix: bool, is_race: bool) -> bool:
        is_sample = self._requests.bit_count() == 1
        # Workers that are in step have been counted, but one of them may send several at once.
        is_telling = self._wants_wave or is_race or (opens_prefix and not self._in_step)
        return is_sample or (is_telling and self.budget.has_room)

    def _end_wave_if_quiet(self) -> None:
        wave, now = self._wave, time.monotonic()
        assert wave
        wave.size = len(self._held)
        quiet = self._quiet(wave)
        if now < max(min(self._last_arrival + quiet, wave.began + _LONGEST_WAVE), wave.not_before):
            self._call_later(_QUIET / 3, self._end_wave_if_quiet)
            return
        may_race = wave.opens_prefix or wave.racers > 0
        self._was_out_of_step |= may_race and self._in_step not in (0, wave.size)
        if wave.racers and not wave.follows_pause and wave.size > self._in_step:
            self._begin_round(wave)
            return
        self._wave = None
        self.budget.spent += quiet if self._largest else 0
        self._largest = max(self._largest, wave.size)
        self._wants_wave = wave.opens_prefix and wave.size == 1  # it may be a primer
        self._in_step = wave.size if wave.size > 1 else 0
        self._give_next_reply(self._go_on_without_one)

    def _begin_round(self, wave: Wave) -> None:
        """Answers the older requests, whose workers may go on to send several at once too."""
        for _ in range(wave.older):
            self._held.popleft().set()
        wave.follows_pause = True
        self._last_arrival = time.monotonic()
        self._call_later(_QUIET / 3, self._end_wave_if_quiet)

    def _quiet(self, wave: Wave) -> float:
        if not self._largest:
            return _QUIET_AT_FIRST
        if wave.size > self._in_step > 0:  # new workers are starting
            return _QUIET_AT_FIRST
        expected = self._in_step or (self._largest if wave.opens_prefix else 0)
        if wave.size < expected and self._patience == _PATIENCE:
            return _QUIET_IF_SOME_ARE_MISSING
        return _QUIET

    def _go_on_without_one(self) -> None:
        """Goes on with the workers that are there, and counts them again in case it comes back."""
        self._in_step = len(self._held) if len(self._held) > 1 else 0
        self._wants_wave = True
        self.budget.spent += self._patience
        self._give_next_reply(self._give_up)
        self._lacks_worker = bool(self._held)

    def _give_up(self) -> None:
        """Sends all replies, since the workers seem to have run out of requests."""
        self._in_step, self._lacks_worker = 0, False
        self.budget.spent += self._patience
        self._patience = _PATIENCE_WITH_BATCHES
        self._give_next_reply(self._give_up)

    def _give_next_reply(self, if_none_follows: Callable[[], None]) -> None:
        """Sends the oldest reply or, if workers are not in step, all of them."""
        for _ in range(min(len(self._held), 1) if self._in_step else len(self._held)):
            self._held.popleft().set()
        if self._held:
            self._call_later(self._patience, if_none_follows)

    def _call_later(self, seconds: float, act: Callable[[], None]) -> None:
        """Has this done later, in place of whatever was to be."""
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, act)
