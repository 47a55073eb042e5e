"""Gives each span of unread tokens its cause. The kinds of cache only say what they found.

A stop's cover is the nearest stop at or after it that stores an entry. Had that entry been read,
the stop would have been read with it. A span is a run of unread stops with one cause.
"""

from typing import Any, NamedTuple

import numpy as np

from cachecast.cache import causes, usage
from cachecast.cache import stops as flag
from cachecast.cache.causes import NO_CAUSE, WAS_REPLACED, WAS_SENT
from cachecast.cache.entries import Memory
from cachecast.cache.inputs import KernelRules
from cachecast.core.arrays import Array, Ints
from cachecast.core.compiled import inline

_NONE = -1
# The two lowest bits of a slot's fingerprint. The second keeps it from being 0, which is no prefix.
_WAS_STORED, _IN_USE = 1, 2


class Extents(NamedTuple):
    """How far a request's prompt was read and written."""

    # Places in the array of stops.
    first: int
    first_unread: int
    end: int
    # Tokens from the start of the prompt.
    read_end: int
    long_end: int
    write_end: int


class _Cover(NamedTuple):
    """A stop's cover, and what the lookups found from there to the end of the prompt."""

    stop: int
    """The nearest stop that stores an entry, or _NONE."""
    under_minimum: bool
    """The nearest breakpoint was ignored, because its prefix is too short."""
    finding: int
    """Of the causes found at this stop and at later ones with a cover, the first in CAUSES."""


class _Survey(NamedTuple):
    """Facts about a whole prompt."""

    reusable: int
    """The tokens of its longest prefix that can recur."""
    longest_sent: int
    """Those of its longest unread prefix that was sent before."""
    varied: int
    """The bits of the labels by which its unread stops vary, of those never sent before."""


@inline
def explain(
    memory: Memory, rules: KernelRules, stops: Array, extents: Extents, misses: Ints
) -> int:
    """Adds the request's misses to `misses`, and returns the cause with the most tokens."""
    survey = _survey(memory, stops, extents)
    cover = _Cover(stop=_NONE, under_minimum=False, finding=causes.COLD)
    span_cause, span_segment, span_tokens = NO_CAUSE, 0, 0
    main_cause, most_tokens = NO_CAUSE, 0
    # From the end, since an entry further on would have served the stops before it too. The stop
    # of the hit is included, for what a grid rounds off it.
    last_read = max(extents.first_unread - 1, extents.first)
    for index in range(extents.end - 1, last_read - 1, -1):
        cover = _extended(cover, rules, stops[index], index)
        low, high = _unread_tokens(stops, extents, index)
        if high <= low:
            continue
        cause, segment = _cause(rules, stops, extents, index, cover, survey)
        # Neighbours with one cause are one span, named after its first segment.
        if cause != span_cause or (cause == causes.CHANGED and segment != span_segment):
            _close_span(misses, span_cause, span_segment)
            span_tokens = 0
        span_cause, span_segment = cause, segment
        _add_to_span(misses, extents, low, high)
        span_tokens += high - low
        if span_tokens >= most_tokens:
            main_cause, most_tokens = cause, span_tokens
    _close_span(misses, span_cause, span_segment)
    return main_cause


@inline
def _survey(memory: Memory, stops: Array, extents: Extents) -> _Survey:
    """Calls `_recall` on each unread stop, and returns the facts about the whole prompt."""
    reusable_tokens, longest_sent, varied_label_bits = 0, 0, 0
    for index in range(extents.first, extents.end):
        stop = stops[index]
        can_recur = stop["key"] != 0
        if can_recur:
            reusable_tokens = stop["tokens"]
        if index >= extents.first_unread:
            _recall(memory, stop)
            if stop["state"] & WAS_SENT:
                longest_sent = stop["tokens"]
            else:
                varied_label_bits |= stop["varies_by"]
    return _Survey(reusable_tokens, longest_sent, varied_label_bits)


@inline
def _recall(memory: Memory, stop: Any) -> None:
    """Adds to a stop's state what is known of its past, and notes that it was sent now."""
    sent = (stop["flags"] & flag.SENT) != 0
    stored = (stop["flags"] & flag.STORED) != 0
    if stop["key"] != 0 and stop["slot"] >= 0:
        # The stop has a slot, which knows better than the flags.
        last = np.int64(memory.sent[stop["slot"]])
        fingerprint = (np.int64(stop["key"] >> np.uint64(32)) & ~_WAS_STORED) | _IN_USE
        sent = (last & ~_WAS_STORED) == fingerprint
        stored = sent and (last & _WAS_STORED) != 0
        stores_now = (stop["state"] & causes.MUST_STORE) != 0
        memory.sent[stop["slot"]] = fingerprint + (stored or stores_now)  # sets _WAS_STORED
        if last != 0 and not sent:
            stop["state"] |= WAS_REPLACED
    if stop["flags"] & flag.REPLACED:
        stop["state"] |= WAS_REPLACED
    # A prefix that was once stored is not cold. Each sum swaps the cause and keeps the flags.
    if stored and stop["state"] & (causes.FINDING | causes.ONLY_NOTED) == causes.COLD:
        if stop["flags"] & flag.ELSEWHERE:
            stop["state"] += causes.ROUTED - causes.COLD
        else:
            stop["state"] += causes.EXPIRED - causes.COLD
    if sent:
        stop["state"] |= WAS_SENT


@inline
def _extended(cover: _Cover, rules: KernelRules, stop: Any, index: int) -> _Cover:
    """Returns the cover of a stop, given that of the stop after it."""
    nearest, under_minimum, finding = cover
    if rules.stores_every_prefix or stop["mark"]:
        under_minimum = stop["tokens"] < rules.min_tokens and not rules.stores_every_prefix
        if not under_minimum:
            nearest = index
    # Text that was edited or rounded off says nothing of the stops before it.
    is_edit_or_rounding = stop["key"] == 0 or stop["cause"] == causes.TOO_SHORT
    if nearest != _NONE and not (stop["flags"] & flag.WITHHELD and is_edit_or_rounding):
        finding = min(finding, stop["state"] & causes.FINDING)
    return _Cover(nearest, under_minimum, finding)


@inline
def _unread_tokens(stops: Array, extents: Extents, index: int) -> tuple[int, int]:
    """Returns where the stop's own tokens begin and end, as far as they repeat and went unread."""
    high = np.int64(stops[index]["tokens"])
    if index < extents.first_unread:
        # This is the stop of the hit, of which a grid may have read only a part.
        return extents.read_end, high  # type: ignore[return-value]
    if not stops[index]["flags"] & flag.REPEATS:
        return 0, 0
    if index == extents.first:
        return 0, high  # type: ignore[return-value]
    return np.int64(stops[index - 1]["tokens"]), high  # type: ignore[return-value]


@inline
def _cause(
    rules: KernelRules,
    stops: Array,
    extents: Extents,
    index: int,
    cover: _Cover,
    survey: _Survey,
) -> tuple[int, int]:
    """Returns why a stop's tokens went unread, and the segment to name."""
    stop = stops[index]
    segment = stop["segment"]
    if stop["flags"] & flag.UNNAMED:
        segment = 0
    longest = survey.reusable
    if stop["key"] == 0:
        longest = stops[extents.end - 1]["tokens"]
    rounded_off = index < extents.first_unread
    is_covered = cover.stop != _NONE
    if rounded_off or (cover.under_minimum and not is_covered) or longest < rules.min_tokens:
        return causes.TOO_SHORT, segment
    if stop["flags"] & flag.WITHHELD:
        if is_covered:
            return stop["cause"], segment  # its source has said why
    elif cover.finding == causes.COLD:
        # No lookup found a trace of an entry, which may be because something has changed.
        culprit = _culprit(stops, extents, index, max(cover.stop, index), survey.varied)
        if culprit != _NONE and cover.under_minimum and stop["state"] & WAS_SENT:
            # It is unchanged, and its own breakpoint would have served it but for the minimum.
            return causes.TOO_SHORT, segment
        if culprit != _NONE:
            return causes.CHANGED, stops[culprit]["segment"]
    elif cover.finding == causes.EXPIRED and survey.longest_sent < rules.min_tokens:
        return causes.TOO_SHORT, segment  # it never had an entry
    if is_covered:
        return cover.finding, segment
    return causes.UNMARKED, segment


@inline
def _culprit(stops: Array, extents: Extents, index: int, cover_index: int, varied: int) -> int:
    """Returns the stop whose variation keeps this one from being read, or _NONE."""
    stop = stops[index]
    # A new value of any other label is a first use of this stop's content, and not a change.
    changing_labels = ~np.int64(stop["first_use_by"])
    if varied & changing_labels:
        for other in range(extents.first_unread, cover_index + 1):
            if stops[other]["varies_by"] & changing_labels and not stops[other]["state"] & WAS_SENT:
                if other > index and _opens_first_conversation(stop, stops[other]):
                    return _NONE
                return other
    if stop["key"] == 0 and stop["flags"] & flag.REPLACED:
        # It never follows the same content twice, so the culprit may be a stop that was read.
        for other in range(extents.first, extents.first_unread):
            if stops[other]["varies_by"] & changing_labels:
                return other
    if (stop["state"] | stops[cover_index]["state"]) & WAS_REPLACED:
        return _replaced_stop(stops, extents, cover_index)
    return _NONE


@inline
def _opens_first_conversation(head: Any, later: Any) -> bool:
    """Returns whether `later` is a history, and `head` a head that was never sent before.

    Nothing has varied yet in that case, so the history is not to blame for the miss.
    """
    is_history = later["key"] != 0 and later["slot"] < 0
    return bool(is_history and head["slot"] >= 0 and not head["state"] & WAS_SENT)


@inline
def _replaced_stop(stops: Array, extents: Extents, cover_index: int) -> int:
    """Returns the first unread stop up to the cover whose content was replaced.

    Failing that, it returns the last stop there whose content can be replaced, or _NONE.
    """
    found = _NONE
    for index in range(extents.first, cover_index + 1):
        if stops[index]["flags"] & flag.CLOCK:
            found = index
            if index >= extents.first_unread and stops[index]["state"] & WAS_REPLACED:
                break
    return found


@inline
def _add_to_span(misses: Ints, extents: Extents, low: int, high: int) -> None:
    """Adds the tokens from `low` to `high` to the open span, by the class they are billed in.

    The open span is summed in the scratch row, until its segment is known.
    """
    span = misses[NO_CAUSE, 0]
    long = max(min(high, extents.long_end) - low, 0)
    written = max(min(high, extents.write_end) - low, 0)
    span[usage.LONG_WRITE] += long
    span[usage.WRITE] += written - long
    span[usage.UNCACHED] += high - low - written


@inline
def _close_span(misses: Ints, cause: int, segment: int) -> None:
    """Moves the open span, if there is one, from the scratch row to its cause and segment."""
    if cause == NO_CAUSE:
        return
    span = misses[NO_CAUSE, 0]
    for column in range(usage.WRITE, usage.UNCACHED + 1):
        misses[cause, segment, column] += span[column]
        span[column] = 0
    count_request(misses, cause, segment)


@inline
def next_request(misses: Ints) -> None:
    """Gives the request at hand a number of its own, by which `count_request` knows it."""
    misses[NO_CAUSE, 0, usage.LAST_COUNTED] += 1


@inline
def count_request(misses: Ints, cause: int, segment: int) -> None:
    """Counts the request at hand in a row of misses, unless it is counted there already."""
    number = misses[NO_CAUSE, 0, usage.LAST_COUNTED]
    if misses[cause, segment, usage.LAST_COUNTED] != number:
        misses[cause, segment, usage.LAST_COUNTED] = number
        misses[cause, segment, usage.MISSED_REQUESTS] += 1
