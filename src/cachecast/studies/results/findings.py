"""What a study found, before anyone decides how to show it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cachecast.core.outlook import Doubt
from cachecast.scenario.schema import BASELINE, Setup

Row = dict[str, Any]
"""A row of results. docs/results.md lists its columns."""

# Variants whose requests differ by more than this share do other work.
_SAME_WORK = 0.02


@dataclass(kw_only=True)
class Findings:
    """What every study has. Each adds its own in a subclass."""

    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    """What no reader of the answer may miss, such as that the bill is partial."""
    name: str | None = None
    period: float | None = None
    """The time that the costs are for, unless the traffic ends by itself."""
    setup: Setup | None = None
    """What the user stated, where the study is of a scenario or of logs."""
    inputs: list[Path] = field(default_factory=list)
    scenario_text: str | None = None
    """The YAML of a scenario that the study made."""
    expect: list[Row] = field(default_factory=list)
    against: Row | None = None
    """What the baseline was held against, and the `miss` that explains most of the change."""
    workloads: list[Row] = field(default_factory=list)
    """A row for each variant and workload, if there are several and no other groups are asked."""
    trade_offs: list[Row] = field(default_factory=list)
    """Rows that are no advice, since each has a `catch`, such as replies that come hours later."""
    doubts: set[Doubt] = field(default_factory=set)
    """What sets `cost_best` and `cost_worst` apart, where they differ."""
    trade_off_doubts: set[Doubt] = field(default_factory=set)
    """The same for the trade-offs alone."""

    @property
    def totals(self) -> list[Row]:
        """Returns a row per variant, even where `rows` are broken down further."""
        return self.rows

    @property
    def baseline(self) -> Row:
        """Returns the baseline's row, or else the first."""
        return next((row for row in self.totals if row["variant"] == BASELINE), self.totals[0])

    @property
    def is_logged(self) -> bool:
        """Returns whether its requests come from logs."""
        return False

    def add_trade_off(self, row: Row | None) -> None:
        """Adds a row that has a catch. None stands for none, and is skipped."""
        if row:
            self.trade_offs.append(row)

    @property
    def extras(self) -> dict[str, Any]:
        """Returns what JSON holds beside the results and the notes."""
        given = {
            "expect": self.expect,
            "caveats": self.caveats,
            "against": self.against,
            "workloads": self.workloads,
            "trade_offs": self.trade_offs,
        }
        return {name: values for name, values in given.items() if values}


def same_work(row: Row, baseline: Row) -> bool:
    """Returns whether a variant has about as many requests as the baseline.

    One that sends fewer is cheaper, but not better.
    """
    return bool(abs(row["requests"] - baseline["requests"]) <= _SAME_WORK * baseline["requests"])


def gains(row: Row, other: Row, are_alike: bool) -> tuple[float, float]:
    """Returns the least and the most by which the row can be cheaper than the other.

    Rows that `are_alike` meet the same misses and token counts, and so are at the same end.
    """
    ends = ["cost_best", "cost_worst"]
    pairs = zip(ends, ends if are_alike else ends[::-1], strict=True)
    differences = [other[its_end] - row[own_end] for own_end, its_end in pairs]
    differences.append(other["cost"] - row["cost"])
    return min(differences), max(differences)
