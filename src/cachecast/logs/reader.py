"""What the readers of several files share."""

from dataclasses import dataclass, field

from cachecast.core.errors import InputError
from cachecast.io.times import Spelling
from cachecast.logs.options import LogOptions
from cachecast.logs.recording import Numbering
from cachecast.logs.usage import Skipped
from cachecast.providers.rules import Marker


@dataclass
class Reading:
    options: LogOptions = field(default_factory=LogOptions)
    skipped: Skipped = field(default_factory=Skipped)
    ids: Numbering = field(default_factory=Numbering)
    models: Numbering = field(default_factory=lambda: Numbering({None: 0}))
    markers: Numbering = field(default_factory=lambda: Numbering({(bool, False): 0}))
    """By type and value, since True equals 1.0."""
    blind: bool = False
    """Read counts may not be used to work out the lengths of blocks."""
    lengths: dict[int, int] = field(default_factory=dict)
    """Of the prefixes in request bodies."""
    untimed: int = 0
    files: int = 1

    def marker(self, wanted: Marker) -> int:
        if (number := self.markers[type(wanted), wanted]) > 100:
            raise InputError("the log asks for over 100 different lifetimes")
        return number

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.options.unit, self.options.dates, "log.")
