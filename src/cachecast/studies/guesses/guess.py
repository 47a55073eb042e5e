"""An input that is not known, with a low and a high value to try."""

from dataclasses import dataclass
from typing import Any

from cachecast.core import quantities
from cachecast.core.distribution import Distribution
from cachecast.core.random_fields import written
from cachecast.scenario.document import Change
from cachecast.studies.sweep.axis import Axis

_SHARES = ("chance", "changes", "failover", "miss_rate")
_TYPICAL_VALUES = {"lognormal": "median"}


@dataclass(frozen=True)
class Guess(Axis):
    """An axis whose `values` are the two ends."""

    present: float | None = None
    """The scenario's own value, if it has one."""
    shape: Distribution | None = None
    """The scenario's distribution, if it has one. Any value is then its typical one."""

    @property
    def is_share(self) -> bool:
        """Returns whether its values are from 0 to 1."""
        return self.key.rpartition(".")[2] in _SHARES

    @property
    def typical_name(self) -> str | None:
        """Returns which value of a distribution it stands for, or None if there is none."""
        if self.shape is None:
            return None
        return _TYPICAL_VALUES.get(self.shape.kind, "mean")

    @property
    def is_whole(self) -> bool:
        """Returns whether it takes only whole numbers. The mean of a distribution need not be."""
        return self.kind == "count" and not self.shape

    def nearest(self, value: float) -> float:
        """Returns the nearest value that it can take."""
        return round(value) if self.is_whole else value

    def rounded(self, value: float) -> float:
        """Returns the value to two digits in the user's unit."""
        return float(f"{value * self.rate_period:.2g}") / self.rate_period

    def change(self, value: Any) -> Change:
        """Returns the change that gives the scenario this value. A distribution keeps its shape."""
        if self.shape:
            scaled = self.shape.times(value / self.shape.typical)
            return super().change(0)._replace(value=written(scaled))
        return super().change(self.nearest(value))

    def text(self, value: Any) -> str:
        """Returns the value as a user would type it."""
        if self.is_share:
            return f"{quantities.figure(100 * value)}%"
        return super().text(value)
