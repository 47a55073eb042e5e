"""What a study found, before anyone decides how to show it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cachecast.scenario.schema import BASELINE

Row = dict[str, Any]


@dataclass(kw_only=True)
class Findings:
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    name: str | None = None
    period: float | None = None
    """The time that the costs are for, unless the traffic ends by itself."""
    inputs: list[Path] = field(default_factory=list)
    scenario_text: str | None = None
    """The YAML of a scenario that the study made."""
    expect: list[Row] = field(default_factory=list)

    @property
    def totals(self) -> list[Row]:
        """A row per variant, even where `rows` are broken down further."""
        return self.rows

    @property
    def baseline(self) -> Row:
        return next((row for row in self.totals if row["variant"] == BASELINE), self.totals[0])

    @property
    def extras(self) -> dict[str, Any]:
        """What JSON holds beside the results and the notes."""
        return {"expect": self.expect} if self.expect else {}


def same_work(row: Row, baseline: Row) -> bool:
    """A variant with less traffic is cheaper, but not better."""
    return bool(abs(row["requests"] - baseline["requests"]) <= 0.02 * baseline["requests"])
