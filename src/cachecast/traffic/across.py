"""`across`: the loops that a suite has besides its cases, under names of the user's own."""

import math
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import POSITIVE, Count
from cachecast.traffic.requests import RESERVED
from cachecast.traffic.segment import Name

_MOST_NAMES, _MOST_COMBINATIONS = 6, 1_000_000


def strides(sizes: Mapping[str, int]) -> dict[str, int]:
    """Returns for how many steps each loop keeps a value, given them from the outermost on."""
    found = {}
    stride = 1
    for loop in reversed(list(sizes)):
        found[loop] = stride
        stride *= sizes[loop]
    return found


def _as_mapping(value: object) -> object:
    if not isinstance(value, dict):
        raise InputError(f"needs names and counts, like {{criterion: 5}}, not {shown(value)}")
    return {name: count for name, count in value.items() if count is not None}


def _checked(across: dict[str, int]) -> dict[str, int]:
    """Returns the loops, or raises InputError for a reserved name or past a limit."""
    for name in across:
        if name in RESERVED:
            raise InputError(f"{shown(name)} has its own meaning; rename it", name)
    if len(across) > _MOST_NAMES:
        raise InputError(f"is past the limit of {_MOST_NAMES} names")
    if math.prod(across.values()) > _MOST_COMBINATIONS:
        raise InputError(f"is past the limit of {_MOST_COMBINATIONS:,} combinations")
    return across


Across = Annotated[
    dict[Name, Annotated[Count, POSITIVE]], BeforeValidator(_as_mapping), AfterValidator(_checked)
]
