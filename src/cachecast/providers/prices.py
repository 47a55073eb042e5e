"""A scenario's own prices."""

from typing import Annotated

from cachecast.core.quantities import POSITIVE, Moment, Number, at_most
from cachecast.core.settings import Settings

Price = Annotated[Number, at_most(1e6)]


class Prices(Settings):
    """`input` and `output` are dollars per million tokens; multipliers are of `input`."""

    input: Annotated[Price, POSITIVE] | None = None
    output: Price | None = None
    read_multiplier: Price | None = None
    write_multiplier: Price | None = None
    long_write_multiplier: Price | None = None
    batch_multiplier: Annotated[Price, POSITIVE] | None = None
    storage: Price | None = None
    """Dollars per million tokens held for an hour."""
    as_of: Moment | None = None
