"""Finds the present time in the text of a prompt, and writes other times in its spelling."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, islice, product

import msgspec

# A time is the present one if it is less than so many seconds old.
_RECENT = 4
# Time zones are whole hours from UTC, or so many minutes more.
_ODD_ZONES = (30, 45)
# In characters: how far from the year a time may stand, and how much before it tells it apart.
_NEAR_THE_DATE, _LEAD = 40, 60
_MOST_IN_A_TEXT, _DIGITS_OF_EPOCH = 5, 10
_FRACTION = r"(?P<fraction>[.,]\d+)?(?!\d)"


@dataclass(frozen=True)
class Stamp:
    """The present time, at one place in a text."""

    text: str
    lead: str
    """What stands just before it."""
    end: int
    rank: int
    """How many times in its spelling come before it."""
    second: int | None
    """The second that it shows, or None if it shows only the minute."""
    has_fraction: bool

    def written_for(self, second: int) -> str:
        """Returns its text with the digits of another time. A fraction stays."""
        if self.text[:_DIGITS_OF_EPOCH].isdigit() and len(self.text) >= _DIGITS_OF_EPOCH:
            return str(second) + self.text[_DIGITS_OF_EPOCH:]
        whole = re.sub(r"[.,]\d+$", "", self.text) if self.has_fraction else self.text
        moment = datetime.fromtimestamp(second, UTC)
        digits = f"{moment:%H%M}" if self.second is None else f"{moment:%H%M%S}"
        new = iter(digits[-sum(map(str.isdigit, whole)) :])
        return re.sub("[0-9]", lambda _: next(new), whole) + self.text[len(whole) :]

    def replaced_in(self, body: bytes, text: str) -> bytes:
        """Returns a request's JSON with another text for this stamp."""
        old, new = (msgspec.json.encode(self.lead + each)[1:-1] for each in (self.text, text))
        return body.replace(old, new)


def stamps_in(text: str, now: float) -> list[Stamp]:
    """Returns the present times in a text, in their order."""
    by_minute = {second // 60: second for second in range(int(now) - _RECENT + 1, int(now) + 1)}
    with_colons = (_in_minute(text, second, now) for second in by_minute.values())
    found = chain(*with_colons, _beside_the_year(text, now), _since_epoch(text, now))
    # Two searches may find the same one.
    by_end = {stamp.end: stamp for stamp in islice(found, 2 * _MOST_IN_A_TEXT)}
    return [by_end[end] for end in sorted(by_end)]


def _stamp(match: re.Match[str], start: int, second: int | None) -> Stamp:
    text, before = match.string[start : match.end()], match.string[:start]
    spelling = re.sub("[0-9]", "[0-9]", re.escape(text))
    # A quote or a backslash may belong to the JSON of a tool, which the body spells otherwise.
    lead = re.split(r'["\\]', before[-_LEAD:])[-1]
    rank = len(re.findall(spelling, before))
    return Stamp(text, lead, match.end(), rank, second, bool(match["fraction"]))


def _in_minute(text: str, some_second: int, now: float) -> Iterator[Stamp]:
    """Yields the present times of day that lie in the minute of a second.

    One in seconds may be of any time zone if this year stands beside it, and else is local or UTC.
    """
    local, utc = datetime.fromtimestamp(some_second), datetime.fromtimestamp(some_second, UTC)
    hours = {hour for each in (local, utc) for hour in (each.hour, each.hour % 12 or 12)}
    for minute in {(utc.minute + offset) % 60 for offset in (0, *_ODD_ZONES)}:
        # The pattern begins with plain text, which is found many times as fast.
        for match in re.finditer(rf":{minute:02}(?::(\d\d){_FRACTION})?(?![.,:]?\d)", text):
            hour = re.search(r"(?<![\d:])\d\d?$", text[max(match.start() - 3, 0) : match.start()])
            if hour is None:
                continue
            nearby = text[max(match.start() - _NEAR_THE_DATE, 0) : match.end() + _NEAR_THE_DATE]
            is_dated = str(local.year) in nearby
            is_here = int(hour[0]) in hours and minute in (local.minute, utc.minute)
            second = some_second // 60 * 60 + int(match[1]) if match[1] else None
            if second is None and is_dated and is_here:
                yield _stamp(match, match.start() - len(hour[0]), None)
            elif second and (is_dated or is_here) and 0 <= int(now) - second < _RECENT:
                yield _stamp(match, match.start() - len(hour[0]), second)


def _beside_the_year(text: str, now: float) -> Iterator[Stamp]:
    """Yields the present times that follow a date and need no colons, like 20270302T142530."""
    years = re.finditer(str(datetime.fromtimestamp(now).year), text)
    seconds = range(int(now), int(now) - _RECENT, -1)
    for year, second, zone in product(islice(years, _MOST_IN_A_TEXT), seconds, (None, UTC)):
        pattern = f"{datetime.fromtimestamp(second, zone):%H[^0-9]?%M[^0-9]?%S}{_FRACTION}"
        end = year.end() + _NEAR_THE_DATE
        if match := re.compile(pattern).search(text, year.end(), end):
            yield _stamp(match, match.start(), second)


def _since_epoch(text: str, now: float) -> Iterator[Stamp]:
    """Yields the present times as seconds or milliseconds since 1970."""
    pattern = rf"({str(int(now))[:7]}\d{{3}})(?P<fraction>\.\d+|\d{{3}})?(?!\d)"
    for match in re.finditer(pattern, text):
        is_whole_number = not text[match.start() - 1 : match.start()].isdigit()
        if is_whole_number and 0 <= int(now) - int(match[1]) < _RECENT:
            yield _stamp(match, match.start(), int(match[1]))
