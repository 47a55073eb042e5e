"""The one normaliser of usage: it counts each token once, whichever way a provider reports it."""

from dataclasses import dataclass, fields
from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np

from cachecast.core import wording
from cachecast.core.arrays import Array, Bools, Ints, first_true
from cachecast.io.rows import Fault

ABSENT = -1
# Some APIs for these families of models count reasoning in nothing but the total.
_HIDE_REASONING = ("gemini", "grok")

Misfit = Literal["too small", "without writes", "large enough"]
"""Against what their names say, the inputs were too small to hold the cached tokens, too small to
hold the writes, or large enough to hold them all."""


@dataclass(frozen=True)
class ReportedUsage:
    """Counts as the log has them, or ABSENT. fields.py says what each is."""

    input: Ints
    whole_input: Ints
    read_apart: Ints
    write_apart: Ints
    read_within: Ints
    write_within: Ints
    read: Ints
    write: Ints
    short_write: Ints
    long_write: Ints
    output: Ints
    thoughts: Ints
    reasoning: Ints
    tool_input: Ints
    total: Ints

    @classmethod
    def of(cls, size: int, **counts: Ints) -> "ReportedUsage":
        """Returns so many rows, in which all but these counts are absent."""
        return cls(**dict.fromkeys(REPORTED_ROLES, np.full(size, ABSENT)) | counts)

    @cached_property
    def given_input(self) -> Ints:
        """Returns the count of the input, which may or may not hold the cached tokens."""
        return np.where(self.whole_input != ABSENT, self.whole_input, self.input)

    @cached_property
    def any_read(self) -> Ints:
        """Returns the tokens that were read, under whichever name."""
        return _largest(self.read_apart, self.read_within, self.read)

    @cached_property
    def any_write(self) -> Ints:
        """Returns the tokens that were written, under whichever name and for any lifetime."""
        by_lifetime = _or_zero(self.short_write) + _or_zero(self.long_write)
        by_lifetime[~self.has_lifetimes] = ABSENT
        return _largest(self.all_writes, by_lifetime)

    @cached_property
    def all_writes(self) -> Ints:
        """Returns the count that a row has of its writes for both lifetimes."""
        return _largest(self.write_apart, self.write_within, self.write)

    @cached_property
    def has_lifetimes(self) -> Bools:
        """Returns which rows say for how long they wrote."""
        return _any_present(self.short_write, self.long_write)

    @cached_property
    def has_counts(self) -> Bools:
        """Returns which rows have any tokens."""
        return np.asarray(_largest(*(getattr(self, role) for role in REPORTED_ROLES)) > 0)


REPORTED_ROLES = tuple(each.name for each in fields(ReportedUsage))


class Habits(NamedTuple):
    """What is known of how some rows count, apart from the names of their fields."""

    stated: str | None
    """"included" or "separate", if the user says whether the input holds the cached tokens."""
    usually_included: Ints
    """The same by the habit of each row's tool, as 1, 0 or ABSENT."""
    family: Array
    """The first word of each row's model."""


class Normalised(NamedTuple):
    """Usage by request and class, and what a reader may want to say of how it was read."""

    usage: Ints
    misfit: Misfit | None
    beyond_counts: Ints
    """How far each row's own total is from any sum of its counts, or 0 if it is one."""


def normalised(reported: ReportedUsage, habits: Habits, fault: Fault) -> Normalised:
    """Returns counts that do not overlap, or raises the fault of a row that cannot be settled."""
    given = _or_zero(reported.given_input) + _or_zero(reported.tool_input)
    read, written = _or_zero(reported.any_read), _or_zero(reported.any_write)
    output = _or_zero(reported.output)
    reasoning = _or_zero(_largest(reported.thoughts, reported.reasoning))
    total = _Total(reported.total > 0, reported.total - given - output, reasoning)

    held, misfit = _cached_within_input(reported, given, total, habits, fault)
    fits = total.adds_either(0, read, written, read + written)
    # Where the total does not say, only Google's name and the size show reasoning to be apart.
    is_apart = np.where(
        fits,
        total.adds_reasoning_to(0, read, written, read + written),
        (reported.thoughts > 0) | (reasoning > output),
    )
    output = output + reasoning * is_apart
    beyond = (reported.total - (given - held) - read - written - output) * (total.is_there & ~fits)
    if beyond.any():
        hidden = np.isin(habits.family, _HIDE_REASONING) & (reasoning == 0) & (beyond > 0)
        output, beyond = output + beyond * hidden, beyond * ~hidden
    long = _long_writes(reported, written)
    usage = np.stack([read, written - long, long, given - held, output], axis=1)
    return Normalised(usage, misfit, beyond)


class _Total(NamedTuple):
    """A row's own total, as a witness of which counts overlap."""

    is_there: Bools
    rest: Ints
    """What it has beyond the given input and output."""
    reasoning: Ints

    def adds_reasoning_to(self, *amounts: Ints | int) -> Bools:
        """Returns where the rest is the reasoning and one of these amounts."""
        return self._is_any_of(self.rest - self.reasoning, amounts)

    def adds_either(self, *amounts: Ints | int) -> Bools:
        """Returns where the rest is one of these amounts, with or without the reasoning."""
        return self._is_any_of(self.rest, amounts) | self.adds_reasoning_to(*amounts)

    def _is_any_of(self, rest: Ints, amounts: tuple[Ints | int, ...]) -> Bools:
        fits = reduce(np.logical_or, [rest == amount for amount in amounts])
        return np.asarray(self.is_there & fits)


def _long_writes(reported: ReportedUsage, written: Ints) -> Ints:
    """Returns the long writes. Where a row has no short ones, all its writes are long."""
    all_are_long = (reported.short_write == 0) & (reported.long_write != 0)
    return np.where(all_are_long, written, _or_zero(reported.long_write))


class _Conventions(NamedTuple):
    """Which rows' inputs hold their cached tokens. Of some rows neither may be known."""

    within: Bools
    apart: Bools
    surely_within: Bools
    """The name of the cached tokens says so, which is better than that of the input."""


def _cached_within_input(
    reported: ReportedUsage, given: Ints, total: _Total, habits: Habits, fault: Fault
) -> tuple[Ints, Misfit | None]:
    """Returns how many cached tokens each row's input holds, and how that fits their names."""
    read = _or_zero(reported.any_read)
    cached = read + _or_zero(reported.any_write)
    within, apart, surely_within = _conventions(reported, cached, total, habits)
    too_small = ~apart & (given < cached)
    if not too_small.any():
        _refuse_unsettled(~within & ~apart & (cached > 0), fault)
        # Some tracing tools keep Anthropic's names, but add the cached tokens to the input.
        by_names_alone = apart & (habits.usually_included == ABSENT) & ~total.adds_either(cached)
        doubtful = by_names_alone & (cached > 0)
        may_hold_them = not habits.stated and doubtful.any() and (given >= cached)[doubtful].all()
        return cached * within, "large enough" if may_hold_them else None

    # The name of the input misled, so it is trusted in no row like these.
    alike = np.isin(habits.family, habits.family[too_small])
    # Some versions of LiteLLM add Claude's reads to the input, and not its writes.
    may_hold_reads = surely_within & (reported.write_apart != ABSENT) & (given >= read)
    if may_hold_reads[too_small].all() and not habits.stated:
        return np.where(alike & may_hold_reads, read, cached * within), "without writes"
    _refuse_impossible(too_small & surely_within, fault)
    _refuse_unsettled(~alike & ~within & ~apart & (cached > 0), fault)
    return cached * np.where(alike, surely_within, within), "too small"


def _refuse_impossible(rows: Bools, fault: Fault) -> None:
    if (row := first_true(rows)) is not None:
        raise fault(
            row,
            "more tokens are cached than the input holds. If it leaves them out, add "
            + wording.setting("log.cached", "separate"),
        )


def _refuse_unsettled(rows: Bools, fault: Fault) -> None:
    if (row := first_true(rows)) is not None:
        raise fault(
            row,
            "its field names do not say whether the input includes the cached tokens; add "
            f"{wording.setting('log.cached', 'included')} or "
            f"{wording.setting('log.cached', 'separate')}",
        )


def _conventions(
    reported: ReportedUsage, cached: Ints, total: _Total, habits: Habits
) -> _Conventions:
    """Returns what the user's word says of each row, or else its best witness."""
    if habits.stated:
        within = np.full(len(cached), habits.stated == "included")
        return _Conventions(within, ~within, within)
    has_room = reported.given_input >= cached
    surely_within = _any_present(reported.read_within, reported.write_within)
    total_adds_none = total.adds_either(0)
    # Some tools make their total by adding up every count, so one that can be within may be.
    total_adds_them = total.adds_either(cached) & ~total_adds_none & ~(surely_within & has_room)
    named_within = surely_within | _any_present(reported.whole_input)
    named_apart = _any_present(reported.read_apart, reported.write_apart)
    named_apart |= reported.has_lifetimes & (habits.usually_included == ABSENT)
    witnesses = [  # the best first, each with whether it says that they are included
        (total_adds_them, False),
        (named_within, True),
        (named_apart, False),
        (total_adds_none & has_room, True),
    ]
    included = habits.usually_included
    for speaks, says in reversed(witnesses):
        included = np.where(speaks, says, included)
    return _Conventions(included == 1, included == 0, surely_within & (included == 1))


def _largest(*columns: Ints) -> Ints:
    return reduce(np.maximum, columns)


def _or_zero(counts: Ints) -> Ints:
    return np.maximum(counts, 0)


def _any_present(*columns: Ints) -> Bools:
    return np.asarray(_largest(*columns) != ABSENT)
