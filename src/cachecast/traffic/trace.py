"""Real arrival times, from a file."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from cachecast import quantities
from cachecast.arrays import Floats
from cachecast.files import reading
from cachecast.traffic import port as ports
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.port import Context, Port

if TYPE_CHECKING:
    from cachecast.reading.times import Times

TimeUnit = Annotated[Literal["d", "s", "ms", "us", "ns"], BeforeValidator(quantities.word)]
DateOrder = Annotated[Literal["day_first", "month_first"], BeforeValidator(quantities.word)]


class Trace(OpenTraffic):
    path: Annotated[
        str,
        Field(pattern=r"^[^\x00]+$"),
        BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value),
    ]
    column: str | None = None
    unit: TimeUnit | None = None
    dates: DateOrder | None = None

    @property
    def ends_by_itself(self) -> bool:
        return True

    def file(self, folder: Path) -> Path:
        return folder / self.path.replace("\\", "/")

    def _read(self, context: Context) -> "Times":
        from cachecast.reading.time_column import read_arrivals
        from cachecast.reading.times import Spelling

        path = self.file(context.folder)
        with reading(path):
            status = path.stat()
        version = status.st_ino, status.st_mtime_ns, status.st_size
        return read_arrivals(
            path, self.column, Spelling(self.unit, self.dates, "traffic."), version
        )

    def start(self, context: Context) -> datetime | None:
        return self._read(context).start

    def expected_requests(self, context: Context) -> float:
        return float((self._read(context).seconds < context.until).sum())

    def times(self, port: Port) -> Iterator[Floats]:
        seconds = self._read(port.context).seconds
        return (seconds[at : at + ports.BATCH] for at in range(0, len(seconds), ports.BATCH))
