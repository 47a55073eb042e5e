"""What the readers of several files share."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Generic, TypeVar

from cachecast.core.errors import InputError
from cachecast.io.times import Spelling
from cachecast.logs.counted import Counted
from cachecast.logs.models import LoggedModel
from cachecast.logs.options import LogOptions
from cachecast.logs.room import Room
from cachecast.providers import catalogue
from cachecast.providers.markers import Marker
from cachecast.providers.model import Model
from cachecast.wire.pieces import Pieces

_MOST_MARKERS = 100
_MOST_MODELS_KEPT = 256

Key = TypeVar("Key")


@lru_cache(maxsize=_MOST_MODELS_KEPT)
def _listed(name: str | None) -> Model | None:
    if name is None or not catalogue.is_listed(name):
        return None
    return catalogue.resolve(name)


class Numbering(dict[Key, int], Generic[Key]):
    """Gives each new key the next number."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return self[key]


@dataclass
class Reading:
    """The user's options, and the numbers that must be the same in all files."""

    options: LogOptions = field(default_factory=LogOptions)
    chosen_model: str | None = None
    """The model that replaces the logged ones, if the user named one."""
    file_count: int = 1
    room: Room = field(default_factory=Room)
    skipped: Counted = field(default_factory=lambda: Counted("Skipped"))
    doubted: Counted = field(default_factory=lambda: Counted("Found"))
    """Rows that are billed, but not for sure in full."""
    api_keys: Numbering[str | None] = field(default_factory=lambda: Numbering({None: 0}))
    tests: Numbering[str | None] = field(default_factory=lambda: Numbering({None: 0}))
    block_ids: Numbering[str | bytes] = field(default_factory=Numbering)
    models: Numbering[LoggedModel] = field(default_factory=lambda: Numbering({LoggedModel(): 0}))
    pieces: Pieces = field(default_factory=Pieces)
    session_costs: dict[str, float] = field(default_factory=dict)
    """What logs state of whole sessions, whose requests may lie in several files."""
    traces_with_calls: set[int] = field(default_factory=set)
    """The keys of the traces for which some file has the usage of single calls."""
    formats: set[str] = field(default_factory=set)
    """The names of those that were read."""
    has_read_table: bool = False
    """Some file was read by the names of its fields, which the options can change."""
    takes_cached: bool = False
    """Some file is of a format for which `log.cached` can decide."""
    fields_met: set[str] = field(default_factory=set)
    """The plain names of the numbers in all files, if any option names a field."""
    _unseen: int = 0
    # True equals 1.0, so a marker's type is part of its key.
    _markers: Numbering[tuple[type, Marker]] = field(
        default_factory=lambda: Numbering({(bool, False): 0})
    )

    def marker_number(self, wanted: Marker) -> int:
        """Returns the marker's place in `markers`."""
        number = self._markers[type(wanted), wanted]
        if number > _MOST_MARKERS:
            raise InputError(f"the log asks for over {_MOST_MARKERS} different lifetimes")
        return number

    def logged_model(self, number: int) -> LoggedModel:
        """Returns the model with this number."""
        return next(islice(self.models, number, None))

    def model_name(self, number: int) -> str | None:
        """Returns the name of the model with this number, after `log.models` is applied to it."""
        return self.options.listed_name(self.logged_model(number))

    def listed_model(self, logged: LoggedModel) -> Model | None:
        """Returns the catalogue's model for a logged one, or else any that the user has chosen."""
        return _listed(self.options.listed_name(logged)) or _listed(self.chosen_model)

    def serving_model(self, logged: LoggedModel) -> Model | None:
        """Returns the catalogue's model that a request without usage is read and counted for."""
        return _listed(self.chosen_model) or self.listed_model(logged)

    def next_unseen(self) -> int:
        """Returns a new number, for a prompt that no log shows."""
        self._unseen += 1
        return self._unseen

    @property
    def markers(self) -> list[Marker]:
        """Returns every marker met so far. The first is False."""
        return [wanted for _, wanted in self._markers]

    @property
    def spelling(self) -> Spelling:
        """Returns what the user has said of how times are written."""
        return Spelling(self.options.unit, self.options.dates, "log.")
