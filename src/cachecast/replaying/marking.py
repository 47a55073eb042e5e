"""A recording's prompts as one client policy sends them to the serving models."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.causes import EVICTED, TOO_SHORT
from cachecast.cache.kinds.grid import REPORTED_STEP
from cachecast.cache.stops import Prompts, clear_flag, copied, has_flag
from cachecast.cache.usage import READ
from cachecast.client.breakpoints import UNSAID, Asked, RefusedError, set_breakpoints
from cachecast.core import wording
from cachecast.core.arrays import Bools, Ints
from cachecast.core.errors import InputError
from cachecast.providers.markers import Marker
from cachecast.providers.model import Model
from cachecast.providers.rules import Rules
from cachecast.replaying.models import is_same_cache
from cachecast.replaying.recording import Recording
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.source import client_of
from cachecast.traffic.context import Context

_RULES_OF_ROUNDING = ("kind", "step", "min_tokens", "tail_tokens", "hidden_tokens", "whole_units")
# An outline has so many breakpoints at most: on its head, its long part and its end.
_MOST_INFERRED = 3
_NO_MARKER = 0


class Marked(NamedTuple):
    """Prompts with their breakpoints, and the lifetimes in use on each logged model."""

    prompts: Prompts
    marks: list[set[int]]


def marked(
    recording: Recording, logged: Sequence[Model], serving: Sequence[Model], setup: LogSetup
) -> Marked:
    """Returns a copy of the recording's prompts, or raises InputError if one would be refused."""
    stops = copied(recording.prompts.stops)
    if setup.token_scale != 1:
        stops["tokens"] = Context(token_scale=setup.token_scale).scaled(stops["tokens"])
    if len(logged) > 1 and len({model.identity for model in serving}) == 1:
        stops["flags"] &= ~np.uint16(flag.ELSEWHERE)  # there is no other model now
    prompts = recording.prompts._replace(stops=stops)
    marks = []
    for number, (was, now) in enumerate(zip(logged, serving, strict=True)):
        rows = np.flatnonzero(recording.log.requests.model == number)
        if recording.log.is_billed:
            _forget_what_no_longer_holds(recording, prompts, rows, was, now, setup)
        if now.rules.has_breakpoints:
            marks.append(_mark(recording, prompts, rows, was, now, setup))
        else:
            marks.append(set())
    return Marked(prompts, marks)


def _forget_what_no_longer_holds(
    recording: Recording, prompts: Prompts, rows: Ints, logged: Model, model: Model, setup: LogSetup
) -> None:
    """Clears what was inferred from these requests' logged reads, where the cache is now another.

    What the client did, such as an edit, stays.
    """
    is_swapped = not is_same_cache(logged, model)
    keeps_head = setup.head_ttl and model.rules.has_breakpoints
    is_off = setup.ttl is False and not keeps_head
    if is_swapped or is_off or _rounding(logged.rules) != _rounding(model.rules):
        _round_by_the_rules(prompts.of(rows))
    elif setup.token_scale != 1:
        _round_by_the_rules(prompts.of(rows[_follow_the_rules(recording, rows, logged.rules)]))
    if is_swapped:
        stops, own = prompts.stops, prompts.of(rows).indices()
        was_evicted = stops["cause"][own] == EVICTED
        was_sent = has_flag(stops, flag.SENT)[own]
        clear_flag(stops, own[was_evicted], flag.WITHHELD)
        clear_flag(stops, own[was_sent], flag.WARM)
    if is_off:
        clear_flag(prompts.stops, prompts.of(rows).indices(), flag.WARM)


def _rounding(rules: Rules) -> list[object]:
    return [getattr(rules, key) for key in _RULES_OF_ROUNDING]


def _round_by_the_rules(prompts: Prompts) -> None:
    """Lets the cache's rules say where these reads end, in place of the log."""
    stops, own = prompts.stops, prompts.indices()
    clear_flag(stops, own, flag.MEASURED)
    clear_flag(stops, own[stops["cause"][own] == TOO_SHORT], flag.WITHHELD)


def _follow_the_rules(recording: Recording, rows: Ints, rules: Rules) -> Bools:
    """Returns which logged reads end where the rules could. The others are scaled as they are."""
    prompts = recording.prompts.of(rows)
    stops = prompts.stops[prompts.indices()]
    read = recording.log.requests.usage[rows, READ]
    is_cut_off = has_flag(stops, flag.WITHHELD) & (stops["cause"] == TOO_SHORT)
    shared = read.copy()
    np.maximum.at(shared, prompts.owners()[is_cut_off], stops["tokens"][is_cut_off])
    short_of_a_step = -(read + rules.hidden_tokens) % rules.step
    most_cut_off = rules.step + rules.tail_tokens + short_of_a_step
    follows = (short_of_a_step < REPORTED_STEP) & (shared - read < most_cut_off)
    return np.asarray(follows | (read == 0))


def _mark(
    recording: Recording, prompts: Prompts, rows: Ints, logged: Model, model: Model, setup: LogSetup
) -> set[int]:
    prompts = prompts.of(rows)
    if recording.outlined:
        _check_auto_is_known(prompts, logged, setup)
        if model.rules.max_breakpoints < _MOST_INFERRED:
            _keep_last_marker(prompts)
    markers = [_translated(marker, model, setup) for marker in recording.markers]
    asked = Asked(prompts, markers, _automatic_markers(recording, rows, logged))
    try:
        return set_breakpoints(asked, model, client_of(setup))
    except RefusedError as error:
        message = f"{recording.log.place(rows[error.request])}: {error}"
        if error.marker is not None:
            message += f", or {wording.option('ttl')} for all"
        raise InputError(message) from None
    except InputError:
        with setup.locating():
            raise


def _automatic_markers(recording: Recording, rows: Ints, logged: Model) -> Ints:
    if recording.outlined and logged.auto_cache:
        return np.full(len(rows), _NO_MARKER)  # the provider's own is among those inferred
    requests = recording.log.requests
    return np.where(requests.says_auto, requests.auto, UNSAID)[rows]


def _check_auto_is_known(prompts: Prompts, logged: Model, setup: LogSetup) -> None:
    is_marked_at_end = prompts.stops["mark"][prompts.last_blocks()] != _NO_MARKER
    was_automatic = logged.auto_cache and logged.rules.has_breakpoints and is_marked_at_end.any()
    if setup.auto_cache is False and was_automatic:
        with setup.locating("auto_cache"):
            raise InputError(
                f"usage does not show which breakpoints {logged.name} set itself, and which would "
                "be left. Replay the request bodies, or turn all caching off with `ttl: false`"
            )


def _keep_last_marker(prompts: Prompts) -> None:
    """A log of usage does not say that its other breakpoints were there, so none is refused."""
    stops, own = prompts.stops, prompts.indices()
    is_marked = stops["mark"][own] != _NO_MARKER
    has_next = np.diff(prompts.owners()[is_marked], append=-1) == 0
    stops["mark"][own[is_marked][has_next]] = _NO_MARKER


def _translated(marker: Marker | None, model: Model, setup: LogSetup) -> Marker:
    if marker is None:
        return setup.ttl is not None
    if setup.model or marker == "long":  # usage shows only that a lifetime was the long one
        return model.nearest_marker(marker)
    return marker
