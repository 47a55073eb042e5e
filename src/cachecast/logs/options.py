"""What settles an ambiguous log."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from cachecast.core import quantities
from cachecast.core.settings import Settings
from cachecast.traffic.arrivals.trace import DateOrder, TimeUnit


class ColumnNames(Settings):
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
    unit: TimeUnit | None = None
    dates: DateOrder | None = None
    columns: ColumnNames = Field(default_factory=ColumnNames)
    cached: Annotated[Literal["included", "separate"], BeforeValidator(quantities.word)] | None = (
        None
    )
    """Whether the input count includes the cached tokens."""
    models: dict[str, str] = Field(default_factory=dict)
    """The listed model that each name in the log stands for."""
