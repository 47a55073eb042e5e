"""`--by`: the groups into which results are broken down."""

from dataclasses import dataclass

import numpy as np

from cachecast.core.arrays import Columns, Ints
from cachecast.core.errors import InputError, unknown
from cachecast.core.quantities import DAY, HOUR

MOST_GROUPS = 1000
_PERIODS = {"day": DAY, "hour": HOUR}


@dataclass(frozen=True)
class Grouping:
    by: str
    names: list[str] | list[int]

    def groups(self, calls: Columns) -> Ints:
        """The last group takes all later ones too, and the first those without the label."""
        if self.by in _PERIODS:
            values = (calls["time"] // _PERIODS[self.by]).astype(np.int64)
        else:
            column = "lane" if self.by == "model" else self.by
            values = calls[column] if column in calls else np.zeros(len(calls["time"]), np.int64)
        return np.minimum(values, len(self.names) - 1)


def grouping(by: str | None, choices: dict[str, int | list[str]], span: float) -> Grouping | None:
    """`choices` have the names of their groups, or else their number."""
    if by is None:
        return None
    choices = choices | {
        name: int(min(span / size + 1, MOST_GROUPS)) for name, size in _PERIODS.items()
    }
    by = by if by in choices else by.lower()
    if by not in choices:
        raise InputError(f"--by: {unknown('column', by, choices)}")
    names = choices[by]
    if isinstance(names, int):
        return Grouping(by, list(range(1, min(names, MOST_GROUPS) + 1)))
    return Grouping(
        by, names if len(names) <= MOST_GROUPS else [*names[: MOST_GROUPS - 1], "others"]
    )
