"""Real arrival times, from a file."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from cachecast.core import quantities
from cachecast.core.arrays import INSTANT, Floats
from cachecast.io.files import reading
from cachecast.traffic import port as ports
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.context import Context
from cachecast.traffic.port import Port

TimeUnit = Annotated[Literal["d", "s", "ms", "us", "ns"], BeforeValidator(quantities.word)]
DateOrder = Annotated[Literal["day_first", "month_first"], BeforeValidator(quantities.word)]


def _path_as_text(value: object) -> object:
    if isinstance(value, Path):
        return str(value)
    return value


class Trace(OpenTraffic):
    """A file with a column of times."""

    path: Annotated[str, Field(pattern=r"^[^\x00]+$"), BeforeValidator(_path_as_text)]
    column: str | None = None
    unit: TimeUnit | None = None
    dates: DateOrder | None = None

    def files(self, folder: Path) -> list[Path]:
        """Returns the one file, whose path may be written with backslashes."""
        return [folder / self.path.replace("\\", "/")]

    def loaded(self, folder: Path) -> "Arrivals":
        """Returns the times in the file, or raises InputError if it cannot be read."""
        from cachecast.io.time_column import read_arrivals
        from cachecast.io.times import Spelling

        (path,) = self.files(folder)
        with reading(path):
            status = path.stat()
        # What was read is remembered, and is read again only if this has changed.
        version = status.st_ino, status.st_mtime_ns, status.st_size
        spelling = Spelling(self.unit, self.dates, prefix="traffic.")
        seconds, start = read_arrivals(path, self.column, spelling, version)
        return Arrivals(seconds=seconds, first=start)


class Arrivals(OpenTraffic, arbitrary_types_allowed=True):
    """A trace once it is read."""

    kind: str = "trace"
    seconds: np.ndarray
    first: datetime | None = None

    @property
    def ends_by_itself(self) -> bool:
        """Returns True, since it ends with its last time."""
        return True

    @property
    def start(self) -> datetime | None:
        """Returns the date of the first request, if the file has dates."""
        return self.first

    def delayed(self, seconds: float) -> "Arrivals":
        """Returns it with all its times so much later."""
        return Arrivals(seconds=self.seconds + seconds, first=self.first)

    def expected_requests(self, context: Context) -> float:
        """Returns the exact number of requests within the duration."""
        return float(np.searchsorted(self.seconds, context.until - INSTANT))

    def times(self, port: Port) -> Iterator[Floats]:
        """Yields the times, a batch at a time."""
        for at in range(0, len(self.seconds), ports.BATCH):
            yield self.seconds[at : at + ports.BATCH]
