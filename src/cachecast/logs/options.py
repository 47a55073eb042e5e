"""What settles an ambiguous log."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from cachecast.core import quantities
from cachecast.core.settings import Settings
from cachecast.traffic.arrivals.trace import DateOrder, TimeUnit

Cached = Annotated[Literal["included", "separate"], BeforeValidator(quantities.word)]


class ColumnNames(Settings):
    """The names of a table's columns, where they are not among those that are known."""

    time: str | None = None
    model: str | None = None
    conversation: str | None = None
    id: str | None = None
    input: str | None = None
    read: str | None = None
    write: str | None = None
    long_write: str | None = None
    output: str | None = None


class LogOptions(Settings):
    """The keys under `log`."""

    unit: TimeUnit | None = None
    dates: DateOrder | None = None
    columns: ColumnNames = Field(default_factory=ColumnNames)
    cached: Cached | None = None
    """Whether the input count includes the cached tokens."""
    models: dict[str, str] = Field(default_factory=dict)
    """The listed model that each name in the log stands for."""

    def listed_name(self, logged: str | None) -> str | None:
        """Returns the name that `models` gives for a logged one, or else the logged name itself."""
        if logged is None:
            return None
        return self.models.get(logged, logged)
