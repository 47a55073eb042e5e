"""What a replay tells its user about settings that do not quite apply to the log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cachecast.billing.tariff import tariff_of
from cachecast.cache.stops import Prompts
from cachecast.cache.usage import UNCACHED
from cachecast.core import wording
from cachecast.core.notes import Topic, noted
from cachecast.core.quantities import counted, figure
from cachecast.providers import catalogue, price_list
from cachecast.providers.model import Model
from cachecast.replaying.compaction import remarks
from cachecast.replaying.marking import Marked
from cachecast.replaying.models import is_same_cache
from cachecast.replaying.moving import may_have_been_routed, needs_breakpoints
from cachecast.replaying.recording import Recording
from cachecast.scenario.schema import LogSetup
from cachecast.wire.tokens.counter import Counter, counter_for


def replay_notes(
    recording: Recording,
    marked: Marked,
    logged: Sequence[Model],
    serving: Sequence[Model],
    setup: LogSetup,
) -> list[str]:
    """Returns the recording's own notes, and those on replaying it under these settings."""
    notes = list(recording.notes)
    if recording.is_summary is not None:
        notes.append(remarks.ASSUMPTIONS)
    if "batch" not in setup.model_fields_set:
        notes += _lost_tier_notes(logged, serving)
    for number, (as_logged, model) in enumerate(zip(logged, serving, strict=True)):
        rows = recording.rows_by_model[number]
        if not is_same_cache(as_logged, model):
            notes += _moving_notes(recording, marked.prompts.of(rows), model)
        if needs_breakpoints(recording, rows, as_logged, model, setup):
            notes.append(
                f"{wording.ASSUMED_BREAKPOINTS} {model.name} sets breakpoints after the system "
                "prompt, after what several requests share, and at the end of a conversation."
            )
    if may_have_been_routed(recording, setup):
        notes.append(
            "Assumed: the logged requests all went to one cache, so routing adds misses to those "
            "in the log. If they were spread over these caches already, go by the best end of "
            "the range."
        )
    if recording.log.has_bodies and recording.log.is_billed:
        note = "Lengths within a prompt are estimated from its text, and scaled to its usage."
        notes.append(noted(note, Topic.BACKGROUND))
    elif recording.log.has_bodies:
        notes += map(_estimated_note, dict.fromkeys(map(counter_for, serving)))
    if setup.breakpoints and not any(model.rules.has_breakpoints for model in serving):
        notes.append("These models cache by themselves, so `breakpoints` changes nothing.")
    if setup.long_after and (recording.conversations.number < 0).all():
        notes.append("No conversation was found, so `long_after` changes nothing.")
    if any(model.rules.has_breakpoints for model in serving):
        notes += _breakpoint_notes(recording, marked, setup)
    return notes


def _estimated_note(counter: Counter) -> str:
    least, _, most = counter.spread
    return (
        f"Assumed: token counts are estimated offline, for {counter.name}. The provider's own "
        f"counts are usually {least:.2f} to {most:.2f} times as high."
    )


def _moving_notes(recording: Recording, prompts: Prompts, model: Model) -> Iterator[str]:
    """Yields what would make a move to this model turn out otherwise than the replay shows."""
    window = model.listing and price_list.context_window(model.listing)
    if window and (count := np.count_nonzero(prompts.stops["tokens"][prompts.end - 1] > window)):
        yield (
            f"{counted(int(count), 'prompt')} would exceed the {window:,} tokens that {model.name} "
            "takes; they are billed as if it took them."
        )
    if recording.log.start and not model.prices.as_of:
        then = model.prices.model_copy(update={"as_of": recording.log.start})
        earlier, today = (
            tariff_of(each).mean_prices(0).quoted()[UNCACHED]
            for each in (replace(model, prices=then), model)
        )
        if earlier != today:
            yield (
                f"On {model.name}, a million input tokens cost ${figure(earlier)} when the log "
                f"began, and cost ${figure(today)} now. To use today's prices, add "
                f"{wording.setting('prices.as_of', f'{catalogue.default_date():%Y-%m-%d}')}."
            )


def _lost_tier_notes(logged: Sequence[Model], serving: Sequence[Model]) -> Iterator[str]:
    """Yields a note for each logged service tier that the model which takes over does not have."""
    for as_logged, model in zip(logged, serving, strict=True):
        if is_same_cache(as_logged, model):
            continue
        for tier in as_logged.tiers:
            if tier not in model.tiers:
                yield (
                    f"{model.name} has no listed {tier} price, so that tier of the log is not kept."
                )


def _breakpoint_notes(recording: Recording, marked: Marked, setup: LogSetup) -> Iterator[str]:
    """Yields notes on assumed breakpoints, and on lifetimes that have no breakpoint to apply to."""
    if recording.outlined and setup.ttl is False and setup.head_ttl:
        yield (
            "Usage does not show the first breakpoint, so `head_ttl` keeps every breakpoint within "
            "the prefix that requests share."
        )
    if recording.log.markers_assumed:
        yield (
            "Assumed: each request has a breakpoint on its last whole block, since the trace "
            "shows none."
        )
    if (setup.ttl or setup.head_ttl) and not any(marked.marks):
        note = "No request has a breakpoint that a lifetime could be given to."
        if setup.auto_cache is not False:
            note += f" {wording.setting('auto_cache', 'true')} adds one at the end of each."
        yield note
    elif setup.head_ttl and setup.ttl is not False:
        is_marked = marked.prompts.marks() > 0
        breakpoints = np.add.reduceat(is_marked, recording.prompts.first, dtype=np.int32)
        if breakpoints.max() < 2:
            yield "No request has several breakpoints, so `head_ttl` changes nothing."
