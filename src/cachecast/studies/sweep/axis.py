"""A key that a sweep varies, and its values."""

from dataclasses import dataclass
from typing import Any, Literal

from cachecast.core import quantities
from cachecast.core.wording import option
from cachecast.scenario.document import Change
from cachecast.studies.results.columns import COLUMNS

Kind = Literal["rate", "time", "count", "number", "choice"]
# The units that the values of an axis are in, as a scenario writes them.
_UNITS: dict[Kind, str] = {"rate": "/s", "time": "s"}
_LOGARITHMIC_RATIO = 10


@dataclass(frozen=True)
class Axis:
    """A dotted key of the scenario, and the values that a sweep gives it."""

    key: str
    kind: Kind
    """What the values are. Those of a "choice" have no order; all others are rising numbers."""
    values: list[Any]
    """Times are in seconds and rates per second. Choices are as the user wrote them."""
    rate_period: float = 1.0
    """The seconds in the unit in which the user wrote the lowest rate."""

    @property
    def column(self) -> str:
        """Returns the name of the axis's column, which must not hide a column of the results."""
        if self.key in COLUMNS and self.key != "model":
            return f"scenario.{self.key}"
        return self.key

    @property
    def ordered(self) -> bool:
        """Returns whether the values are numbers, so that there are others between them."""
        return self.kind != "choice"

    @property
    def logarithmic(self) -> bool:
        """Returns whether the values are best shown on a logarithmic scale."""
        return self.ordered and is_logarithmic(self.values[0], self.values[-1])

    def change(self, value: Any) -> Change:
        """Returns the change that gives the scenario this value of the key."""
        if self.kind in _UNITS:
            value = f"{float(value)!r}{_UNITS[self.kind]}"
        return Change(self.key, value, option("vary"))

    def cell(self, value: Any) -> Any:
        """Returns the value for a column of results: a number as it is, and a choice as text."""
        if self.ordered:
            return value
        return self.text(value)

    def text(self, value: Any) -> str:
        """Returns the value as a user would type it."""
        if self.kind == "rate":
            return quantities.rate_text(value, self.rate_period)
        if self.kind == "time":
            return quantities.time_text(value)
        if self.ordered:
            return quantities.figure(value)
        if isinstance(value, bool):
            return str(value).lower()
        return str(value)


def is_logarithmic(low: float, high: float) -> bool:
    """Returns whether a range is positive, and wide enough for a logarithmic scale."""
    return 0 < low * _LOGARITHMIC_RATIO <= high
