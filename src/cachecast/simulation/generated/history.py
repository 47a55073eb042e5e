"""What a scenario's history comes to, on its models and with its traffic."""

from collections.abc import Sequence
from dataclasses import replace

from cachecast.core.errors import InputError
from cachecast.core.quantities import MOST_TOKENS
from cachecast.providers.markers import LONG
from cachecast.providers.model import Model
from cachecast.scenario.parts import Part
from cachecast.traffic.conversations.dialogue import Thread
from cachecast.traffic.history import Breakpoints, History
from cachecast.traffic.segment import Segment, history_at


def history_of(part: Part, models: Sequence[Model]) -> History | None:
    """Returns the part's history if it has one, or raises InputError if that cannot be sent."""
    position = history_at(part.prompt)
    if position is None:
        if part.settings.long_after and part.role is None:
            raise InputError("needs a history: a segment with `adds`", "long_after")
        return None
    segment = part.prompt[position]
    assert segment.adds
    try:
        _check_length(part, segment)
    except InputError as error:
        raise error.under("prompt", position, "adds") from None
    history = History(
        adds=segment.adds,
        blocks=segment.block_count,
        trim=segment.trim,
        compact=segment.compact,
        lifetime=min(_lifetime(segment, model) for model in models),
    )
    if not segment.cache:
        return history
    wanted = segment.breakpoints or Breakpoints()
    if not wanted.stride:
        return replace(history, last=wanted.last)
    strides = wanted.strides or _spare_breakpoints(part, wanted, models)
    return replace(history, last=wanted.last, stride=wanted.stride, strides=strides)


def _lifetime(segment: Segment, model: Model) -> float:
    if model.offered_mark(segment.cache) == LONG:
        return model.rules.lifetimes[-1]
    return model.rules.lifetimes[0]


def _spare_breakpoints(part: Part, wanted: Breakpoints, models: Sequence[Model]) -> int:
    """Returns how many breakpoints the other segments and the last calls leave, or else 1."""
    on_other_segments = sum(1 for segment in part.prompt if segment.cache) - 1
    at_the_end = max(wanted.last, bool(part.settings.auto_cache))
    limit = min(model.rules.max_breakpoints for model in models)
    return max(limit - on_other_segments - at_the_end, 1)


def _check_length(part: Part, segment: Segment) -> None:
    thread: Thread | None = part.traffic.thread
    if thread is None:
        raise InputError("a history needs conversations, or a suite with `calls`")
    if part.role:
        thread = thread.children[part.role]
    others = sum(other.tokens.mean for other in part.prompt)
    longest = (others + _mean_final_length(part, segment, thread)) * part.settings.token_scale
    if longest > MOST_TOKENS:
        raise InputError(
            f"a prompt would grow to about {longest:,.0f} tokens, past the limit of "
            f"{MOST_TOKENS:,}; give the history a `trim` or a `compact`"
        )


def _mean_final_length(part: Part, segment: Segment, thread: Thread) -> float:
    """Returns about how long the history of a usual conversation gets, and no more than that."""
    assert segment.adds
    added = thread.turn_count.mean * segment.adds.mean
    replies = (thread.turn_count.mean - 1) * part.settings.output_tokens.mean
    if thread.tools:
        steps = thread.turn_count.mean * thread.mean_steps
        added += steps * thread.tools.result.mean
        replies += steps * (thread.tools.output_tokens or part.settings.output_tokens).mean
    whole = added + replies
    if segment.compact:
        return min(whole, segment.compact.at)
    if segment.trim and segment.trim.keep:
        return whole * min(segment.trim.keep / thread.mean_calls, 1)
    if segment.trim and segment.trim.at:
        return min(whole, segment.trim.at)
    return whole
