"""Follows each logged history, and finds where a summary would have taken its place.

All lengths are those of the logged prompts. A prompt's fixed part comes before its history, and
no summary replaces it. An epoch is a stretch of calls that share one summary, unchanged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache.causes import CHANGED
from cachecast.cache.stops import WITHHELD, has_flag
from cachecast.cache.usage import LONG_WRITE, OUTPUT, READ, WRITE
from cachecast.core.arrays import INSTANT, Bools, Ints
from cachecast.core.compiled import kernel
from cachecast.providers.markers import LONG
from cachecast.providers.model import Model
from cachecast.replaying.outline import HEAD
from cachecast.replaying.recording import Recording
from cachecast.replaying.threads import NONE
from cachecast.scenario.schema import LogSetup
from cachecast.traffic.conversations.growth import is_due_for_summary
from cachecast.traffic.history import Compact


class Lengths(NamedTuple):
    """What a recording shows of each request's history."""

    fixed: Ints
    """Where the history begins."""
    extent: Ints
    """Where it ends."""
    unchanged: Ints
    """Up to here the prompt is as it was sent before, for all that the log shows."""
    reply: Ints
    continued: Ints
    """The request whose prompt it continues, or NONE."""
    may_be_cut: Bools


class Cuts(NamedTuple):
    """What compaction does to each request. Of two columns, the first is before its own summary."""

    summary_end: Ints
    """The end of what a summary just before this request sums up, or 0 if there is none."""
    dropped: Ints
    """The tokens by which the prompt is shorter than the logged one, in two columns."""
    epoch: Ints
    """A number for its epoch, in two columns. It is 0 until the first summary."""


BEFORE, AFTER = 0, 1
# Separate documents under one id shrink half the time, and a history hardly ever.
_MOST_THAT_SHRINK, _FEW = 0.25, 4


def lengths_in(recording: Recording) -> Lengths:
    """Returns the lengths in an outlined recording."""
    assert recording.outlined
    prompts, requests = recording.prompts, recording.log.requests
    stops = prompts.stops
    ends = prompts.first + recording.outlined.history_stop
    extent = stops["tokens"][ends].astype(np.int64)

    is_edit = has_flag(stops, WITHHELD) & (stops["cause"] == CHANGED)
    is_unchanged = (stops["key"] != 0) & ~is_edit
    is_unchanged[ends] = False
    threads = recording.outlined.threads
    return Lengths(
        fixed=_fixed_parts(recording, extent),
        extent=extent,
        unchanged=_longest(recording, is_unchanged),
        reply=requests.usage[:, OUTPUT].astype(np.int64),
        continued=np.where(threads.parent != NONE, threads.parent, threads.previous),
        # A step is a prompt that the provider makes within a request, out of the client's reach.
        may_be_cut=recording.in_named_conversation & ~requests.is_step,
    )


def are_separate_documents(recording: Recording, at: int) -> bool:
    """Returns whether the prompts over this length shrink too often to be a growing history."""
    assert recording.outlined
    previous, lengths = recording.outlined.threads.previous, recording.log.requests.prompt_tokens
    has_shrunk = (lengths < lengths[previous])[(lengths > at) & (previous != NONE)]
    return bool(has_shrunk.sum() > max(_MOST_THAT_SHRINK * len(has_shrunk), _FEW))


def _longest(recording: Recording, selected: Bools) -> Ints:
    """Returns the tokens of each prompt's longest selected stop, or 0."""
    prompts = recording.prompts
    longest = np.maximum.reduceat(prompts.stops["tokens"] * selected, prompts.first)
    return np.asarray(longest, np.int64)


def _fixed_parts(recording: Recording, extent: Ints) -> Ints:
    """Returns each prompt's head or, where no read shows one, its conversation's shortest prompt.

    That is the most that the system prompt can be. With less, summaries would seem to remove it.
    """
    assert recording.outlined
    opener = recording.outlined.threads.opener
    conversation = np.where(opener == NONE, np.arange(len(opener)), opener)
    # A prompt that uses no cache may lack the system prompt.
    is_own = recording.log.requests.usage[:, [READ, WRITE, LONG_WRITE]].any(axis=1)
    shortest = extent.copy()
    np.minimum.at(shortest, conversation[is_own], extent[is_own])
    head = _longest(recording, recording.prompts.stops["segment"] == HEAD)
    is_forecast = recording.has_guessed_head is None
    if is_forecast:  # its heads are only the part that is expected to be read
        return np.maximum(head, shortest[conversation])
    return np.where(head > 0, head, shortest[conversation])


def cold_requests(recording: Recording, serving: Sequence[Model], setup: LogSetup) -> Bools:
    """Returns which requests come after a pause that outlasts their history's lifetime."""
    assert recording.outlined
    log, previous = recording.log, recording.outlined.threads.previous
    if setup.traffic:  # a suite sends each call as soon as the last is answered
        return np.zeros(log.requests.size, np.bool_)
    markers = [marker or True for marker in recording.markers]
    if setup.ttl is not None:
        markers = [setup.ttl] * len(markers)
    lifetimes = np.empty((len(serving), len(markers)))
    for number, model in enumerate(serving):
        is_long = [model.offered_mark(marker) == LONG for marker in markers]
        lifetimes[number] = np.where(is_long, model.rules.lifetimes[-1], model.rules.lifetimes[0])
    ends = recording.prompts.first + recording.outlined.history_stop
    lifetime = lifetimes[log.requests.model, recording.prompts.stops["mark"][ends]]
    pause = log.time - log.time[previous]
    return np.asarray((previous != NONE) & (pause >= lifetime[previous] - INSTANT))


def cuts_of(lengths: Lengths, compact: Compact, is_cold: Bools) -> Cuts:
    """Returns where these histories are cut, and what each request is left with."""
    size = len(is_cold)
    cuts = Cuts(
        summary_end=np.zeros(size, np.int64),
        dropped=np.zeros((size, 2), np.int64),
        epoch=np.zeros((size, 2), np.int64),
    )
    thresholds = np.where(is_cold, compact.cold_at or compact.at, compact.at)
    _follow(lengths, thresholds, compact.to, np.zeros(size, np.int64), cuts)
    return cuts


@kernel
def _follow(lengths: Lengths, thresholds: Ints, to: int, summed_up: Ints, cuts: Cuts) -> None:
    """Fills in `cuts`, one request after another.

    `summed_up` is scratch space for how much of each logged prompt its summary stands for.
    """
    epochs = 0
    for row in range(len(thresholds)):
        parent = lengths.continued[row]
        if parent == NONE:
            continue
        dropped, epoch = cuts.dropped[parent, AFTER], cuts.epoch[parent, AFTER]
        summed_up[row] = summed_up[parent]
        if dropped > 0 and lengths.unchanged[row] < summed_up[row]:
            # The log's own edit or compaction reaches into what was summed up. What it removed is
            # taken to be what the summary had removed already, so that nothing is saved twice.
            removed = max(lengths.extent[parent] - lengths.extent[row], 0)
            dropped = max(dropped - removed, 0)
            summed_up[row] -= removed
            epochs += 1
            epoch = epochs
        cuts.dropped[row, BEFORE], cuts.epoch[row, BEFORE] = dropped, epoch

        end = min(lengths.extent[parent] + lengths.reply[parent], lengths.extent[row])
        so_far = end - dropped - lengths.fixed[row]
        added = lengths.extent[row] - end
        if lengths.may_be_cut[row] and is_due_for_summary(so_far, added, thresholds[row], to):
            cuts.summary_end[row] = summed_up[row] = end
            dropped += so_far - to
            epochs += 1
            epoch = epochs
        cuts.dropped[row, AFTER], cuts.epoch[row, AFTER] = dropped, epoch
