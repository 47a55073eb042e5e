"""The habits of clients and caches, from which a forecast is made, and how they are learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cachecast.cache.usage import READ
from cachecast.core.arrays import Array, Bools, Floats, Ints, previous_alike
from cachecast.logs.rows import LoggedRequests
from cachecast.providers.model import Model
from cachecast.replaying.sizes import IF_ASKED, LONG, Sizes

# The situations of a request, which index a habit's `losses`.
_TOOL_STEP, _HUMAN_TURN, _SHRUNK = range(3)
# A head is at most this much of a conversation's first prompt.
_HEAD_SHARE = 0.8
# A prior counts as this much evidence: so many tokens at risk in each situation, and so many heads.
_PRIOR_TOKENS, _PRIOR_HEADS = (2e6, 5e5, 2e5), 3


@dataclass(frozen=True)
class Habit:
    """What usually becomes of a prompt on one sort of cache."""

    losses: tuple[float, ...]
    """The share of a live history that goes unread: in a tool step, at a human turn, and when the
    prompt has shrunk."""
    head: float
    """Tokens that conversations share."""
    warm: tuple[float, ...]
    """The share of the head that is read when no logged request has kept it alive, and when one
    has: for main conversations, and then for sub-agents."""

    def scaled(self, factor: float) -> "Habit":
        """Returns the habit of losing so many times as much."""
        return replace(self, losses=tuple(min(loss * factor, 1) for loss in self.losses))


class Habits(NamedTuple):
    """A habit for each sort of cache, in the order that `Sizes.on_grid` indexes."""

    with_breakpoints: Habit
    best_effort: Habit


# docs/accuracy.md says where these come from; benchmarks/accuracy.py learns them again.
_OF_AGENTS = Habits(
    with_breakpoints=Habit((0.0009, 0.014, 1), 16_300, (0.66, 0.99, 0.03, 0.74)),
    best_effort=Habit((0.02, 0.12, 0.29), 9600, (0.84, 1, 0.41, 0.48)),
)
NO_HABIT = Habit(losses=(0, 0, 1), head=1e9, warm=(0, 1, 0, 1))


def default_habits(requests: LoggedRequests) -> Habits:
    """Returns what is assumed of these logs unless others are given to learn from."""
    if requests.is_from_agent.any():
        return _OF_AGENTS
    return Habits(NO_HABIT, replace(NO_HABIT, losses=_OF_AGENTS.best_effort.losses))


def situations(sizes: Sizes) -> Ints:
    """Returns, for each request, which of a habit's `losses` applies."""
    return np.where(
        sizes.shrunk, _SHRUNK, np.where(sizes.threads.is_human, _HUMAN_TURN, _TOOL_STEP)
    )


def warm_cases(sizes: Sizes, kept_alive: Bools | bool) -> Ints:
    """Returns, for each request, which of a habit's `warm` shares applies."""
    return np.asarray(2 * sizes.requests.is_subagent + kept_alive)


def head_lengths(sizes: Sizes, most: Array | float) -> Floats:
    """Returns the length that is assumed for each request's head, which is `most` at most.

    An agent's head is a share of its conversation's first prompt. In any other log, the requests to
    a model are taken to share the shortest extent among them.
    """
    requests = sizes.requests
    head = _HEAD_SHARE * np.minimum(sizes.opening, sizes.extent)
    for model in np.unique(requests.model[~requests.is_from_agent]):
        rows = (requests.model == model) & ~requests.is_from_agent & (sizes.extent > 0)
        shortest = sizes.extent[rows].min(initial=1 << 40)
        opens_several = np.count_nonzero(sizes.opening[rows & ~sizes.follows] == shortest) > 1
        if opens_several or not sizes.in_conversation[rows].any():
            head[rows] = shortest
        else:  # only one conversation begins so, and part of that prompt is its own
            head[rows] = shortest * _HEAD_SHARE
    # A lone request with a breakpoint needs no head: its extent is what it shares.
    return np.where(sizes.in_conversation | sizes.on_grid, np.minimum(head, most), 0)


def survival(sizes: Sizes, models: Sequence[Model]) -> Floats:
    """Returns the chance that each request's last entry outlived the gap, by the default curve."""
    alive = np.zeros(sizes.requests.size)
    for number, model in enumerate(models):
        rows = sizes.requests.model == number
        ages, shares = np.array(model.rules.curve).T
        alive[rows] = np.interp(sizes.gap[rows], ages, shares, left=1)
    return alive


def learned(sizes: Sizes, models: Sequence[Model], prior: Habits) -> Habits:
    """Returns what a log's reads show, drawn toward the prior where they are few."""
    evidence = _Evidence(sizes, models)
    return Habits(
        with_breakpoints=evidence.habit(~sizes.on_grid, prior.with_breakpoints),
        best_effort=evidence.habit(sizes.on_grid, prior.best_effort),
    )


class _Evidence:
    """What a log's reads show of its habits. Each array has an element for each request."""

    def __init__(self, sizes: Sizes, models: Sequence[Model]) -> None:
        requests, time = sizes.requests, sizes.log.time
        self._sizes = sizes
        self._read = requests.usage[:, READ]
        self._step = np.array([model.rules.step for model in models])[requests.model]
        short = np.array([model.rules.lifetimes[0] for model in models])[requests.model]
        long = np.array([model.rules.lifetimes[-1] for model in models])[requests.model]
        lifetime = np.where(sizes.mark == LONG, long, short)
        previous_call = sizes.threads.before
        within_lifetime = sizes.gap < lifetime[previous_call]
        self._alive = np.where(sizes.on_grid, survival(sizes, models), within_lifetime)
        """The chance that the entry of its history was still there."""
        self._is_cold = (self._alive == 0) | requests.was_compacted
        """It had no history to read, so whatever it read was its head."""
        # The peer is the last request with the same head: to that model, from that sort of agent.
        head_group = requests.model * 2 + requests.is_subagent
        peer = previous_alike(head_group)
        self._kept_alive = (peer >= 0) & (time - time[peer] < lifetime[peer])
        """A logged request had kept its head alive."""

    def habit(self, rows: Bools, prior: Habit) -> Habit:
        """Returns the habit that these rows show, drawn toward the prior."""
        sizes = self._sizes
        rows = rows & (sizes.mark != IF_ASKED)
        cold_starts = rows & self._is_cold & (self._read <= sizes.opening)
        heads_read = self._read[cold_starts & (self._read > 0) & ~sizes.requests.is_subagent]
        usual_head = prior.head
        if len(heads_read) >= _PRIOR_HEADS:
            usual_head = float(np.median(heads_read))
        head = head_lengths(sizes, usual_head)
        losses = self._losses(rows & ~self._is_cold, head, prior)
        return Habit(losses, usual_head, self._warm_shares(cold_starts, head, prior))

    def _warm_shares(self, cold_starts: Bools, head: Floats, prior: Habit) -> tuple[float, ...]:
        """Returns `Habit.warm`: in each case, the share of their heads that cold starts read."""
        cases = warm_cases(self._sizes, self._kept_alive)
        shares = []
        for case, prior_share in enumerate(prior.warm):
            rows = cold_starts & (cases == case)
            head_tokens = head[rows].sum()
            # The prior counts as a few heads of the mean length, and as one token if there is none.
            prior_tokens = _PRIOR_HEADS * head_tokens / max(rows.sum(), 1) + 1
            read = self._read[rows].sum() + prior_tokens * prior_share
            shares.append(read / (head_tokens + prior_tokens))
        return tuple(map(float, shares))

    def _losses(self, live: Bools, head: Floats, prior: Habit) -> tuple[float, ...]:
        """Returns `Habit.losses`: in each situation, the share of `live` histories left unread."""
        earlier, read, step = self._sizes.earlier, self._read, self._step
        at_risk = np.maximum(earlier - head, 0) * self._alive
        # On average a grid rounds off half a step, which is no loss of this kind.
        history_read = np.where(read > head, np.minimum(read + step / 2, earlier + step) - head, 0)
        cases = situations(self._sizes)
        shares = []
        for case, (prior_share, prior_tokens) in enumerate(
            zip(prior.losses, _PRIOR_TOKENS, strict=True)
        ):
            rows = live & (cases == case)
            lost = at_risk[rows].sum() - history_read[rows].sum() + prior_tokens * prior_share
            shares.append(float(np.clip(lost / (at_risk[rows].sum() + prior_tokens), 0, 1)))
        return tuple(shares)
