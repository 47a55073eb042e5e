"""Estimates what a log hides from what it shows.

A prefix that had expired may also have been edited, or have been due to miss by chance. The log
cannot show that, but a policy that keeps the prefix alive would meet it. So each such request is
given the rate of loss that the log shows in its situation, where prefixes were alive.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cachecast.cache.causes import CHANGED, TOO_SHORT
from cachecast.cache.stops import ESTIMATED, WITHHELD, has_flag
from cachecast.cache.usage import READ
from cachecast.core.arrays import Array, Bools, Floats
from cachecast.core.outlook import Doubt, Range
from cachecast.core.quantities import HOUR
from cachecast.logs import events
from cachecast.providers.chance import ChanceMisses
from cachecast.providers.model import Model
from cachecast.replaying.exposure import Exposure
from cachecast.replaying.habits import default_habit, sorts
from cachecast.replaying.losses import Evidence, Losses, Tails
from cachecast.replaying.models import are_grids
from cachecast.replaying.reconstruction import ROUNDING
from cachecast.replaying.recording import Estimates, Recording
from cachecast.replaying.sifting import are_among, owners_of, requests_with
from cachecast.replaying.situations import Situation

# The range is meant to hold 19 times in 20.
_TAILS = Tails(best=0.025, worst=0.025)
# A miss says more of edits than of the lifetime only where the entry was this likely to be there.
_SURELY_ALIVE = 0.9
# The range is sized for the pauses that a longer lifetime or some pings can bridge.
_WITHIN_REACH = HOUR


def is_known_loss(stops: Array) -> Bools:
    """Returns which stops the log shows as unread, as opposed to an estimate."""
    return np.asarray(has_flag(stops, WITHHELD) & ~has_flag(stops, ESTIMATED))


def went_unread(recording: Recording, exposure: Exposure, models: Sequence[Model]) -> Bools:
    """Returns which requests left more of their prefix unread than a grid rounds off."""
    requests = recording.log.requests
    read = requests.usage[:, READ]
    on_grid = are_grids(models)[requests.model]
    rounding = ROUNDING * (on_grid & (read > 0))
    return np.asarray(requests.is_billed & (exposure.tokens > read + rounding))


def evidence_in(
    recording: Recording, exposure: Exposure, models: Sequence[Model], rows: Bools
) -> Evidence:
    """Returns what these rows of a reconciled recording lost while their prefixes were alive."""
    requests = recording.log.requests
    unread = went_unread(recording, exposure, models)
    # A shared prefix also goes unread while it is being written, which the simulation explains.
    is_loss = unread & (exposure.is_history | (exposure.alive < 1) | _is_withheld(recording))
    lost = (exposure.tokens - requests.usage[:, READ]) * is_loss
    to_expiry = exposure.tokens * (1 - exposure.alive)
    rows = rows & requests.is_billed & (exposure.tokens > 0) & (exposure.alive >= _SURELY_ALIVE)
    if recording.has_guessed_head is not None:
        rows &= exposure.is_history | ~recording.has_guessed_head
    return Evidence(exposure.take(rows), (lost - to_expiry)[rows])


def with_estimates(recording: Recording, exposure: Exposure, models: Sequence[Model]) -> Recording:
    """Returns the reconciled recording with an estimate of the losses that expiry has hidden."""
    requests = recording.log.requests
    is_hidden = went_unread(recording, exposure, models) & (exposure.alive < 1)
    rates = np.zeros((len(Range._fields), requests.size))
    own_misses = {}
    for sort, rows in sorts(requests, models).items():
        losses = Losses(default_habit(sort).losses, evidence_in(recording, exposure, models, rows))
        hidden = rows & is_hidden
        within_reach = exposure.gap < _WITHIN_REACH
        for part in (hidden & within_reach, hidden & ~within_reach):
            rates[:, part] = losses.ranges(exposure.take(part), _TAILS)
        if sort.chance_misses:
            own_misses[sort.chance_misses] = chance_misses_in(
                losses, sort.chance_misses, sort.is_agent
            )

    rates[:, is_hidden] = _given_a_miss(rates[:, is_hidden], exposure.alive[is_hidden])
    # Where the provider has compared the prompts, there is nothing to estimate.
    is_told = is_hidden & np.isin(requests.miss_reason, events.PART_CHANGED)
    rates[:, is_told] = 1
    read = requests.usage[:, READ]
    rates[:, ~exposure.is_history & (read > 0)] = 0  # such a prefix can only be lost whole
    estimates = Estimates(
        least_kept=np.maximum(read, exposure.head * is_told),
        is_history=exposure.is_history,
        rates=rates,
        holds_chance_misses=requests.is_billed,
        own_misses=own_misses,
        doubt=Doubt.HIDDEN_EDITS,
    )
    return replace(recording, estimates=estimates)


def chance_misses_in(losses: Losses, listed: ChanceMisses, is_agent: bool) -> ChanceMisses:
    """Returns the chance misses that these losses show, for requests that the log lacks."""
    in_conversations = losses.usual_rate(
        Situation.TOOL_STEP if is_agent else Situation.CALL, _TAILS
    )
    lone = in_conversations if is_agent else losses.usual_rate(Situation.LONE, _TAILS)
    evidence = (
        "That is the rate in your logs, blended with the usual rate where they have few requests"
    )
    return ChanceMisses(
        _no_wider(lone, listed.lone), _no_wider(in_conversations, listed.in_conversations), evidence
    )


def _no_wider(own: Range, listed: Range) -> Range:
    """Returns the log's range within the listed one, unless the log's rate lies outside that."""
    if not listed.best <= own.likely <= listed.worst:
        return own
    return Range(max(own.best, listed.best), own.likely, min(own.worst, listed.worst))


def _given_a_miss(rates: Floats, alive: Floats) -> Floats:
    """Returns the chance that each miss was no matter of expiry, by Bayes' rule."""
    either = rates + (1 - rates) * (1 - alive)
    return np.asarray(np.divide(rates, either, out=np.zeros_like(rates), where=either > 0))


def _is_withheld(recording: Recording) -> Bools:
    """Returns which requests left unread a prefix that the simulation had, and others did read."""
    prompts, stops = recording.prompts, recording.prompts.stops
    is_withheld = is_known_loss(stops) & (stops["cause"] != TOO_SHORT)
    # Prefixes of one length that are never read were different content all along.
    suspects = np.flatnonzero(is_withheld & (stops["cause"] == CHANGED))
    if len(suspects):
        keys = stops["key"][suspects]
        others = np.flatnonzero(are_among(stops["key"], keys) & ~is_withheld)
        read = recording.log.requests.usage[owners_of(prompts, others), READ]
        were_read = others[stops["tokens"][others] <= read + ROUNDING]
        is_withheld[suspects] = are_among(keys, stops["key"][were_read])
    return requests_with(prompts, np.flatnonzero(is_withheld))
