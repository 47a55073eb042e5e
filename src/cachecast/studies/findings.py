"""What a study found, before anyone decides how to show it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(kw_only=True)
class Findings:
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    name: str | None = None
    period: float | None = None
    """The time that the costs are for, unless the traffic ends by itself."""
    inputs: list[Path] = field(default_factory=list)

    @property
    def extras(self) -> dict[str, Any]:
        """What JSON holds beside the results and the notes."""
        return {}
