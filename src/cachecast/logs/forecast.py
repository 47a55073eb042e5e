"""Outlines prompts without a log's read counts, from the habits of clients and caches.

An edit or a warm start is a matter of chance. Each request gets its expected share of both, so
that a forecast for one short log is the mean outcome and not one roll of the dice.
"""

from dataclasses import dataclass, replace

import numpy as np

from cachecast.cache import records as r
from cachecast.core.arrays import Array, Columns, Floats, Ints
from cachecast.logs.outline import HEAD, HISTORY, IF_ASKED, KNOWN, Outline
from cachecast.logs.recording import Recording

# A head is at most this much of a conversation's first prompt.
_HEAD_SHARE = 0.8
# Evidence that a default is worth: in tokens at risk for each loss, and in heads.
_PRIOR_TOKENS, _PRIOR_HEADS = (2e6, 5e5, 2e5), 3


@dataclass(frozen=True)
class Habits:
    losses: tuple[float, ...]
    """The share of a live history that goes unread: in a tool step, at a human turn, and when the
    prompt has shrunk."""
    head: float
    """Tokens that conversations share."""
    warm: tuple[float, ...]
    """The share of the head that is read when no logged request has kept it alive, and when one
    has: for main conversations, and then for sub-agents."""

    def scaled(self, factor: float) -> "Habits":
        return replace(self, losses=tuple(min(loss * factor, 1) for loss in self.losses))


# docs/accuracy.md says where these come from; benchmarks/accuracy.py learns them again.
AGENT = Habits((0.0009, 0.014, 1), 16_300, (0.66, 0.99, 0.03, 0.74))
BEST_EFFORT = Habits((0.02, 0.12, 0.29), 9600, (0.84, 1, 0.41, 0.48))
OTHER_CLIENTS = Habits((0, 0, 1), 1e9, (0, 1, 0, 1))


def defaults(calls: Columns) -> list[Habits]:
    """For caches with breakpoints, and for best-effort ones."""
    if calls["whole"].any():
        return [AGENT, BEST_EFFORT]
    return [OTHER_CLIENTS, replace(OTHER_CLIENTS, losses=BEST_EFFORT.losses)]


def _situation(outline: Outline) -> Ints:
    return np.where(outline.shrunk, 2, outline.calls["human"])


def _head(outline: Outline, most: Array | float) -> Floats:
    """Where there is no client to go by, the shortest prefix in the log is taken to be shared."""
    calls, head = outline.calls, _HEAD_SHARE * np.minimum(outline.first, outline.extent)
    for model in np.unique(calls["model"][~calls["whole"]]):
        rows = (calls["model"] == model) & ~calls["whole"] & (outline.extent > 0)
        shortest = outline.extent[rows].min(initial=1 << 40)
        exact = np.count_nonzero(outline.first[rows & ~outline.follows] == shortest) > 1
        head[rows] = shortest * (1 if exact or not outline.threaded[rows].any() else _HEAD_SHARE)
    return np.where(outline.threaded | outline.on_grid, np.minimum(head, most), 0)


def forecast(outline: Outline, habits: list[Habits]) -> Recording:
    calls, kind = outline.calls, outline.on_grid.astype(np.int64)
    head = _head(outline, np.array([own.head for own in habits])[kind])
    warm = np.array([own.warm for own in habits])
    alone = (head * warm[kind, 2 * calls["subagent"]]).round()
    shared = np.maximum((head * warm[kind, 2 * calls["subagent"] + 1]).round(), alone).clip(
        max=outline.extent
    )
    role, cached = calls["subagent"].astype(np.int64), outline.mark != IF_ASKED
    outline.add(
        cached,
        alone.clip(max=shared),
        HEAD,
        key=outline.key(3, role),
        flags=r.REPEATS | r.GIVEN | r.EXACT,
    )
    outline.add(
        shared > 0,
        shared,
        HEAD,
        key=outline.key(4, role),
        mark=outline.mark,
        flags=r.REPEATS,
        named=1,
    )

    loss = np.array([own.losses for own in habits])[kind, _situation(outline)]
    kept = (outline.earlier - loss * (outline.earlier - shared)).round()
    continues = (outline.earlier > shared) & ~calls["reset"]
    outline.add(continues, kept, HISTORY, key=outline.before_key, flags=KNOWN)
    chance = outline.on_grid & ~outline.shrunk
    outline.add_edit(
        continues & (loss > 0), outline.earlier, np.where(chance, r.EVICTED, r.CHANGED)
    )
    notes = [
        "This is a prediction from times, sizes, models, lifetimes and structure. It used no read "
        "counts of these logs.",
        "Assumed: conversations share a head, and a client edits its prompt now and then. Each "
        "request is given the expected share of both; --calibrate learns them from other logs.",
    ]
    if not outline.threaded.all():
        notes.append(
            "Assumed: rows without a conversation id share a prefix if its length is the same; "
            "without breakpoints, the shortest prompt's."
        )
    _, kinds, counts = np.unique(outline.extent, return_inverse=True, return_counts=True)
    if (lone := ~outline.threaded & outline.on_grid).any():
        outline.extent = np.where(lone, shared.astype(np.int64), outline.extent)
    return outline.recording((counts[kinds] > 1) | lone, notes)


def learned(
    outline: Outline, alive: Floats, lifetime: Floats, step: Floats, prior: list[Habits]
) -> list[Habits]:
    """From a log's reads. `alive` is the chance that each request's last entry outlived its gap."""
    calls, read, found = outline.calls, outline.calls["read"], []
    cold = (alive == 0) | calls["reset"]
    kept_warm = np.zeros(len(read), np.bool_)
    for peers in np.unique(groups := calls["model"] * 2 + calls["subagent"]):
        rows = np.flatnonzero(groups == peers)
        kept_warm[rows[1:]] = np.diff(calls["time"][rows]) < lifetime[rows[:-1]]
    for on_grid, default in enumerate(prior):
        own = (outline.on_grid == on_grid) & (outline.mark != IF_ASKED)
        starts = own & cold & (read <= outline.first)
        sizes = read[starts & (read > 0) & ~calls["subagent"]]
        most = float(np.median(sizes)) if len(sizes) >= _PRIOR_HEADS else default.head
        head, warm, losses = _head(outline, most), [], []
        for case, usual in enumerate(default.warm):
            rows = starts & (2 * calls["subagent"] + kept_warm == case)
            weight = _PRIOR_HEADS * (head[rows].mean() if rows.any() else 0) + 1
            warm.append(float((read[rows].sum() + weight * usual) / (head[rows].sum() + weight)))
        at_risk = np.maximum(outline.earlier - head, 0) * alive
        served = np.where(
            read > head, np.minimum(read + step / 2, outline.earlier + step) - head, 0
        )
        for case, (usual, worth) in enumerate(zip(default.losses, _PRIOR_TOKENS, strict=True)):
            rows = own & ~cold & (_situation(outline) == case)
            lost = at_risk[rows].sum() - served[rows].sum() + worth * usual
            losses.append(float(np.clip(lost / (at_risk[rows].sum() + worth), 0, 1)))
        found.append(Habits(tuple(losses), most, tuple(warm)))
    return found
