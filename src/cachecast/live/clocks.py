"""Keeps a prompt's clock from looking constant because the suite runs so fast.

Offline, a hundred requests show the same second, where real ones would each show another. So a
time of day that is seen to tick is replaced by one that moves as it would with real replies.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import takewhile
from typing import NamedTuple

from cachecast.core.roles import SYSTEM, TOOLS, USER
from cachecast.live.stages import NO_TEST, Test
from cachecast.live.stamps import Stamp, stamps_in
from cachecast.wire.block import Body

# A time is stale from so many seconds after the second that it shows began. The first reply to a
# clock is held until then, so that the next request shows whether it ticks.
_STALE = 1.3
_MOST_PROBES = 3
_SOME_MORNING = int(datetime(2027, 1, 4, 10, tzinfo=UTC).timestamp())


@dataclass(eq=False)
class _Clock:
    """The times that one test function has at one place in its prompts."""

    uses: int = 0
    stale_uses: int = 0
    """These two leave out what comes while a reply is held for it."""
    is_by_case: bool = False
    """One run of the test uses one time for all its requests."""
    ticks_in_conversations: bool = False
    probed_test: Test | None = None
    probe_end: float = 0.0
    first_readers: dict[str, Test] = field(default_factory=dict)
    """By the text of each time with a fraction."""

    @property
    def ticks(self) -> bool:
        """Returns whether most of its times were new, as a time from the run's start is not."""
        return 2 * self.stale_uses <= self.uses


@dataclass
class Reading:
    """A stamp in the opening of a prompt. The calls of a conversation may share one."""

    stamp: Stamp
    path: str
    test: Test
    replacement: str | None = None

    @property
    def place(self) -> tuple[str, int]:
        """Returns what tells it from the other readings in its prompt."""
        return self.path, self.stamp.rank


class Seen(NamedTuple):
    """What `Clocks` makes of a request."""

    readings: Sequence[Reading] = ()
    pause: float = 0.0
    """How long to hold its reply."""


class Clocks:
    """Follows the clocks in one program's prompts."""

    def __init__(self) -> None:
        self._clocks: defaultdict[object, _Clock] = defaultdict(_Clock)
        self._probed: list[_Clock] = []
        self._by_turns: dict[int, list[Reading]] = {}
        """By a hash of all the turns of a request that had any."""
        self._by_case: dict[tuple[Test, _Clock, str], str] = {}
        self._replaced: list[Reading] = []

    def look_at(self, body: Body, test: Test, now: float) -> Seen:
        """Notes the present times in what a request has before its first reply."""
        blocks = [block for block in body.blocks if not block.is_setting]
        opening = takewhile(lambda block: block.role in (TOOLS, SYSTEM, USER), blocks)
        texts = {block.path: block.text for block in opening}
        found = [
            Reading(stamp, path, test)
            for path, text in texts.items()
            for stamp in stamps_in(text, now)
        ]
        if not (found or self._by_turns):
            return Seen()
        turns = 0
        earlier: list[Reading] = []
        for block in (block for block in blocks if block.role not in (TOOLS, SYSTEM)):
            earlier = self._by_turns.get(turns, earlier)
            turns = hash((turns, block.text))
        kept = [
            old for old in earlier if old.stamp.lead + old.stamp.text in texts.get(old.path, "")
        ]
        new = [each for each in found if each.place not in [old.place for old in kept]]
        for reading in new:
            if reading.place in [old.place for old in earlier]:
                self._clock_of(reading).ticks_in_conversations = True
        if turns and (kept or new):
            self._by_turns[turns] = kept + new
        return Seen(kept + new, max([self._probe(reading, now) for reading in new], default=0))

    def _clock_of(self, reading: Reading) -> _Clock:
        return self._clocks[reading.test.name, reading.place, reading.stamp.has_fraction]

    def _probe(self, reading: Reading, now: float) -> float:
        """Notes whether a reading is new, and returns how long to hold its reply to find out."""
        clock, stamp = self._clock_of(reading), reading.stamp
        if stamp.second is None or now < clock.probe_end:
            return 0
        if stamp.has_fraction:  # it shows without a pause
            clock.uses += 1
            clock.stale_uses += stamp.text in clock.first_readers
            clock.first_readers.setdefault(stamp.text, reading.test)
            return 0
        is_stale = now >= stamp.second + _STALE
        if not (is_stale or clock.probe_end or clock.uses) and self._needs_probe:
            clock.probed_test, clock.probe_end = reading.test, stamp.second + _STALE
            self._probed.append(clock)
            return clock.probe_end - now
        clock.uses += 1
        clock.stale_uses += is_stale
        if is_stale and reading.test == clock.probed_test != NO_TEST:
            clock.is_by_case = clock.is_by_case or stamp.second + _STALE == clock.probe_end
        return 0

    @property
    def _needs_probe(self) -> bool:
        """Returns whether a new clock is worth a pause. Once one ticks, others are taken to."""
        has_ticked = any(clock.uses and clock.ticks for clock in self._probed)
        return len({clock.probe_end for clock in self._probed}) < _MOST_PROBES and not has_ticked

    def restamped(self, body: bytes, readings: Sequence[Reading], elapsed: float) -> bytes:
        """Returns a request's JSON as it would be so many seconds into a real run."""
        # A stamp may be in the lead of the next, so the last goes first.
        for reading in sorted(readings, key=lambda each: -each.stamp.end):
            body = reading.stamp.replaced_in(body, self._replacement(reading, elapsed))
        return body

    def _replacement(self, reading: Reading, elapsed: float) -> str:
        clock, stamp = self._clock_of(reading), reading.stamp
        if not clock.ticks or clock.first_readers.get(stamp.text) == reading.test:
            return stamp.text
        if stamp.has_fraction:  # two processes read the clock at once
            return stamp.written_for(_SOME_MORNING + reading.test.number)
        if reading.replacement is None or clock.ticks_in_conversations:
            # A reply takes a second, so no request could read what another wrote in its second.
            seconds = int(elapsed) if stamp.second is None else len(self._replaced)
            reading.replacement = stamp.written_for(_SOME_MORNING + seconds)
            self._replaced.append(reading)
        if clock.is_by_case:
            return self._by_case.setdefault((reading.test, clock, stamp.text), reading.replacement)
        return reading.replacement

    @property
    def notes(self) -> list[str]:
        """Returns a sentence on any clock in seconds that was replaced."""
        return [
            f"The time in {reading.path} ticks by the second. The run was too fast to show that, "
            "so each new reading of it was given a second of its own."
            for reading in self._replaced
            if reading.stamp.second is not None
        ][:1]

    @property
    def caveats(self) -> list[str]:
        """Returns a sentence on any clock in minutes, which no short run can see tick."""
        return [
            f"The time in {reading.path} shows the minute, and is assumed to be read anew for "
            "each request."
            for reading in self._replaced
            if reading.stamp.second is None
        ][:1]
