"""What each logged request stood to lose: the longest prefix that it had sent before."""

from collections.abc import Sequence

import numpy as np

from cachecast.cache.usage import LONG_WRITE
from cachecast.core import keys
from cachecast.core.arrays import Bools, Floats, Ints, previous_alike
from cachecast.core.columns import Columns
from cachecast.providers.model import Model
from cachecast.replaying.models import are_grids, minimums
from cachecast.replaying.recording import Recording
from cachecast.replaying.situations import Situation, plain, situations
from cachecast.replaying.sizes import LONG, Sizes
from cachecast.replaying.threads import NONE


class Exposure(Columns):
    """For each request, a prefix that it could have read. No read count has a part in this."""

    tokens: Ints
    """The length of the prefix, or 0 if it has none."""
    head: Ints
    """The part of that which an edit of the history leaves."""
    gap: Floats
    """Seconds since the prefix was last sent."""
    alive: Floats
    """The chance that its entry outlived the gap, under the logged lifetimes."""
    situation: Ints
    plain: Ints
    """Its situation, were there no event."""
    is_history: Bools
    """The prefix is the history of an outlined conversation."""


def of_histories(sizes: Sizes, head: Ints | Floats, models: Sequence[Model]) -> Exposure:
    """Returns the exposure of the requests that continue a conversation, which have this head."""
    continues = (sizes.earlier > head) & ~sizes.requests.was_compacted
    was_long = (sizes.mark == LONG)[sizes.threads.before]
    minimum = minimums(models)[sizes.requests.model]
    return Exposure(
        tokens=sizes.earlier * (continues & (sizes.earlier >= minimum)),
        head=(head * continues).astype(np.int64),
        gap=sizes.gap,
        alive=_alive(models, sizes.requests.model, sizes.gap, was_long),
        situation=situations(sizes),
        plain=plain(sizes),
        is_history=continues,
    )


def of_shared_prefixes(recording: Recording, models: Sequence[Model], is_long: Bools) -> Exposure:
    """Returns the exposure that the keys of the stops show. `is_long` is by request."""
    log = recording.log
    tokens, sender = _longest_sent_before(recording, models)
    gap = np.where(sender == NONE, np.inf, log.time - log.time[sender])
    situation = np.full(len(tokens), Situation.LONE)
    if not recording.outlined:
        situation[recording.links.parent != NONE] = Situation.CALL
    return Exposure(
        tokens=tokens,
        head=np.zeros_like(tokens),
        gap=gap,
        alive=_alive(models, log.requests.model, gap, is_long[sender]),
        situation=situation,
        plain=situation,
        is_history=np.zeros(len(tokens), np.bool_),
    )


def of_content(recording: Recording, models: Sequence[Model]) -> Exposure:
    """Returns the exposure in a log of content. It shows its edits, so only chance is at stake."""
    requests = recording.log.requests
    writes_long = np.bincount(requests.model, requests.usage[:, LONG_WRITE]) > 0
    exposure = of_shared_prefixes(recording, models, writes_long[requests.model])
    is_best_effort = np.array([model.chance_misses is not None for model in models])
    exposure.tokens = exposure.tokens * is_best_effort[requests.model]
    return exposure


def of_outline(recording: Recording, sizes: Sizes, head: Ints, models: Sequence[Model]) -> Exposure:
    """Returns the exposure in a log of usage: a history, or else a head or a fixed prefix."""
    of_prefixes = of_shared_prefixes(recording, models, sizes.mark == LONG)
    exposure = of_histories(sizes, head, models)
    lacks_history = ~exposure.is_history
    for name, column in vars(exposure).items():
        setattr(exposure, name, np.where(lacks_history, getattr(of_prefixes, name), column))
    return exposure


def _longest_sent_before(recording: Recording, models: Sequence[Model]) -> tuple[Ints, Ints]:
    """Returns each request's longest prefix that was stored before, and who sent it last."""
    prompts, model = recording.prompts, recording.log.requests.model
    stops, counts = prompts.stops, prompts.end - prompts.first
    is_stored = are_grids(models)[model].repeat(counts) | (stops["mark"] > 0)
    is_stored &= stops["tokens"] >= minimums(models).astype(np.int32)[model].repeat(counts)
    stored = np.flatnonzero(is_stored & (stops["key"] != 0))
    owners = prompts.owners()[stored]
    before = previous_alike(keys.mix(stops["key"][stored], model[owners].view(np.uint64)))
    was_sent = np.flatnonzero((before != NONE) & (owners[before] != owners))

    tokens, sender = np.zeros(len(model), np.int64), np.full(len(model), NONE)
    # A prompt's stops go by length, so the last one that is assigned is its longest.
    tokens[owners[was_sent]] = stops["tokens"][stored[was_sent]]
    sender[owners[was_sent]] = owners[before[was_sent]]
    return tokens, sender


def _alive(models: Sequence[Model], numbers: Ints, gap: Floats, was_long: Bools) -> Floats:
    """Returns the chance that each entry outlived its gap. `numbers` has each one's model."""
    alive = np.zeros(len(gap))
    for number, model in enumerate(models):
        rows, rules = numbers == number, model.rules
        if rules.has_breakpoints:
            lifetime = np.where(was_long[rows], rules.lifetimes[-1], rules.lifetimes[0])
            alive[rows] = gap[rows] < lifetime
        else:
            ages, shares = np.array(rules.curve).T
            alive[rows] = np.interp(gap[rows], ages, shares, left=1)
    return alive
