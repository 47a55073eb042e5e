"""What carries over when a log's requests go to another model or tier, and what does not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cachecast.core.arrays import Floats, Ints, spread_out
from cachecast.core.outlook import Outlook, Range
from cachecast.core.roles import FRAMING, SYSTEM, TOOLS
from cachecast.providers.model import Model
from cachecast.providers.tokenizers import Conversion, conversion
from cachecast.replaying.links import senders_of
from cachecast.replaying.models import is_same_cache
from cachecast.replaying.recording import Recording
from cachecast.replaying.threads import NONE
from cachecast.scenario.schema import LogSetup
from cachecast.wire.tokens.counter import counter_for

# Whoever sets breakpoints notices a prefix that this many conversations or lone requests share.
_NOTICED = 3
# That leaves one of the usual four for the end of a conversation.
_MOST_SHARED_BREAKPOINTS = 3


def token_conversion(
    recording: Recording, logged: Model, serving: Model, setup: LogSetup
) -> Conversion:
    """Returns what turns the log's counts into the serving model's, besides `token_scale`."""
    if "token_scale" in setup.model_fields_set:
        return Conversion()  # the user's own factor takes the place of the catalogue's
    if recording.log.has_bodies and not recording.log.is_billed:
        return Conversion(counter_for(serving).spread)  # no tokenizer has counted these
    if logged.tokenizer is None or serving.tokenizer is None:
        return Conversion()
    return conversion({logged.tokenizer: 1}, {serving.tokenizer: 1})


def loses_alike(logged: Model, serving: Model) -> bool:
    """Returns whether the two caches lose entries in the same way, so that logged fates hold."""
    was, now = logged.rules, serving.rules
    if (was.curve, was.early_losses, was.miss_rate) != (now.curve, now.early_losses, now.miss_rate):
        return False
    if logged.chance_misses is None:
        return is_same_cache(logged, serving) and serving.chance_misses is None
    return logged.chance_misses == serving.chance_misses


def keeps_chance_misses(logged: Model, serving: Model, outlook: Outlook) -> bool:
    """Returns whether what the logged cache missed by chance is missed on the serving one too.

    It is on any best-effort cache, though at best only on the same. It is not where hits are
    promised or the user states a rate.
    """
    if serving.chance_misses is None:
        return logged.chance_misses is None and is_same_cache(logged, serving)
    return not outlook.is_best or logged.chance_misses in (None, serving.chance_misses)


def may_hide_edits_as_chance(
    recording: Recording, logged: Model, serving: Model, setup: LogSetup
) -> bool:
    """Returns whether the move drops chance misses which, for all the usage shows, were edits."""
    if setup.rules.states_chance or recording.outlined is None:
        return False
    return logged.chance_misses is not None and serving.chance_misses is None


def shares_beyond_chance(
    recording: Recording, rows: Ints, logged: Model, setup: LogSetup, outlook: Outlook
) -> Floats:
    """Returns, for each of these requests, the share of its kind's misses that stay on any cache.

    Usage cannot tell a chance miss from another prompt. Misses beyond the most that the logged
    cache is known for are likely to be the latter.
    """
    listed = logged.chance_misses
    if listed is None or setup.rules.states_chance or recording.outlined is None:
        return np.zeros(len(rows))
    own = with_own_misses(recording, logged).chance_misses or listed
    lone_rate, later_rate = own.lone.likely, own.in_conversations.likely
    lone = Range(0, _beyond(lone_rate, listed.lone.worst), _beyond(lone_rate, listed.lone.likely))
    later = Range(0, _beyond(later_rate, listed.in_conversations.worst), 1)
    return np.where(recording.parents[rows] != NONE, later.at(outlook), lone.at(outlook))


def _beyond(rate: float, by_chance: float) -> float:
    """Returns the share of the misses at this rate that would be left without those by chance."""
    if rate <= by_chance:
        return 0
    return (rate - by_chance) / (1 - by_chance) / rate


def may_have_been_routed(recording: Recording, setup: LogSetup) -> bool:
    """Returns whether the losses in the log may be the work of the caches that the user states."""
    return setup.routing.caches > 1 and recording.log.is_billed


def with_own_misses(recording: Recording, serving: Model) -> Model:
    """Returns the model with the log's own rate of chance misses, if the log shows that."""
    if recording.estimates is None or serving.chance_misses not in recording.estimates.own_misses:
        return serving
    own = recording.estimates.own_misses[serving.chance_misses]
    return replace(serving, live_misses=own, batch_misses=own)


def miss_rates(
    recording: Recording,
    logged: Sequence[Model],
    serving: Sequence[Model],
    setup: LogSetup,
    outlook: Outlook,
) -> Floats | None:
    """Returns each request's chance to miss a live prefix, beyond what its stops say already.

    Returns None if no request has any.
    """
    estimates = recording.estimates
    if estimates is None and not any(model.miss_rate(outlook, True) for model in serving):
        return None  # all that is left is a rate for lone requests, which the model has itself
    rates = np.zeros(recording.log.requests.size)
    for number, (as_logged, as_served) in enumerate(zip(logged, serving, strict=True)):
        rows = recording.rows_by_model[number]
        rates[rows] = _rates_on(recording, rows, with_own_misses(recording, as_served), outlook)
        if estimates is None:
            continue
        lost = rows[estimates.lone_losses(rows, outlook)]
        rows = rows[estimates.holds_chance_misses[rows]]
        stay = keeps_chance_misses(as_logged, as_served, outlook)
        if stay and as_served.chance_misses == as_logged.chance_misses and as_served.chance_misses:
            rates[rows] = 0
        elif stay and as_logged.chance_misses:
            # The log's own misses are there already, so only those beyond them are added.
            own = _rates_on(recording, rows, with_own_misses(recording, as_logged), Outlook.LIKELY)
            rates[rows] = (rates[rows] - own).clip(0) / (1 - own).clip(1e-9)
        if not stay and as_logged.chance_misses:
            lost = lost[
                spread_out(shares_beyond_chance(recording, lost, as_logged, setup, outlook))
            ]
        rates[lost] = 1
    return rates if rates.any() else np.broadcast_to(0.0, len(rates))  # that takes no memory


def _rates_on(recording: Recording, rows: Ints, model: Model, outlook: Outlook) -> Floats:
    """Returns the model's miss rate for each of these requests."""
    lone, in_conversations = model.miss_rate(outlook), model.miss_rate(outlook, True)
    if lone == in_conversations:  # finding the conversations of a log of content takes time
        return np.full(len(rows), lone)
    return np.where(recording.parents[rows] != NONE, in_conversations, lone)


def needs_breakpoints(
    recording: Recording, rows: Ints, logged: Model, serving: Model, setup: LogSetup
) -> bool:
    """Returns whether these requests relied on a cache that works unasked, and now leave it."""
    if recording.outlined or is_same_cache(logged, serving) or not logged.caches_unasked:
        return False
    if setup.breakpoints is not None:
        return False
    if not serving.rules.has_breakpoints or (logged.auto_cache and serving.auto_cache):
        return False
    prompts = recording.prompts.of(rows)
    return not prompts.stops["mark"][prompts.indices()].any()


def usual_breakpoints(recording: Recording, rows: Ints, model: Model, most: int) -> Ints:
    """Returns the stops of these rows at which anyone would set a breakpoint, `most` in each.

    They end the tools and the system prompt, each prefix that several requests share, and a
    conversation so far.
    """
    prompts, links = recording.prompts, recording.extensions
    stops, owners = prompts.stops, prompts.owners()
    blocks = np.flatnonzero((stops["blocks"] > 0) & (stops["role"] != FRAMING))
    owner, recurs = owners[blocks], stops["key"][blocks] != 0
    is_last = np.diff(owner, append=-1) != 0

    senders = senders_of(stops[blocks], opens=links.parent[owner] == NONE)
    next_senders = np.where(is_last, 0, np.roll(senders, -1))
    ends_shared = (senders >= _NOTICED) & (next_senders < senders)
    is_head = recurs & np.isin(stops["role"][blocks], [TOOLS, SYSTEM])
    ends_head = is_head & (is_last | ~np.roll(is_head, -1))
    ends_conversation = is_last & (links.opener[owner] != NONE)
    ends_conversation &= not model.rules.offer.is_rented  # an object cannot grow with it

    shared = _last_few(blocks[ends_shared | ends_head], owners, _MOST_SHARED_BREAKPOINTS)
    chosen = _last_few(np.union1d(shared, blocks[ends_conversation]), owners, most)
    return chosen[np.isin(owners[chosen], rows)]


def _last_few(indices: Ints, owners: Ints, most: int) -> Ints:
    """Returns the last so many of these stops in each prompt."""
    owner = owners[indices]
    later_ones = owner.searchsorted(owner, side="right") - 1 - np.arange(len(owner))
    return np.asarray(indices[later_ones < most])
