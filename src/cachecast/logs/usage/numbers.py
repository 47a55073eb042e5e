"""The numbers in some rows' usage, whether they come from a table or from objects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Bools, Floats, Ints
from cachecast.io.nested import keyed, plain_name
from cachecast.logs.usage.fields import CHARGES, COUNTS
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.normalise import ABSENT, REPORTED_ROLES, ReportedUsage
from cachecast.logs.usage.strangers import kind_of

MOST_IN_A_SUM = 10**15
NO_NUMBER = -1.0
"""Stands for a value that is neither null nor a number. Like any negative one, it is no count."""

_DEEPEST = 4
_DOLLARS_IN_TICK = 1e-10


class Field(NamedTuple):
    """One field of all the rows."""

    name: str
    """As it is written."""
    role: str
    """A role of `fields`, or else a `Kind` of field that is not understood."""
    values: Floats
    """NaN where it is null or missing."""

    @property
    def is_no_count(self) -> Bools:
        """Returns which rows have something else than a whole number of tokens."""
        values = self.values
        is_count = (values >= 0) & (values <= MOST_IN_A_SUM) & (np.floor(values) == values)
        return np.asarray(~is_count & ~np.isnan(values))


@dataclass(frozen=True)
class Numbers:
    """Each field that holds a count or a charge, or that looks as if it might."""

    size: int
    fields: list[Field]

    def take(self, rows: Array) -> "Numbers":
        """Returns the rows that a mask or an array of row numbers selects."""
        size = len(np.arange(self.size)[rows])
        return Numbers(size, [each._replace(values=each.values[rows]) for each in self.fields])

    def with_role(self, *roles: str) -> list[Field]:
        """Returns the fields that have any of these roles."""
        return [each for each in self.fields if each.role in roles]

    def values(self, role: str) -> Floats:
        """Returns each row's value for the role, or NaN."""
        # A log may give a figure in several places, and a stream gives it as it grows.
        columns = [each.values for each in self.fields if each.role == role]
        return reduce(np.fmax, columns) if columns else self._missing

    @cached_property
    def _missing(self) -> Floats:
        return np.broadcast_to(np.nan, self.size)

    def counts(self, role: str) -> Ints:
        """Returns each row's count for the role, or ABSENT."""
        return np.minimum(np.fmax(self.values(role), ABSENT), MOST_IN_A_SUM).astype(np.int64)

    def unreadable(self) -> Iterator[tuple[Field, Bools]]:
        """Yields each field of counts that has something else in it, and in which rows."""
        for each in self.fields:
            if (
                each.role in COUNTS
                and each.role not in ("part", "requests")
                and each.is_no_count.any()
            ):
                yield each, each.is_no_count

    @cached_property
    def reported(self) -> ReportedUsage:
        """Returns the counts of tokens."""
        roles = {each.role for each in self.fields}.intersection(REPORTED_ROLES)
        reported = ReportedUsage.of(self.size, **{role: self.counts(role) for role in roles})
        if roles.issuperset(("input", "whole_input")):
            reported = _without_filler_inputs(reported)
        if roles.issuperset(("reasoning", "output")):
            reported = self._with_googles_thoughts(reported)
        if "long_write" in roles and "short_write" not in roles:
            reported = _with_short_writes(reported)
        return reported

    def _with_googles_thoughts(self, reported: ReportedUsage) -> ReportedUsage:
        """Google's count of the output never holds the reasoning, whatever that is called."""
        is_googles = np.zeros(self.size, np.bool_)
        for each in self.with_role("output"):
            if "candidates" in each.name.lower():
                is_googles |= each.values > 0
        thoughts = np.maximum(reported.thoughts, np.where(is_googles, reported.reasoning, ABSENT))
        return replace(reported, thoughts=thoughts)

    def stated_cost(self, has_own_key: Bools) -> Floats:
        """Returns the dollars that each row says it cost, or NaN."""
        if not self.with_role(*CHARGES):
            return self._missing
        own = np.fmax(self.values("cost"), self.values("cost_in_ticks") * _DOLLARS_IN_TICK)
        outside = np.fmax(self.values("outside_cost"), self.values("upstream_cost") * has_own_key)
        cost = own + np.nan_to_num(outside)
        return np.where(np.isfinite(cost) & (cost >= 0), cost, np.nan)


def _without_filler_inputs(reported: ReportedUsage) -> ReportedUsage:
    """A table of several APIs has 0 under the other's name, or just Anthropic's own count."""
    is_zero = (reported.whole_input == 0) & (reported.input > 0)
    is_repeat = (reported.whole_input == reported.input) & (reported.read_apart > 0)
    return replace(
        reported, whole_input=np.where(is_zero | is_repeat, ABSENT, reported.whole_input)
    )


def _with_short_writes(reported: ReportedUsage) -> ReportedUsage:
    """A count of writes that is less than that of the long ones can only be of the short ones."""
    writes = reported.all_writes
    is_short = (writes >= 0) & (writes < reported.long_write)
    # One row shows what a table's own name means, but a provider's name stands for all writes.
    is_short |= (reported.write != ABSENT) & is_short.any()
    return replace(reported, short_write=np.where(is_short, writes, ABSENT))


def numbers_in(objects: Sequence[Mapping[str, Any]], layout: Layout) -> Numbers:
    """Returns the numbers at any depth in these objects of usage."""
    columns: dict[str, dict[int, Any]] = {}
    for row, usage in enumerate(objects):
        _gather(usage, "", row, columns)
    fields = []
    for name, cells in columns.items():
        role = _role(name, layout)
        if role is not None:
            values = np.full(len(objects), np.nan)
            values[list(cells)] = list(map(as_number, cells.values()))
            fields.append(Field(name, role, values))
    return Numbers(len(objects), fields)


def _gather(
    node: Mapping[str, Any], prefix: str, row: int, columns: dict[str, dict[int, Any]]
) -> None:
    """Adds each value in the node to the column of its dotted name."""
    for key, value in node.items():
        if type(value) is list:
            value = keyed(value)
        if type(value) is dict and prefix.count(".") < _DEEPEST:
            _gather(value, f"{prefix}{key}.", row, columns)
        else:
            columns.setdefault(f"{prefix}{key}", {})[row] = value


@lru_cache(maxsize=10_000)
def _role(name: str, layout: Layout) -> str | None:
    """Returns the role or the kind of a field of usage, or None if it holds no amount."""
    role = layout.role(plain_name(name))
    if role is None:
        return kind_of(name, is_usage=True)
    return role if role in COUNTS or role in CHARGES else None


def as_number(value: Any) -> float:
    """Returns a JSON value as a number: NaN for null, and NO_NUMBER for what is none."""
    if value is None:
        return np.nan
    if isinstance(value, bool):
        return NO_NUMBER
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return NO_NUMBER
