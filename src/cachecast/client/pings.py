"""`keep_alive`: while a conversation or a fixed prefix sits idle, its prefix is sent again."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import WITHHELD, Prompts, clear_flag
from cachecast.client.batch import Batch, Outgoing, conversation_keys, merged
from cachecast.core import keys
from cachecast.core.arrays import (
    INSTANT,
    Array,
    Bools,
    Floats,
    Ints,
    Keys,
    owners,
    positions,
    time_order,
    zeros,
)
from cachecast.core.compiled import kernel
from cachecast.providers.model import Model
from cachecast.traffic.client_settings import KeepAlive

_NO_ROW = -1


class Pinging(NamedTuple):
    """How one workload pings."""

    keep_alive: KeepAlive | None
    until: float
    """When its pings stop, because traffic that is not simulated would end the silence."""


class _Idle(NamedTuple):
    """Requests that may be pinged yet, each cut down to the prefix that a ping sends."""

    batch: Batch
    pings_sent: Ints
    next_use: Floats
    """When the next request comes that keeps the same thing alive. Infinite if none is known."""


class Pinger:
    """Adds the pings to the batches of one replication.

    It cannot see the future: a ping is sent whether or not anyone comes back.
    """

    def __init__(self, workloads: Sequence[Pinging], models: Sequence[Model]) -> None:
        self._every = np.ones(len(workloads))
        self._max_pings = np.zeros(len(workloads), np.int64)
        for number, (keep_alive, _) in enumerate(workloads):
            if keep_alive:
                self._every[number] = keep_alive.every
                self._max_pings[number] = keep_alive.max_pings
        self._shortest_interval = min(self._every[self._max_pings > 0], default=math.inf)
        self._until = np.array([workload.until for workload in workloads])
        self._needs_mark = np.array([model.rules.has_breakpoints for model in models])
        self._minimum = np.array([max(model.rules.min_tokens, 1) for model in models])
        self._reply = np.array([model.ping_reply_tokens for model in models])
        self._idle: _Idle | None = None

    def with_pings(self, batch: Batch | None, before: float) -> Batch | None:
        """Returns the batch with the pings that are due before `before`, or None if both are empty.

        The batch must have all requests since the last call.
        """
        parts = []
        if batch:
            batch = batch.trimmed()
            parts.append(batch)
        candidates = self._candidates(batch)
        if candidates and (pings := self._due(candidates, before)):
            parts.append(pings)
        if not parts:
            return None
        return merged(parts)

    def _candidates(self, batch: Batch | None) -> _Idle | None:
        """Returns the requests that may need pings, in time order.

        They are those that were idle already, and then the batch's from workloads that ping.
        """
        if batch is not None and not self._max_pings.all():
            batch = batch.take(self._max_pings[batch.requests.workload] > 0)
        if batch is None or not batch.requests.size:
            return self._idle
        batch = self._cut_to_cached(batch)
        if self._idle is None:
            return self._long_idle(batch, _next_use([batch]))
        earlier, pings_sent, _ = self._idle
        next_use = _next_use([earlier, batch])
        new = self._long_idle(batch, next_use[len(pings_sent) :])
        return _Idle(
            batch=merged([earlier, new.batch]),
            pings_sent=np.concatenate([pings_sent, new.pings_sent]),
            next_use=np.concatenate([next_use[: len(pings_sent)], new.next_use]),
        )

    def _cut_to_cached(self, batch: Batch) -> Batch:
        """Returns the batch with each prompt cut down to its longest cached prefix, if any."""
        model = batch.requests.model
        end = np.empty(len(model), np.int64)
        _find_cached_ends(batch.prompts, model, self._needs_mark, self._minimum, end)
        return batch.with_prompts(batch.prompts._replace(end=end))

    def _long_idle(self, batch: Batch, next_use: Floats) -> _Idle:
        """Returns those of the new requests that are not used again too soon for any ping."""
        rows = np.flatnonzero(next_use - batch.requests.time >= self._shortest_interval)
        batch = batch.take(rows)
        _cut_histories(batch)
        return _Idle(batch.compacted(), zeros(len(rows)), next_use[rows])

    def _due(self, candidates: _Idle, before: float) -> Batch | None:
        """Returns the pings before that time, and keeps in `_idle` those that may need more."""
        requests = candidates.batch.requests
        every = self._every[requests.workload]
        has_cached_prefix = requests.end > requests.first
        max_pings = np.where(has_cached_prefix, self._max_pings[requests.workload], 0)
        next_use = candidates.next_use
        silent_until = np.minimum(np.minimum(next_use, self._until[requests.workload]), before)
        # A ping that is due just as the silence ends is not sent.
        intervals = np.ceil((silent_until - requests.time - INSTANT) / every) - 1
        pings_by_then = np.clip(intervals, 0, max_pings).astype(np.int64)

        still_idle = np.flatnonzero(np.isinf(next_use) & (pings_by_then < max_pings))
        self._idle = None
        if len(still_idle):
            batch = candidates.batch.take(still_idle).compacted()
            self._idle = _Idle(batch, pings_by_then[still_idle], next_use[still_idle])

        due = pings_by_then - candidates.pings_sent
        rows = owners(due)
        if not len(rows):
            return None
        ping_numbers = candidates.pings_sent[rows] + 1 + positions(due)
        times = requests.time[rows] + ping_numbers * every[rows]
        if (order := time_order(times)) is not None:
            rows, times = rows[order], times[order]
        pings = _as_pings(requests.take(rows), times, self._reply)
        return _unedited(Batch(pings, candidates.batch.stops))


def _cut_histories(batch: Batch) -> None:
    """Changes the batch's history columns so that no history ends after its cut prompt does."""
    requests, stops = batch
    last = requests.end - requests.first - 1
    has_history = requests.lineage != 0
    rows = np.flatnonzero(has_history & (requests.history_stop > last) & (last >= 0))
    if not len(rows):
        return
    history_end = requests.first[rows] + requests.history_stop[rows]
    lost = Prompts(requests.end[rows], history_end + 1, stops)
    lost_stops = stops[lost.indices()]

    def less(column: Ints, amounts: Array) -> Ints:
        """Returns a copy of the column, with the amounts taken off in `rows`."""
        column = column.copy()
        column[rows] -= amounts.astype(np.int64)
        return column

    requests.history_stop = less(requests.history_stop, lost.end - lost.first)
    requests.history_blocks = less(
        requests.history_blocks, np.bincount(lost.owners(), lost_stops["blocks"])
    )
    requests.history_calls = less(
        requests.history_calls, np.bincount(lost.owners(), lost_stops["messages"])
    )
    requests.history_tokens = less(
        requests.history_tokens, requests.history_tokens[rows] - stops["tokens"][lost.first - 1]
    )


def _kept_alive(batch: Batch) -> Keys:
    """Returns a key for what each request's pings keep alive.

    That is its conversation, or else its prefix together with where the client sends it.
    """
    requests = batch.requests
    in_conversation = requests.conversation > 0
    if in_conversation.all():
        return conversation_keys(requests)
    prefix = np.where(requests.end > requests.first, batch.stops["key"][requests.end - 1], 0)
    for address in (requests.model, requests.sticky_cache, requests.cache_key):
        prefix = keys.mix(prefix, address.view(np.uint64))
    return np.where(in_conversation, conversation_keys(requests), prefix)


def _next_use(batches: list[Batch]) -> Floats:
    """Returns `_Idle.next_use` for the requests of these batches, which follow one another."""
    times = np.concatenate([batch.requests.time for batch in batches])
    kept_alive = np.concatenate([_kept_alive(batch) for batch in batches])
    next_use = np.full(len(times), math.inf)
    last_rows = np.full(2 << len(times).bit_length(), _NO_ROW, np.int32)
    _find_next_uses(times, kept_alive, last_rows, next_use)
    return next_use


def _as_pings(requests: Outgoing, times: Floats, reply_by_model: Ints) -> Outgoing:
    """Turns the requests into pings at these times, in place, and returns them."""
    requests.time = times
    requests.is_ping = np.ones(len(times), np.bool_)
    requests.is_fated = requests.has_own_miss_rate = zeros(len(times), np.bool_)
    requests.miss_rate = zeros(len(times), np.float64)
    requests.output = reply_by_model[requests.model]
    requests.ticket = zeros(len(times))
    return requests


def _unedited(pings: Batch) -> Batch:
    """Returns the pings able to read what their requests stored, even if those could not read."""
    if not (pings.stops["flags"][pings.requests.end - 1] & WITHHELD).any():
        return pings
    pings = pings.compacted()  # the stops are shared with the requests
    clear_flag(pings.stops, pings.requests.end - 1, WITHHELD)
    return pings


@kernel
def _find_cached_ends(
    prompts: Prompts, models: Ints, needs_mark: Bools, minimum: Ints, ends: Ints
) -> None:
    """Sets `ends` to the end of each request's longest prefix that is cached and can recur.

    A request that has none gets an empty prompt. `needs_mark` and `minimum` are by model.
    """
    for i in range(len(ends)):
        ends[i] = prompts.first[i]
        model = models[i]
        for index in range(prompts.first[i], prompts.end[i]):
            stop = prompts.stops[index]
            is_stored = stop["tokens"] >= minimum[model] and (stop["mark"] or not needs_mark[model])
            if is_stored and stop["key"]:
                ends[i] = index + 1


@kernel
def _find_next_uses(times: Floats, kept_alive: Keys, last_rows: Array, next_use: Floats) -> None:
    """Sets `next_use` for each row whose key comes again.

    `last_rows` is an empty hash table for the last row of each key. Its size is a power of 2.
    """
    mask = len(last_rows) - 1
    for row in range(len(times)):
        place = np.int64(kept_alive[row]) & mask
        while last_rows[place] != _NO_ROW:
            if kept_alive[last_rows[place]] == kept_alive[row]:
                next_use[last_rows[place]] = times[row]
                break
            place = (place + 1) & mask
        last_rows[place] = row
