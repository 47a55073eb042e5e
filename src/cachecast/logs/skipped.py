"""What was left out of some logs."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Skipped:
    """Counts by reason, and where each was first met. A reason has "(s)" where a plural goes."""

    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)

    def add(self, reason: str, path: Path, line: int | None = None, count: int = 1) -> None:
        """Counts so many rows from this line on, or a whole file if there is no line."""
        self.counts[reason] += count
        place = path.name
        if line:
            place += f":{line}"
        self.places.setdefault(reason, place)

    @property
    def notes(self) -> list[str]:
        """Returns a sentence for each reason."""
        notes = []
        for reason, count in self.counts.items():
            place = self.places[reason]
            if count == 1:
                notes.append(f"Skipped 1 {reason.replace('(s)', '')}, at {place}.")
            else:
                notes.append(f"Skipped {count:,} {reason.replace('(s)', 's')}, first at {place}.")
        return notes
