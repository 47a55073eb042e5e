"""A recording's prompts as one client policy sends them to the serving models."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.causes import TOO_SHORT
from cachecast.cache.kinds.grid import REPORTED_STEP
from cachecast.cache.stops import NO_SLOT, Prompts, clear_flag, copied, has_flag
from cachecast.cache.usage import READ
from cachecast.client.breakpoints import UNSAID, Asked, RefusedError, set_breakpoints
from cachecast.core import wording
from cachecast.core.arrays import Array, Bools, Ints
from cachecast.core.errors import InputError
from cachecast.core.outlook import Outlook
from cachecast.prompts.index import NO_PIECE
from cachecast.providers.markers import Marker
from cachecast.providers.model import Model
from cachecast.providers.rules import Rules
from cachecast.replaying.bodies.places import Places
from cachecast.replaying.edits import EditedPrompts
from cachecast.replaying.estimating import (
    drop_chance_misses,
    drop_edits,
    follow_other_sessions,
    release_guessed_heads,
    scale_warm_heads,
    shorten_histories,
    warm_possible_reads,
)
from cachecast.replaying.lone_prefixes import name_pinged_prefixes
from cachecast.replaying.models import is_same_cache
from cachecast.replaying.moving import (
    keeps_chance_misses,
    loses_alike,
    may_have_been_routed,
    needs_breakpoints,
    shares_beyond_chance,
    token_conversion,
    usual_breakpoints,
)
from cachecast.replaying.recording import Estimates, Recording
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.source import client_of
from cachecast.traffic.context import Context

_RULES_OF_ROUNDING = ("kind", "step", "min_tokens", "tail_tokens", "hidden_tokens", "whole_units")
# An outline has so many breakpoints at most: on its head, its long part and its end.
_MOST_INFERRED = 3
_NO_MARKER = 0
# The stops of so many requests stay in the processor's cache while they are marked.
_ROWS_AT_A_TIME = 16_384


class Marked(NamedTuple):
    """Prompts with their breakpoints, and the lifetimes in use on each logged model."""

    prompts: EditedPrompts
    marks: list[set[int]]


def marked(
    recording: Recording,
    logged: Sequence[Model],
    serving: Sequence[Model],
    setup: LogSetup,
    outlook: Outlook,
    needs_keys_for_pings: bool,
) -> Marked:
    """Returns the recording's prompts with the breakpoints that these settings give.

    Raises InputError if a serving model would refuse a request.
    """
    stops = copied(recording.prompts.stops)
    if len(logged) > 1 and len({model.identity for model in serving}) == 1:
        stops["flags"] &= ~np.uint16(flag.ELSEWHERE)  # there is no other model now
    prompts = recording.prompts._replace(stops=stops)
    if recording.estimates:
        _estimate_warmth(recording.estimates, prompts, outlook)
    if setup.breakpoints is not None:
        with setup.locating():
            _replace_markers(stops, recording, setup.breakpoints)
    marks = []
    for number, (as_logged, as_served) in enumerate(zip(logged, serving, strict=True)):
        rows = recording.rows_by_model[number]
        if recording.estimates:
            _drop_misses(recording, prompts, rows, as_logged, as_served, setup, outlook)
            minimum = as_served.rules.min_tokens
            shorten_histories(recording, prompts, number, minimum, outlook)
        conversion = token_conversion(recording, as_logged, as_served, setup)
        _scale(prompts, rows, setup.token_scale * conversion.factor.at(outlook.on_tokens))
        if recording.log.is_billed:
            _forget_what_no_longer_holds(recording, prompts, rows, as_logged, as_served, setup)
        if outlook.is_worst and not is_same_cache(as_logged, as_served):
            # The traffic that kept a prefix warm may have stayed on the logged model.
            _clear_from_all(prompts.of(rows), flag.WARM)
        if as_served.rules.has_breakpoints:
            marks.append(_mark(recording, prompts, rows, as_logged, as_served, setup))
            _unmark_beyond(prompts, rows, as_served.longest_prefix)
        else:
            marks.append(set())
    if not outlook.is_worst:
        release_guessed_heads(recording, prompts)
    if recording.outlined and outlook.is_at_an_end:
        follow_other_sessions(recording, prompts, outlook)
    if needs_keys_for_pings:
        name_pinged_prefixes(prompts, recording.openers)
    return Marked(EditedPrompts.between(recording.prompts, prompts), marks)


def _estimate_warmth(estimates: Estimates, prompts: Prompts, outlook: Outlook) -> None:
    scale_warm_heads(estimates, prompts, outlook)
    if outlook.is_best:
        warm_possible_reads(prompts)


def _replace_markers(stops: Array, recording: Recording, names: Sequence[str]) -> None:
    """Leaves request bodies only the breakpoints at these places, each of which ends a block."""
    places = Places(recording)
    chosen = places.of_all(names)
    stops["mark"][places.body.piece != NO_PIECE] = _NO_MARKER
    stops["mark"][chosen] = recording.added_marker
    stops["blocks"][chosen] = 1


def _drop_misses(
    recording: Recording,
    prompts: Prompts,
    rows: Ints,
    logged: Model,
    model: Model,
    setup: LogSetup,
    outlook: Outlook,
) -> None:
    """Removes these rows' logged misses that the settings would not have had, or bring afresh."""
    if not keeps_chance_misses(logged, model, outlook):
        staying = shares_beyond_chance(recording, rows, logged, setup, outlook)
        drop_chance_misses(prompts.of(rows), staying)
    if outlook.is_best and may_have_been_routed(recording, setup):
        drop_edits(prompts.of(rows))


def _unmark_beyond(prompts: Prompts, rows: Ints, longest: int | None) -> None:
    if longest:
        indices = prompts.of(rows).indices()
        beyond = indices[prompts.stops["tokens"][indices] > longest]
        prompts.stops["mark"][beyond] = 0
        clear_flag(prompts.stops, beyond, flag.WARM)


def _scale(prompts: Prompts, rows: Ints, factor: float) -> None:
    if factor != 1:
        tokens, indices = prompts.stops["tokens"], prompts.of(rows).indices()
        tokens[indices] = Context(token_scale=factor).scaled(tokens[indices])


def _forget_what_no_longer_holds(
    recording: Recording, prompts: Prompts, rows: Ints, logged: Model, model: Model, setup: LogSetup
) -> None:
    """Clears the flags that came from these rows' logged reads, where the settings void them.

    What the client did, such as an edit, stays.
    """
    is_other_cache = not is_same_cache(logged, model)
    still_caches_head = setup.head_ttl and model.rules.has_breakpoints
    is_caching_off = setup.ttl is False and not still_caches_head
    if is_other_cache or is_caching_off or _rounding(logged.rules) != _rounding(model.rules):
        _round_by_the_rules(prompts.of(rows))
    elif setup.token_scale != 1:
        # A scaled read is rounded afresh if the rules explain it, and else is scaled as it is.
        is_explained = _reads_fit_the_rules(recording, rows, logged.rules)
        _round_by_the_rules(prompts.of(rows[is_explained]))
    if is_other_cache and not loses_alike(logged, model):
        # How long the logged cache kept a history says nothing of this one.
        stops, indices = prompts.stops, prompts.of(rows).indices()
        clear_flag(stops, indices[has_flag(stops, flag.SENT)[indices]], flag.WARM)
    if is_caching_off:
        _clear_from_all(prompts.of(rows), flag.WARM)


def _rounding(rules: Rules) -> list[object]:
    """Returns the values of the rules that decide where a read ends."""
    return [getattr(rules, key) for key in _RULES_OF_ROUNDING]


def _round_by_the_rules(prompts: Prompts) -> None:
    """Clears the flags that end these prompts' reads where the log did, so the rules decide."""
    stops = prompts.stops
    for indices in _in_stretches(prompts):
        clear_flag(stops, indices, flag.MEASURED)
        clear_flag(stops, indices[stops["cause"][indices] == TOO_SHORT], flag.WITHHELD)


def _clear_from_all(prompts: Prompts, flags: int) -> None:
    for indices in _in_stretches(prompts):
        clear_flag(prompts.stops, indices, flags)


def _in_stretches(prompts: Prompts) -> Iterator[Ints]:
    """Yields the indices of the stops, for some prompts at a time."""
    for start in range(0, len(prompts.first), _ROWS_AT_A_TIME):
        yield prompts.of(slice(start, start + _ROWS_AT_A_TIME)).indices()


def _reads_fit_the_rules(recording: Recording, rows: Ints, rules: Rules) -> Bools:
    """Returns which of these rows' logged reads end where the rules' rounding could end them."""
    prompts = recording.prompts.of(rows)
    stops = prompts.stops[prompts.indices()]
    read = recording.log.requests.usage[rows, READ]
    # The prefix that was shared reaches to the last stop that was lost only to rounding.
    is_rounded_off = has_flag(stops, flag.WITHHELD) & (stops["cause"] == TOO_SHORT)
    shared = read.copy()
    np.maximum.at(shared, prompts.owners()[is_rounded_off], stops["tokens"][is_rounded_off])
    # A read ends on a step, but may be reported as a little less.
    short_of_a_step = -(read + rules.hidden_tokens) % rules.step
    ends_on_a_step = short_of_a_step < REPORTED_STEP
    most_rounded_off = rules.step + rules.tail_tokens + short_of_a_step
    fits = ends_on_a_step & (shared - read < most_rounded_off)
    return np.asarray(fits | (read == 0))


def _mark(
    recording: Recording, prompts: Prompts, rows: Ints, logged: Model, model: Model, setup: LogSetup
) -> set[int]:
    """Sets the breakpoints of these rows' prompts in place, and returns the marks in use."""
    if recording.outlined:
        if setup.auto_cache is False:
            _check_auto_is_known(prompts.of(rows), logged, setup)
        if model.rules.max_breakpoints < _MOST_INFERRED:
            _keep_one_marker(prompts.of(rows), model.rules.offer.is_rented)
    markers = [_translated(marker, model, setup) for marker in recording.markers]
    if needs_breakpoints(recording, rows, logged, model, setup):
        most = model.rules.max_breakpoints - bool(setup.auto_cache)
        prompts.stops["mark"][usual_breakpoints(recording, rows, model, most)] = (
            recording.added_marker
        )
    markers.insert(recording.added_marker, True)
    marks = set()
    for start in range(0, len(rows), _ROWS_AT_A_TIME):
        some = rows[start : start + _ROWS_AT_A_TIME]
        asked = Asked(prompts.of(some), markers, _automatic_markers(recording, some, logged))
        marks |= _set_breakpoints(asked, recording, some, model, setup)
    return marks


def _set_breakpoints(
    asked: Asked, recording: Recording, rows: Ints, model: Model, setup: LogSetup
) -> set[int]:
    """Does what `set_breakpoints` does, with errors that name the request or the setting."""
    try:
        return set_breakpoints(asked, model, client_of(setup))
    except RefusedError as error:
        message = f"{recording.log.place(rows[error.request])}: {error}"
        if error.marker is not None:
            message += f", or {wording.option('ttl')} for all"
        raise InputError(message) from None
    except InputError:  # a setting is at fault, and not a request
        with setup.locating():
            raise


def _automatic_markers(recording: Recording, rows: Ints, logged: Model) -> Ints:
    """Returns the number of each row's marker for the automatic breakpoint, or UNSAID."""
    if recording.outlined and logged.auto_cache:
        return np.full(len(rows), _NO_MARKER)  # the provider's own is among those inferred
    requests = recording.log.requests
    return np.where(requests.says_auto[rows], requests.auto[rows], UNSAID)


def _check_auto_is_known(prompts: Prompts, logged: Model, setup: LogSetup) -> None:
    """Raises InputError if an outline may have relied on `auto_cache`, which is turned off."""
    is_marked_at_end = prompts.stops["mark"][prompts.last_blocks()] != _NO_MARKER
    was_automatic = logged.auto_cache and logged.rules.has_breakpoints and is_marked_at_end.any()
    if was_automatic:
        with setup.locating("auto_cache"):
            raise InputError(
                f"usage does not show which breakpoints {logged.name} set itself, and which would "
                "be left. Replay the request bodies, or turn all caching off with `ttl: false`"
            )


def _keep_one_marker(prompts: Prompts, is_rented: bool) -> None:
    """Leaves one marker in each prompt, for a model that allows few.

    The others are only inferred from usage, so no request should be refused for having them. A
    rented object cannot grow with a history, and so is of use only on what requests share.
    """
    stops, indices = prompts.stops, prompts.indices()
    if is_rented:
        stops["mark"][indices[stops["slot"][indices] == NO_SLOT]] = _NO_MARKER
    is_marked = stops["mark"][indices] != _NO_MARKER
    owners = prompts.owners()[is_marked]
    is_spare = np.diff(owners, prepend=-1) == 0 if is_rented else np.diff(owners, append=-1) == 0
    stops["mark"][indices[is_marked][is_spare]] = _NO_MARKER


def _translated(marker: Marker | None, model: Model, setup: LogSetup) -> Marker:
    """Returns what a marker of the recording asks of the serving model."""
    if marker is None:  # the request cached nothing, and is marked only if `ttl` is stated
        return setup.ttl is not None
    # Another model may lack the logged lifetime, and usage shows only that one was the long one.
    if setup.model or marker == "long":
        return model.nearest_marker(marker)
    return marker
