"""Turns the markers that requests ask for into the breakpoints that a model is sent."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cachecast.cache.kinds import kind_of
from cachecast.cache.stops import Prompts
from cachecast.client.policy import ClientPolicy
from cachecast.core.arrays import Array, Bools, Ints, numbers_in
from cachecast.core.errors import InputError
from cachecast.providers.markers import NO_MARK, Marker
from cachecast.providers.model import Model

UNSAID = -1
"""In place of a marker's number, for a request that says nothing of the automatic breakpoint."""


class Asked(NamedTuple):
    """Prompts in which each stop's `mark` is still an index into `markers`.

    `markers[0]` must be False, which asks for no breakpoint.
    """

    prompts: Prompts
    markers: Sequence[Marker]
    auto: Ints
    """For each request, the number of its marker for the automatic breakpoint, or UNSAID."""


class RefusedError(InputError):
    """A request that the provider would refuse. Its source knows where it was written."""

    def __init__(self, reason: str, request: int, marker: int | None = None) -> None:
        super().__init__(reason)
        self.request = request
        self.marker = marker
        """The number of the marker, if it asks for a lifetime that is not on offer."""


def set_breakpoints(asked: Asked, model: Model, policy: ClientPolicy) -> set[int]:
    """Marks the prompts in place as the provider will see them, and returns the marks in use."""
    if not model.rules.has_breakpoints:
        return set()
    auto = choose_lifetimes(asked, model, policy)
    place(asked.prompts, model, auto)
    return marks_in_use(asked.prompts)


def choose_lifetimes(asked: Asked, model: Model, policy: ClientPolicy) -> Ints:
    """Replaces each marker's number by its mark, in place, and returns the automatic marks.

    There is one of those for each request. The policy's `ttl` and `head_ttl` are applied.
    """
    stops, indices = asked.prompts.stops, asked.prompts.indices()
    numbers = stops["mark"][indices]
    stops["mark"][indices] = _marks(numbers, asked.prompts.owners, asked.markers, model, policy)
    auto = _automatic_marks(asked, model, policy)
    if policy.head_ttl is not None:
        is_marked, owners = numbers > 0, asked.prompts.owners()
        # Breakpoints are counted as they were asked for, before `ttl` removes any.
        had_auto = _automatic_marks(asked, model, replace(policy, ttl=True)) != NO_MARK
        heads = _first_of_several(asked.prompts, indices[is_marked], owners[is_marked], had_auto)
        stops["mark"][heads] = _mark_of_setting(model, policy.head_ttl, "head_ttl")
    return auto


def place(prompts: Prompts, model: Model, auto: Ints) -> None:
    """Lets the provider add and drop breakpoints, or raises RefusedError where it would refuse."""
    kind = kind_of(model.rules)
    for mark in numbers_in(auto):
        rows = np.flatnonzero(auto == mark)
        if refusal := kind.place(prompts.of(rows), mark):
            raise RefusedError(refusal.reason, int(rows[refusal.request]))


def marks_in_use(prompts: Prompts) -> set[int]:
    """Returns the lifetimes that any of the prompts' breakpoints has."""
    return set(numbers_in(prompts.stops["mark"][prompts.indices()])) - {NO_MARK}


def _marks(
    numbers: Ints,
    owners: Callable[[], Ints],
    markers: Sequence[Marker],
    model: Model,
    policy: ClientPolicy,
) -> Array:
    """Returns the mark for each of these numbers of markers.

    `owners` gives the request that asks for each, so that a refusal can name it.
    """
    mark_by_number = np.zeros(len(markers), np.uint8)
    for number in numbers_in(numbers):
        if policy.ttl is not None and markers[number]:
            mark_by_number[number] = _mark_of_setting(model, policy.ttl, "ttl")
            continue
        try:
            mark_by_number[number] = model.mark(markers[number])
        except InputError as error:
            request = int(owners()[np.argmax(numbers == number)])
            raise RefusedError(str(error), request, number) from None
    return mark_by_number.take(numbers)


def _automatic_marks(asked: Asked, model: Model, policy: ClientPolicy) -> Ints:
    """Returns the mark of each request's automatic breakpoint, which may be NO_MARK.

    The policy's `auto_cache` comes first, then what the request says, then the model's default.
    """
    default = _mark_of_setting(model, model.auto_marker(policy.auto_cache), "auto_cache")
    if default and policy.ttl is not None:
        default = _mark_of_setting(model, policy.ttl, "ttl")
    auto = np.full(len(asked.auto), default)
    if policy.auto_cache is None:
        rows = np.flatnonzero(asked.auto != UNSAID)
        auto[rows] = _marks(asked.auto[rows], lambda: rows, asked.markers, model, policy)
    return auto


def _first_of_several(prompts: Prompts, marked: Ints, owners: Ints, has_auto: Bools) -> Ints:
    """Returns those of the marked stops that come first in a request with another breakpoint.

    `owners` has the request of each marked stop, and `has_auto` is by request.
    """
    is_first = np.diff(owners, prepend=-1) > 0
    has_next = np.diff(owners, append=-1) == 0
    auto_follows = has_auto[owners] & (marked < prompts.last_blocks()[owners])
    return marked.compress(is_first & (has_next | auto_follows))


def _mark_of_setting(model: Model, marker: Marker, key: str) -> int:
    """Returns the model's mark for the marker, or raises InputError at the setting `key`."""
    try:
        return model.mark(marker)
    except InputError as error:
        raise error.under(key) from None
