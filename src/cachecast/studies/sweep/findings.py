"""What a sweep found."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.sweep.axis import Axis

# A value for each axis.
Place = tuple[Any, ...]


class PlacedRow(NamedTuple):
    """A row of results, with the place at which it was measured."""

    row: Row
    place: Place


@dataclass(kw_only=True)
class Sweep(Findings):
    """A row for each variant at each place, and the values at which choices cross.

    The rows of one place are together. From place to place, the first axis changes fastest.
    """

    axes: list[Axis]
    places: list[Place] = field(default_factory=list)
    """Each row's values on the axes."""
    expected_requests: list[float] = field(default_factory=list)
    """Each row's number of requests in theory."""
    break_even: list[Row] = field(default_factory=list)
    """Where a variant starts or ceases to cost less than no cache."""
    crossovers: list[Row] = field(default_factory=list)
    """Where one variant becomes cheaper than another."""
    cheapest: list[Row] = field(default_factory=list)
    """The stretches of the first axis, each with the choice that is cheapest in it."""

    @property
    def extras(self) -> dict[str, Any]:
        """Returns the crossings and the stretches, which JSON holds beside the results."""
        return {
            "break_even": self.break_even,
            "crossovers": self.crossovers,
            "cheapest": self.cheapest,
        }

    @property
    def has_two_keys(self) -> bool:
        """Returns whether two keys were varied, and not one."""
        return len(self.axes) > 1

    @property
    def variants(self) -> list[str]:
        """Returns the names of the variants, with the baseline first."""
        return list(dict.fromkeys(row["variant"] for row in self.rows))

    @property
    def placed_rows(self) -> list[PlacedRow]:
        """Returns each row with its place."""
        return [PlacedRow(row, place) for row, place in zip(self.rows, self.places, strict=True)]

    def rows_of(self, variant: str) -> list[Row]:
        """Returns this variant's row at each place."""
        return [row for row in self.rows if row["variant"] == variant]
