"""Keeps a prompt's clock from looking constant because the suite runs so fast.

Offline, a hundred requests show the same second, where real ones would each show another. So a
time of day that is seen to tick is replaced by one that moves as it would with real replies.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from typing import NamedTuple

from cachecast.cache.stops import SYSTEM, TOOLS, USER
from cachecast.wire.block import Body

# A time is the present one if it is less than so many seconds old.
_RECENT = 4
# The first reply to a clock is held this long, so that the next request shows whether it ticks.
_PROBE_SECONDS = 1.05
_MOSTLY = 0.8
# Without seconds, a time is the clock's only if this year stands within so many characters.
_NEAR_THE_DATE = 40
_SOME_MORNING = int(datetime(2027, 1, 4, 10, tzinfo=UTC).timestamp())


@dataclass
class Stamp:
    """The present time in the opening of a prompt. The calls of a conversation may share one."""

    text: str
    path: str
    second: int | None
    """The second that it shows, or None if it shows only the minute."""
    replacement: str | None = None


class Seen(NamedTuple):
    """What `Clocks` makes of a request."""

    stamp: Stamp | None = None
    pause: float = 0.0
    """How long to hold its reply."""


class Clocks:
    """Follows the clocks in one program's prompts."""

    def __init__(self) -> None:
        self._by_turns: dict[int, Stamp] = {}
        """By a hash of all the turns of a request that had a stamp."""
        self._probe_end: float | None = None
        self._has_moved: list[bool] = []
        """For each new stamp with seconds after the probe, whether it had moved on."""
        self._ticks_in_conversations = False
        self._replaced: list[Stamp] = []

    def look_at(self, body: Body, now: float) -> Seen:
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
        self._ticks_in_conversations |= inherited is not None
        if turns:
            self._by_turns[turns] = stamp
        return Seen(stamp, self._probe(stamp, now))

    def _probe(self, stamp: Stamp, now: float) -> float:
        """Notes whether a new stamp has moved on, and returns how long to hold its reply."""
        if stamp.second is None:
            return 0
        if self._probe_end is None:
            self._probe_end = now + _PROBE_SECONDS
            return _PROBE_SECONDS
        if now >= self._probe_end:
            self._has_moved.append(stamp.second >= int(self._probe_end))
        return 0

    def replacement(self, stamp: Stamp, elapsed: float) -> str:
        """Returns what a request would show that is sent so many seconds into a real run."""
        ticks = sum(self._has_moved) > _MOSTLY * len(self._has_moved)
        if stamp.second is not None and not ticks:
            return stamp.text
        if stamp.replacement is None or self._ticks_in_conversations:
            # A reply takes a second, so no request could read what another wrote in its second.
            seconds = int(elapsed) if stamp.second is None else len(self._replaced)
            stamp.replacement = _written_like(stamp, _SOME_MORNING + seconds)
            self._replaced.append(stamp)
        return stamp.replacement

    @property
    def notes(self) -> list[str]:
        """Returns a sentence on each kind of clock that was replaced."""
        by_minute = {stamp.second is None: stamp.path for stamp in self._replaced}
        notes = []
        if False in by_minute:
            notes.append(
                f"The time in {by_minute[False]} ticks by the second. The run was too fast to show "
                "that in every request, so each was given a second of its own."
            )
        if True in by_minute:
            notes.append(
                f"Assumed: the time in {by_minute[True]} is read anew for each request, so it was "
                "given the minute that a real run would have reached."
            )
        return notes


def _stamps(texts: Mapping[str, str], now: float) -> Iterator[Stamp]:
    """Yields each present time in the texts. One with a fraction differs anyway, and is left."""
    by_minute = {second // 60: second for second in range(int(now) - _RECENT + 1, int(now) + 1)}
    for path, text in texts.items():
        for second in by_minute.values():
            yield from _in_minute(text, path, second, now)
        at = text.find(str(int(now))[:7])
        match = re.compile(r"(?<![\d.])\d{10}(?!\.?\d)").match(text, at) if at >= 0 else None
        if match and 0 <= int(now) - int(match[0]) < _RECENT:
            yield Stamp(match[0], path, int(match[0]))


def _in_minute(text: str, path: str, some_second: int, now: float) -> Iterator[Stamp]:
    """Yields the present times of day that lie in the minute of a second, here or in UTC."""
    moments = datetime.fromtimestamp(some_second), datetime.fromtimestamp(some_second, UTC)
    for minute in {moment.minute for moment in moments}:
        hours = {hour for each in moments for hour in (each.hour, each.hour % 12 or 12)}
        # The pattern begins with plain text, which is found many times as fast.
        for match in re.finditer(rf":{minute:02}(?::(\d\d))?(?![.,:]?\d)", text):
            hour = re.search(r"(?<![\d:])\d\d?$", text[max(match.start() - 3, 0) : match.start()])
            if hour is None or int(hour[0]) not in hours:
                continue
            nearby = text[max(match.start() - _NEAR_THE_DATE, 0) : match.end() + _NEAR_THE_DATE]
            second = some_second // 60 * 60 + int(match[1]) if match[1] else None
            if second is None and str(moments[0].year) in nearby:
                yield Stamp(hour[0] + match[0], path, None)
            elif second is not None and 0 <= int(now) - second < _RECENT:
                yield Stamp(hour[0] + match[0], path, second)


def _written_like(stamp: Stamp, second: int) -> str:
    if stamp.text.isdigit():
        return str(second)
    return (
        f"{datetime.fromtimestamp(second, UTC):{'%H:%M' if stamp.second is None else '%H:%M:%S'}}"
    )
