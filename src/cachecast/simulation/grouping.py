"""The groups into which results are broken down."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cachecast.client.batch import Outgoing
from cachecast.core import wording
from cachecast.core.arrays import Ints
from cachecast.core.errors import InputError, unknown
from cachecast.core.quantities import DAY, HOUR

MOST_GROUPS = 1000
OTHERS = "others"
UNLABELLED = 0
"""The group of the workloads that lack a label. Its values count from 1."""
_PERIODS = {"day": DAY, "hour": HOUR}
_KNOWN_TO_THE_PIPELINE = (*_PERIODS, "workload", "model", "cache", "source")


class RowGroups(NamedTuple):
    """Groups to which the requests of a log belong, whatever the simulation makes of them."""

    names: list[str] | list[int]
    of_row: Ints


class PartialLabel(NamedTuple):
    """A label, such as `worker`, that only some of the workloads have."""

    values: int


Groups = int | PartialLabel | list[str] | Callable[[], RowGroups]
"""How many groups there are, their names, or what works them out if they are asked for."""


@dataclass(frozen=True)
class Grouping:
    """What results are broken down by, and the names of its groups."""

    by: str
    names: list[str] | list[int]
    of_row: Ints | None = field(default=None, compare=False)
    """The group of each logged request, and of its pings, if that is known beforehand."""

    @property
    def label(self) -> str | None:
        """Returns the population or the label that each request must bring, if it needs one."""
        if self.by in _KNOWN_TO_THE_PIPELINE or self.of_row is not None:
            return None
        return self.by

    @property
    def has_unlabelled(self) -> bool:
        """Returns whether its first group is that of the workloads which lack its label."""
        return self.names[0] == UNLABELLED

    def groups(self, requests: Outgoing) -> Ints:
        """Returns each request's group. The last group takes all later ones too."""
        return np.minimum(self._values(requests), len(self.names) - 1)

    def _values(self, requests: Outgoing) -> Ints:
        """Returns each request's value of `by` as a number, which may lie past the last group."""
        if self.of_row is not None:
            return self.of_row[requests.log_row]
        match self.by:
            case "day" | "hour":
                return (requests.time // _PERIODS[self.by]).astype(np.int64)
            case "workload":
                return requests.workload
            case "model":
                return requests.model
            case "cache":
                return requests.cache
            case "source":
                return requests.log_file
        return requests.group_label


def grouping(by: str | None, choices: dict[str, Groups], seconds: float) -> Grouping | None:
    """Returns the grouping that `by` names among the choices, or among the days and the hours."""
    if by is None:
        return None
    for name, size in _PERIODS.items():
        periods = int(np.clip(seconds / size + 1, 1, MOST_GROUPS))
        choices = choices | {name: choices.get(name, periods)}
    if by not in choices:
        by = by.lower()
    if by not in choices:
        raise InputError(f"{wording.option('by')}: {unknown('column', by, choices)}")
    groups = choices[by]
    if callable(groups):
        return Grouping(by, *groups())
    if isinstance(groups, int):
        return Grouping(by, _numbers(groups))
    if isinstance(groups, PartialLabel):
        return Grouping(by, [UNLABELLED, *_numbers(groups.values)])
    if len(groups) > MOST_GROUPS:
        groups = [*groups[: MOST_GROUPS - 1], OTHERS]
    return Grouping(by, groups)


def _numbers(count: int) -> list[int]:
    return list(range(1, min(count, MOST_GROUPS) + 1))
