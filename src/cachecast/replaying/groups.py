"""Sorts logged requests by the size of their prompts, by conversation and by day."""

from datetime import UTC, date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cachecast.core import wording
from cachecast.core.arrays import Floats, Ints, Keys
from cachecast.core.errors import InputError
from cachecast.core.quantities import DAY, tokens_text
from cachecast.logs.combined import CombinedLog
from cachecast.replaying.links import shared_ids
from cachecast.replaying.recording import Recording
from cachecast.replaying.threads import NONE, first_with_key
from cachecast.simulation.grouping import MOST_GROUPS, RowGroups

REST = "(the rest)"
_SIZE_EDGES = [10_000, 50_000, 100_000, 200_000, 500_000]
SIZE_NAMES = [
    f"up to {tokens_text(_SIZE_EDGES[0])}",
    *(f"{tokens_text(low)} to {tokens_text(high)}" for low, high in pairwise(_SIZE_EDGES)),
    f"over {tokens_text(_SIZE_EDGES[-1])}",
]
_MICROS_IN_DAY = int(DAY * 1e6)


def prompt_lengths(recording: Recording) -> Ints:
    """Returns the length of each prompt as it was logged, whatever the settings make of it."""
    requests, prompts = recording.log.requests, recording.prompts
    return np.where(
        requests.is_billed, requests.prompt_tokens, prompts.stops["tokens"][prompts.end - 1]
    )


def size_bands(lengths: Ints) -> Ints:
    """Returns each length's place in SIZE_NAMES. A band includes its upper end."""
    return np.asarray(np.searchsorted(_SIZE_EDGES, lengths))


def by_size(recording: Recording) -> RowGroups:
    """Returns the requests by the size of their logged prompts."""
    return RowGroups(SIZE_NAMES, size_bands(prompt_lengths(recording)))


class Numbered(NamedTuple):
    """A log's conversations, which count from 0 in the order in which they begin."""

    of_row: Ints
    """Each request's conversation, or NONE."""
    openers: Ints
    """The row of each conversation's first request."""

    def sums(self, values: Floats | Ints) -> Floats:
        """Returns each conversation's sum of these values, of which each request has one."""
        return np.asarray(np.bincount(self.of_row + 1, values)[1:], np.float64)

    def among(self, chosen: Ints) -> Ints:
        """Returns each request's place among some conversations. All others come one after them."""
        places = np.full(len(self.openers) + 1, len(chosen))  # the last is that of NONE
        places[chosen] = np.arange(len(chosen))
        return places[self.of_row]


def conversations_in(recording: Recording) -> Numbered:
    """Returns the conversations that a log's ids name, or that its content shows."""
    if recording.outlined:
        has_id = recording.log.requests.thread != 0
        opener = np.where(has_id, recording.outlined.threads.first_with_id, NONE)
    else:
        ids = shared_ids(recording.log.requests.thread)
        opener = _with_threads_together(recording.openers, ids)
    opens = opener == np.arange(len(opener))
    numbers = np.cumsum(opens) - 1
    return Numbered(np.where(opener == NONE, NONE, numbers[opener]), np.flatnonzero(opens))


def _with_threads_together(openers: Ints, ids: Keys) -> Ints:
    """Returns the openers, but with the first one of each logged id for all that has the id."""
    begun = np.where(openers == NONE, np.arange(len(openers)), openers)
    joined = np.where(ids != 0, begun[first_with_key(ids)], openers)
    # A call without the id follows its opener.
    return np.where(joined == NONE, NONE, joined[joined])


def by_conversation(recording: Recording) -> RowGroups:
    """Returns the requests by conversation. Of too many, those with the most input are named."""
    conversations = conversations_in(recording)
    if not len(conversations.openers):
        raise InputError(
            f"{wording.option('by')}: these logs show no conversations. If a column has their "
            f"ids, name it with {wording.setting('log.columns.conversation', 'NAME')}"
        )
    lengths = prompt_lengths(recording)
    if recording.is_summary is not None:  # `compact` must not change which are named
        lengths = lengths * ~recording.is_summary
    largest = np.argsort(-conversations.sums(lengths), kind="stable")[: MOST_GROUPS - 1]
    largest.sort()
    names = [str(number + 1) for number in largest.tolist()]
    return RowGroups([*names, REST], conversations.among(largest))


def day_numbers(micros: Ints, log: CombinedLog) -> Ints:
    """Returns the day of each time, from 0 for the log's first. With dates, days are UTC's."""
    first = log.requests.micros.min()
    if log.start:
        first -= first % _MICROS_IN_DAY
    return np.asarray(np.minimum((micros - first) // _MICROS_IN_DAY, MOST_GROUPS - 1))


def date_of(day: int, log: CombinedLog) -> str | None:
    """Returns the date of one of `day_numbers`, like 2026-12-01, if the log has dates."""
    if log.start is None:
        return None
    first: date = log.start.astimezone(UTC).date()
    return (first + timedelta(days=day)).isoformat()


def by_day(recording: Recording) -> RowGroups:
    """Returns the requests by their day."""
    days = day_numbers(recording.log.requests.micros, recording.log)
    return RowGroups(list(range(1, days.max() + 2)), days)
