"""Keeps the requests that the endpoint gets, and writes them as a log of their suite."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from cachecast.live.backend import Call
from cachecast.live.clocks import Clocks, Reading
from cachecast.live.pacing import Pacer
from cachecast.live.stages import Arrival, places_of
from cachecast.logs.formats import measured

_ON_RACES = "Not every request could be timed, so the misses by `race` may differ in a real run."


class _Kept(NamedTuple):
    arrival: Arrival
    model: str
    readings: Sequence[Reading]
    offset: int
    length: int


class Capture:
    """The bodies go to a scratch file at once, so that memory does not grow with them."""

    def __init__(self, scratch: BinaryIO) -> None:
        self.clocks = Clocks()
        self.pacers: defaultdict[str, Pacer] = defaultdict(Pacer)
        """One for each process of pytest."""
        self._scratch = scratch
        self._kept: list[_Kept] = []

    @property
    def size(self) -> int:
        """Returns the number of requests so far."""
        return len(self._kept)

    @property
    def caveats(self) -> list[str]:
        """Returns sentences on what the run could not show."""
        is_in_doubt = any(pacer.is_in_doubt for pacer in self.pacers.values())
        return [*self.clocks.caveats, *([_ON_RACES] if is_in_doubt else [])]

    def add(self, call: Call, arrival: Arrival, readings: Sequence[Reading]) -> None:
        """Keeps a request's body, and none of its headers."""
        offset = self._scratch.tell()
        length = self._scratch.write(msgspec.json.encode(call.request))
        self._kept.append(_Kept(arrival, call.model, readings, offset, length))

    def write(self, path: Path, processes: int, reply_seconds: float) -> None:
        """Writes the log. `processes` is as in `places_of`, and a real reply takes so long."""
        with path.open("wb") as file:
            file.writelines(self._lines(processes, reply_seconds))

    def _lines(self, processes: int, reply_seconds: float) -> Iterator[bytes]:
        # Which worker gets which test is chance, and pytest's order is the same in every run.
        kept = sorted(self._kept, key=lambda each: each.arrival.test.number)
        has_slow_workers = any(pacer.has_slow_workers for pacer in self.pacers.values())
        places = places_of([each.arrival for each in kept], processes, has_slow_workers)
        elapsed = 0.0
        for each, place in zip(kept, places, strict=True):
            self._scratch.seek(each.offset)
            body = self.clocks.restamped(self._scratch.read(each.length), each.readings, elapsed)
            elapsed += reply_seconds / place.workers
            row = {"model": each.model, measured.KEY: place, "request": msgspec.Raw(body)}
            yield msgspec.json.encode(row) + b"\n"
