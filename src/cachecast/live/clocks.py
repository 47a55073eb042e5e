"""Keeps a prompt's clock from looking constant because the suite runs so fast.

Offline, a hundred requests show the same second, where real ones would each show another. So a
time of day that is seen to tick is replaced by one that moves as it would with real replies.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, product, takewhile
from typing import NamedTuple

from cachecast.cache.stops import SYSTEM, TOOLS, USER
from cachecast.live.stages import NO_TEST, Test
from cachecast.wire.block import Body

# A time is the present one if it is less than so many seconds old.
_RECENT = 4
# A time is stale from so many seconds after the second that it shows began. The first reply to a
# clock is held until then, so that the next request shows whether it ticks.
_STALE = 1.3
_MOST_PROBES = 3
# Time zones are whole hours from UTC, or so many minutes more.
_ODD_ZONES = (30, 45)
# Without seconds, a time is the clock's only if this year stands within so many characters.
_NEAR_THE_DATE = 40
_MOST_DATES, _DIGITS_OF_EPOCH = 5, 10
_SOME_MORNING = int(datetime(2027, 1, 4, 10, tzinfo=UTC).timestamp())


@dataclass
class _Clock:
    """The times that one test function has at one path."""

    uses: int = 0
    stale_uses: int = 0
    """These two leave out what comes while a reply is held for it."""
    is_by_case: bool = False
    """One run of the test uses one time for all its requests."""
    ticks_in_conversations: bool = False
    probed_test: Test | None = None
    probe_end: float = 0.0

    @property
    def ticks(self) -> bool:
        """Returns whether most of its times were new, as a time from the run's start is not."""
        return 2 * self.stale_uses <= self.uses


@dataclass
class Stamp:
    """The present time in the opening of a prompt. The calls of a conversation may share one."""

    text: str
    path: str
    second: int | None
    """The second that it shows, or None if it shows only the minute."""
    test: Test = NO_TEST
    replacement: str | None = None


class Seen(NamedTuple):
    """What `Clocks` makes of a request."""

    stamp: Stamp | None = None
    pause: float = 0.0
    """How long to hold its reply."""


class Clocks:
    """Follows the clocks in one program's prompts."""

    def __init__(self) -> None:
        self._clocks: defaultdict[tuple[str | None, str], _Clock] = defaultdict(_Clock)
        self._by_turns: dict[int, Stamp] = {}
        """By a hash of all the turns of a request that had a stamp."""
        self._by_case: dict[tuple[Test, str], str] = {}
        self._replaced: list[Stamp] = []

    def look_at(self, body: Body, test: Test, now: float) -> Seen:
        """Notes any present time in what a request has before its first reply."""
        blocks = [block for block in body.blocks if not block.is_setting]
        opening = takewhile(lambda block: block.role in (TOOLS, SYSTEM, USER), blocks)
        texts = {block.path: block.text for block in opening}
        stamp = next(_stamps(texts, now), None)
        if stamp is None and not self._by_turns:
            return Seen()
        turns, inherited = 0, None
        for block in (block for block in blocks if block.role not in (TOOLS, SYSTEM)):
            inherited = self._by_turns.get(turns, inherited)
            turns = hash((turns, block.text))
        if inherited and any(inherited.text in text for text in texts.values()):
            self._by_turns[turns] = inherited
            return Seen(inherited)
        if stamp is None:
            return Seen()
        stamp.test = test
        self._clock_of(stamp).ticks_in_conversations |= inherited is not None
        if turns:
            self._by_turns[turns] = stamp
        return Seen(stamp, self._probe(stamp, now))

    def _clock_of(self, stamp: Stamp) -> _Clock:
        return self._clocks[stamp.test.name, stamp.path]

    def _probe(self, stamp: Stamp, now: float) -> float:
        """Notes whether a stamp is new, and returns how long to hold its reply to find out."""
        clock = self._clock_of(stamp)
        if stamp.second is None or now < clock.probe_end:
            return 0
        is_stale = now >= stamp.second + _STALE
        if not (is_stale or clock.probe_end or clock.uses) and self._needs_probe:
            clock.probed_test, clock.probe_end = stamp.test, stamp.second + _STALE
            return clock.probe_end - now
        clock.uses += 1
        clock.stale_uses += is_stale
        if is_stale and stamp.test == clock.probed_test != NO_TEST:
            clock.is_by_case = clock.is_by_case or stamp.second + _STALE == clock.probe_end
        return 0

    @property
    def _needs_probe(self) -> bool:
        """Returns whether a new clock is worth a pause. Once one ticks, others are taken to."""
        probed = [clock for clock in self._clocks.values() if clock.probe_end]
        return len(probed) < _MOST_PROBES and not any(each.uses and each.ticks for each in probed)

    def replacement(self, stamp: Stamp, elapsed: float) -> str:
        """Returns what a request would show that is sent so many seconds into a real run."""
        clock = self._clock_of(stamp)
        if not clock.ticks:
            return stamp.text
        if stamp.replacement is None or clock.ticks_in_conversations:
            # A reply takes a second, so no request could read what another wrote in its second.
            seconds = int(elapsed) if stamp.second is None else len(self._replaced)
            stamp.replacement = _written_like(stamp, _SOME_MORNING + seconds)
            self._replaced.append(stamp)
        if clock.is_by_case:
            return self._by_case.setdefault((stamp.test, stamp.text), stamp.replacement)
        return stamp.replacement

    @property
    def notes(self) -> list[str]:
        """Returns a sentence on any clock in seconds that was replaced."""
        return [
            f"The time in {stamp.path} ticks by the second. The run was too fast to show that, so "
            "each new reading of it was given a second of its own."
            for stamp in self._replaced
            if stamp.second is not None
        ][:1]

    @property
    def caveats(self) -> list[str]:
        """Returns a sentence on any clock in minutes, which no short run can see tick."""
        return [
            f"The time in {stamp.path} shows the minute, and is assumed to be read anew for each "
            "request."
            for stamp in self._replaced
            if stamp.second is None
        ][:1]


def _stamps(texts: Mapping[str, str], now: float) -> Iterator[Stamp]:
    """Yields each present time in the texts. One with a fraction differs anyway, and is left."""
    by_minute = {second // 60: second for second in range(int(now) - _RECENT + 1, int(now) + 1)}
    for path, text in texts.items():
        for second in by_minute.values():
            yield from _in_minute(text, path, second, now)
        yield from _beside_the_year(text, path, now)
        at = text.find(str(int(now))[:7])
        match = re.compile(r"(?<![\d.])\d{10}(?!\.?\d)").match(text, at) if at >= 0 else None
        if match and 0 <= int(now) - int(match[0]) < _RECENT:
            yield Stamp(match[0], path, int(match[0]))


def _in_minute(text: str, path: str, some_second: int, now: float) -> Iterator[Stamp]:
    """Yields the present times of day that lie in the minute of a second.

    One in seconds may be of any time zone if this year stands beside it, and else is local or UTC.
    """
    local, utc = datetime.fromtimestamp(some_second), datetime.fromtimestamp(some_second, UTC)
    hours = {hour for each in (local, utc) for hour in (each.hour, each.hour % 12 or 12)}
    for minute in {(utc.minute + offset) % 60 for offset in (0, *_ODD_ZONES)}:
        # The pattern begins with plain text, which is found many times as fast.
        for match in re.finditer(rf":{minute:02}(?::(\d\d))?(?![.,:]?\d)", text):
            hour = re.search(r"(?<![\d:])\d\d?$", text[max(match.start() - 3, 0) : match.start()])
            if hour is None:
                continue
            nearby = text[max(match.start() - _NEAR_THE_DATE, 0) : match.end() + _NEAR_THE_DATE]
            is_dated = str(local.year) in nearby
            is_here = int(hour[0]) in hours and minute in (local.minute, utc.minute)
            second = some_second // 60 * 60 + int(match[1]) if match[1] else None
            if second is None and is_dated and is_here:
                yield Stamp(hour[0] + match[0], path, None)
            elif second and (is_dated or is_here) and 0 <= int(now) - second < _RECENT:
                yield Stamp(hour[0] + match[0], path, second)


def _beside_the_year(text: str, path: str, now: float) -> Iterator[Stamp]:
    """Yields the present times that follow a date and have no colons, like 20270302T142530."""
    for year in islice(re.finditer(str(datetime.fromtimestamp(now).year), text), _MOST_DATES):
        nearby = text[year.end() : year.end() + _NEAR_THE_DATE]
        for second, zone in product(range(int(now), int(now) - _RECENT, -1), (None, UTC)):
            pattern = f"{datetime.fromtimestamp(second, zone):%H[^0-9]?%M[^0-9]?%S}(?![.,]?[0-9])"
            if match := re.search(pattern, nearby):
                yield Stamp(match[0], path, second)


def _written_like(stamp: Stamp, second: int) -> str:
    """Returns the stamp's text with the digits of another time."""
    if len(stamp.text) == _DIGITS_OF_EPOCH:
        return str(second)
    moment = datetime.fromtimestamp(second, UTC)
    digits = f"{moment:%H%M}" if stamp.second is None else f"{moment:%H%M%S}"
    last_digits = iter(digits[-sum(map(str.isdigit, stamp.text)) :])
    return re.sub("[0-9]", lambda _: next(last_digits), stamp.text)
