"""Gives each span of unread tokens its cause. The kinds of cache only say what they found."""

from typing import Any, NamedTuple

import numpy as np

from cachecast.cache.records import (
    CHANGED,
    CLOCK,
    COLD,
    DENIED,
    ELSEWHERE,
    EXPIRED,
    LONG_WRITE,
    MISSED_REQUESTS,
    NO_CAUSE,
    REPEATS,
    REPLACED,
    ROUTED,
    SENT,
    STORED,
    TOO_SHORT,
    UNCACHED,
    UNMARKED,
    UNNAMED,
    WRITE,
    Policy,
)
from cachecast.cache.table import MUST_STORE, STATE, Table
from cachecast.core.arrays import Array, Ints
from cachecast.core.compiled import inline

# Added to a stop's state.
_SENT, _REPLACED, FIRST_USE = 32, 64, 128


class Outcome(NamedTuple):
    """How a request was served. Tokens are read, long-written and written up to these ends."""

    first: int
    unread: int  # the first stop past the hit
    end: int
    read_end: int
    long_end: int
    write_end: int


@inline
def _recall(table: Table, stop: Any) -> None:
    """Adds to a stop's state what is known of its past, and notes that it was sent now."""
    sent, stored = (stop["flags"] & SENT) != 0, (stop["flags"] & STORED) != 0
    if stop["key"] != 0 and stop["slot"] >= 0:
        last = np.int64(table.sent[stop["slot"]])
        fingerprint = np.int64(stop["key"] >> np.uint64(32)) & ~1 | 2
        sent = last & ~1 == fingerprint
        stored = sent and last & 1 == 1
        stores = (stop["state"] & MUST_STORE) != 0
        table.sent[stop["slot"]] = fingerprint + (stored or stores)
        if last != 0 and not sent:
            stop["state"] |= _REPLACED
    if stop["flags"] & REPLACED:
        stop["state"] |= _REPLACED
    if stored and stop["state"] & (STATE | FIRST_USE) == COLD:
        stop["state"] += (ROUTED if stop["flags"] & ELSEWHERE else EXPIRED) - COLD
    if sent:
        stop["state"] |= _SENT


@inline
def _culprit(stops: Array, outcome: Outcome, index: int, cover: int, varied: int) -> int:
    """The stop whose variation keeps this one from being read, or -1."""
    foreign = ~np.int64(stops[index]["scope"])
    if varied & foreign:
        for other in range(outcome.unread, cover + 1):
            if stops[other]["varies"] & foreign and not stops[other]["state"] & _SENT:
                # Nothing has varied yet when the first of all conversations opens.
                is_history = stops[other]["key"] != 0 and stops[other]["slot"] < 0
                first_use = stops[index]["slot"] >= 0 and not stops[index]["state"] & _SENT
                return -1 if is_history and other > index and first_use else other
    culprit = -1
    if (stops[index]["state"] | stops[cover]["state"]) & _REPLACED:
        for other in range(outcome.first, cover + 1):
            if stops[other]["flags"] & CLOCK:
                culprit = other
                if other >= outcome.unread and stops[other]["state"] & _REPLACED:
                    break
    return culprit


@inline
def _add(miss: Ints, outcome: Outcome, low: int, high: int) -> None:
    long = max(min(high, outcome.long_end) - low, 0)
    written = max(min(high, outcome.write_end) - low, 0)
    miss[LONG_WRITE] += long
    miss[WRITE] += written - long
    miss[UNCACHED] += high - low - written


@inline
def explain(table: Table, policy: Policy, stops: Array, outcome: Outcome, misses: Ints) -> int:
    """Adds the request's misses to `misses`, and returns the cause with the most tokens."""
    reusable, varied = 0, 0
    for index in range(outcome.first, outcome.end):
        stop = stops[index]
        if stop["key"] != 0:
            reusable = stop["tokens"]
        if index >= outcome.unread:
            _recall(table, stop)
            if not stop["state"] & _SENT:
                varied |= stop["varies"]

    cover, ignored, found = -1, False, COLD
    run_cause, run_segment, run_requests = NO_CAUSE, 0, 0
    run_tokens, most_tokens, main_cause = 0, 0, NO_CAUSE
    # From the end, since an entry further on would have served the stops before it too.
    for index in range(outcome.end - 1, max(outcome.unread - 1, outcome.first) - 1, -1):
        stop = stops[index]
        if policy.grid or stop["mark"]:
            ignored = stop["tokens"] < policy.min_tokens and not policy.grid
            cover = cover if ignored else index
        if cover >= 0 and not (stop["flags"] & DENIED and stop["key"] == 0):
            found = min(found, stop["state"] & STATE)
        low = stops[index - 1]["tokens"] if index > outcome.first else 0
        high = stop["tokens"]
        if index < outcome.unread:
            low = outcome.read_end  # what a grid rounds off the hit
        elif not stop["flags"] & REPEATS:
            continue
        if high <= low:
            continue

        cause = found if cover >= 0 else UNMARKED
        segment = 0 if stop["flags"] & UNNAMED else stop["segment"]
        if (
            index < outcome.unread
            or (ignored and cover < 0)
            or (reusable if stop["key"] else stops[outcome.end - 1]["tokens"]) < policy.min_tokens
        ):
            cause = TOO_SHORT
        elif stop["flags"] & DENIED:
            cause = stop["cause"] if cover >= 0 else cause
        elif found == COLD:
            culprit = _culprit(stops, outcome, index, max(cover, index), varied)
            if culprit >= 0 and ignored and stop["state"] & _SENT:
                cause = TOO_SHORT
            elif culprit >= 0:
                cause, segment = CHANGED, stops[culprit]["segment"]

        # Neighbours with one cause are one span, named after its first segment.
        if cause != run_cause or (cause == CHANGED and segment != run_segment):
            run_tokens = 0
            run_requests = _close(misses, run_cause, run_segment, run_requests)
        run_cause, run_segment = cause, segment
        _add(misses[NO_CAUSE, 0], outcome, low, high)
        run_tokens += high - low
        if run_tokens >= most_tokens:
            most_tokens, main_cause = run_tokens, cause
    _close(misses, run_cause, run_segment, run_requests)
    return main_cause


@inline
def _close(misses: Ints, cause: int, segment: int, counted: int) -> int:
    """Books the open span. `counted` has a bit per cause for which the request counts already."""
    if cause == NO_CAUSE:
        return counted
    span = misses[NO_CAUSE, 0]
    for column in range(WRITE, UNCACHED + 1):
        misses[cause, segment, column] += span[column]
        span[column] = 0
    if segment > 0 or not counted & (1 << cause):
        misses[cause, segment, MISSED_REQUESTS] += 1
    return counted | (1 << cause) if segment == 0 else counted
