"""Outlines prompts for a blinded log, from the habits of clients and caches.

An edit or a warm start is a matter of chance. Each request gets its expected share of both, so
that a forecast for one short log is the usual outcome and not one roll of the dice.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cachecast.cache import stops as flag
from cachecast.core import wording
from cachecast.core.arrays import Bools, Floats, occurrences, previous_alike
from cachecast.core.outlook import Doubt, Range
from cachecast.core.roles import SYSTEM
from cachecast.providers.model import Model
from cachecast.replaying.exposure import of_histories
from cachecast.replaying.habits import Habit, Habits, default_habit, sorts, warm_cases
from cachecast.replaying.heads import head_lengths
from cachecast.replaying.hidden import chance_misses_in
from cachecast.replaying.losses import Losses, Tails
from cachecast.replaying.outline import (
    HEAD,
    HISTORY,
    SENT_BEFORE,
    UNNAMED,
    Outline,
    Stop,
    segments_after,
)
from cachecast.replaying.recording import Estimates, Recording
from cachecast.replaying.situations import Situation, occasions
from cachecast.replaying.sizes import IF_ASKED, Sizes
from cachecast.replaying.threads import NONE

# The range is meant to hold nine times in ten. No owner can edit less than never, and many
# nearly do, so most of the tenth lies beyond its worst end.
_TAILS = Tails(best=0.005, worst=0.095)
# The public logs' owners find from about half to one and a half times the usual head warm.
_WARMTH = Range(best=1.5, likely=1.0, worst=0.5)


def forecast(sizes: Sizes, models: Sequence[Model], learned: Habits) -> Recording:
    """Returns the prompts that the habits make likely. Those not `learned` are the defaults."""
    rows_by_sort = sorts(sizes.requests, models)
    habits = {sort: learned.get(sort) or default_habit(sort) for sort in rows_by_sort}
    outline = Outline(sizes)
    is_learned = np.zeros(sizes.requests.size, np.bool_)
    for sort in learned.keys() & rows_by_sort.keys():
        is_learned |= rows_by_sort[sort]
    rows_by_habit = [(habits[sort], rows) for sort, rows in rows_by_sort.items()]
    head = _add_heads(outline, sizes, rows_by_habit, is_learned)

    exposure = of_histories(sizes, head, models)
    continues = exposure.is_history
    outline.add(continues, Stop(sizes.earlier, HISTORY, outline.before_key, flags=SENT_BEFORE))
    outline.add_estimate(
        continues,
        exposure.situation,
        np.where(sizes.requests.is_from_agent, segments_after(occasions(sizes)), HISTORY),
    )

    # A grid caches whole prompts, but outside a conversation only the head comes again.
    only_head = ~sizes.in_conversation & sizes.on_grid
    extent = np.where(only_head, head.astype(np.int64), sizes.extent)
    recurs = (occurrences(sizes.extent) > 1) & ~only_head  # the head has a stop of its own
    is_unclear = ~sizes.in_conversation & (sizes.on_grid | ~recurs)
    _add_possible_reads(outline, sizes, is_unclear, head)
    recording = outline.recording(extent, sizes.mark, recurs, _notes(sizes))

    rates = np.zeros((len(Range._fields), sizes.requests.size))
    own_misses = {}
    # Only a prefix that is alive can be lost, so only such a one adds to the doubt.
    alive = exposure.copy()
    alive.tokens = (exposure.tokens * exposure.alive).astype(np.int64)
    for sort, rows in rows_by_sort.items():
        losses = Losses(habits[sort].typical_losses, habits[sort].evidence)
        at_stake = rows & continues
        if sort.draws_misses:
            at_stake &= exposure.situation == Situation.SHRUNK
        if sort.chance_misses and (sort.is_agent or sort in learned):
            own_misses[sort.chance_misses] = chance_misses_in(
                losses, sort.chance_misses, sort.is_agent
            )
        rates[:, at_stake] = losses.ranges(alive.take(at_stake), _TAILS)
    rates[-1, only_head & ~is_learned] = 1  # they may share nothing at all
    estimates = Estimates(
        least_kept=exposure.head * (exposure.situation == Situation.SHRUNK),
        is_history=continues,
        rates=rates,
        holds_chance_misses=sizes.requests.is_from_agent,
        own_misses=own_misses,
        doubt=Doubt.HABITS,
        warmth=_WARMTH,
    )
    return replace(recording, estimates=estimates)


def _add_heads(
    outline: Outline, sizes: Sizes, habits: list[tuple[Habit, Bools]], is_learned: Bools
) -> Floats:
    """Adds two stops to each prompt, and returns the lengths of the second.

    The first ends the part of the head that unlogged traffic keeps warm. The second ends the part
    that is read if a logged request has kept it alive. `habits` pairs each with its requests.
    A head that `is_learned` from reads has been rounded already.
    """
    is_subagent = sizes.requests.is_subagent
    warm, shared = np.zeros((2, sizes.requests.size))
    for habit, rows in habits:
        head = head_lengths(sizes, habit.heads.share)
        shares = np.array(habit.heads.warm)
        warm[rows] = (head * shares[warm_cases(is_subagent, kept_alive=False)]).round()[rows]
        shared[rows] = (head * shares[warm_cases(is_subagent, kept_alive=True)]).round()[rows]
    shared = np.minimum(np.maximum(shared, warm), sizes.extent)
    warm_stop = Stop(
        tokens=np.minimum(warm, shared),
        segment=HEAD,
        key=outline.head_key(is_warm=True),
        flags=flag.REPEATS | flag.WARM | flag.MEASURED | flag.LOOKUP,
        role=SYSTEM,
    )
    outline.add(sizes.mark != IF_ASKED, warm_stop)
    shared_stop = Stop(
        tokens=shared,
        segment=HEAD,
        key=outline.head_key(is_warm=False),
        mark=sizes.mark,
        flags=flag.REPEATS | np.where(is_learned & sizes.on_grid, flag.MEASURED, 0),
        role=SYSTEM,
        is_shared=True,
    )
    outline.add(shared > 0, shared_stop)
    return np.asarray(shared)


def _add_possible_reads(outline: Outline, sizes: Sizes, where: Bools, head: Floats) -> None:
    """Adds a stop that is read only at the best end: all of the last prompt to the same model.

    Without ids, sizes cannot show whether such a request continues a conversation.
    """
    last = previous_alike(sizes.requests.model)
    tokens = np.minimum(sizes.extent[last], sizes.extent) * (last >= 0)
    stop = Stop(tokens, UNNAMED, flags=flag.NEW | flag.POSSIBLE, messages=0)
    outline.add(where & (tokens > head) & (sizes.mark != IF_ASKED), stop)


def _notes(sizes: Sizes) -> list[str]:
    notes = [
        "This is a prediction from the logs' times, sizes, models, lifetimes and events, without "
        "their read counts. Its range is meant to hold nine times in ten. To narrow it, give "
        f"other logs of the same client to {wording.option('calibrate')}.",
    ]
    if (sizes.threads.first_with_id == NONE).any():
        notes.append(
            "Assumed: rows without a conversation id share a prefix if it has the same length. "
            "On a cache without breakpoints they share as much as the shortest prompt has. The "
            "range allows that they are conversations instead. If a column has the ids, name it "
            f"with {wording.setting('log.columns.conversation', 'NAME')}."
        )
    return notes
