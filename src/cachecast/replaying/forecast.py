"""Outlines prompts without a log's read counts, from the habits of clients and caches.

An edit or a warm start is a matter of chance. Each request gets its expected share of both, so
that a forecast for one short log is the mean outcome and not one roll of the dice.
"""

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.causes import CHANGED, EVICTED
from cachecast.core import wording
from cachecast.core.arrays import Floats, occurrences
from cachecast.replaying.habits import Habits, head_lengths, situations, warm_cases
from cachecast.replaying.outline import HEAD, HISTORY, SENT_BEFORE, Outline, Stop
from cachecast.replaying.recording import Recording
from cachecast.replaying.sizes import IF_ASKED, Sizes


def forecast(sizes: Sizes, habits: Habits) -> Recording:
    """Returns the prompts that these habits make likely."""
    outline = Outline(sizes)
    head = _add_heads(outline, sizes, habits)
    _add_histories(outline, sizes, habits, head)
    # A grid caches whole prompts, but outside a conversation only the head comes again.
    only_head = ~sizes.in_conversation & sizes.on_grid
    extent = np.where(only_head, head.astype(np.int64), sizes.extent)
    recurs = (occurrences(sizes.extent) > 1) | only_head
    return outline.recording(extent, sizes.mark, recurs, _notes(sizes))


def _add_heads(outline: Outline, sizes: Sizes, habits: Habits) -> Floats:
    """Adds two stops to each prompt, and returns the lengths of the second.

    The first ends the part of the head that unlogged traffic keeps warm. The second ends the part
    that is read if a logged request has kept it alive.
    """
    which_habit = sizes.on_grid.astype(np.int64)
    head = head_lengths(sizes, np.array([habit.head for habit in habits])[which_habit])
    shares = np.array([habit.warm for habit in habits])
    warm = (head * shares[which_habit, warm_cases(sizes, kept_alive=False)]).round()
    shared = (head * shares[which_habit, warm_cases(sizes, kept_alive=True)]).round()
    shared = np.minimum(np.maximum(shared, warm), sizes.extent)
    warm_stop = Stop(
        tokens=np.minimum(warm, shared),
        segment=HEAD,
        key=outline.head_key(is_warm=True),
        flags=flag.REPEATS | flag.WARM | flag.MEASURED | flag.LOOKUP,
        role=flag.SYSTEM,
    )
    outline.add(sizes.mark != IF_ASKED, warm_stop)
    shared_stop = Stop(
        tokens=shared,
        segment=HEAD,
        key=outline.head_key(is_warm=False),
        mark=sizes.mark,
        flags=flag.REPEATS,
        role=flag.SYSTEM,
        is_shared=True,
    )
    outline.add(shared > 0, shared_stop)
    return np.asarray(shared)


def _add_histories(outline: Outline, sizes: Sizes, habits: Habits, head: Floats) -> None:
    """Adds a stop for the part of each history that is likely to be read, and one for the rest."""
    losses = np.array([habit.losses for habit in habits])
    loss = losses[sizes.on_grid.astype(np.int64), situations(sizes)]
    kept = (sizes.earlier - loss * (sizes.earlier - head)).round()
    continues = (sizes.earlier > head) & ~sizes.requests.was_compacted
    outline.add(continues, Stop(kept, HISTORY, outline.before_key, flags=SENT_BEFORE))
    by_chance = sizes.on_grid & ~sizes.shrunk
    outline.add_edit(continues & (loss > 0), np.where(by_chance, EVICTED, CHANGED))


def _notes(sizes: Sizes) -> list[str]:
    notes = [
        "This is a prediction from times, sizes, models, lifetimes and structure. It used no read "
        "counts of these logs.",
        "Assumed: conversations share a head, and a client edits its prompt now and then. Each "
        f"request is given the expected share of both; {wording.option('calibrate')} learns them "
        "from other logs.",
    ]
    if not sizes.in_conversation.all():
        notes.append(
            "Assumed: rows without a conversation id share a prefix if its length is the same; "
            "without breakpoints, the shortest prompt's."
        )
    return notes
