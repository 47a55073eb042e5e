"""What every kind of cache does once it knows its hit: store, count and explain."""

import numpy as np

from cachecast.cache import records as r
from cachecast.cache.causes import Outcome, explain
from cachecast.cache.records import Policy, Requests, Tally
from cachecast.cache.table import ANYWHERE, MUST_STORE, Table, find, state_of, store
from cachecast.core.compiled import inline


@inline
def store_missing(
    table: Table, policy: Policy, requests: Requests, i: int, read: int, long_end: int
) -> None:
    now, end = requests.time[i], requests.end[i]
    written = (
        now + requests.delay[i] + (requests.stops[end - 1]["tokens"] - read) * requests.prefill[i]
    )
    last = end - 1 - (requests.stops[end - 1]["role"] == r.FRAMING)
    for index in range(requests.first[i], end):
        stop = requests.stops[index]
        if stop["state"] & MUST_STORE:
            long, ready = stop["tokens"] <= long_end, written
            if policy.whole_units and index < last:
                # At first it is only noted. The second request to send it stores it.
                noted = state_of(find(table, stop["key"], requests.cache[i]), now) != r.COLD
                ready = ready if noted else np.inf
            store(table, policy, stop["key"], requests.cache[i], now, ready, long)
            if policy.routed:
                store(table, policy, stop["key"], ANYWHERE, now, ready, long)


@inline
def settle(
    table: Table,
    policy: Policy,
    requests: Requests,
    i: int,
    outcome: Outcome,
    long_write: int,
    cacheable: int,
    rent: int,
    missed: bool,
    tally: Tally,
) -> None:
    """`missed` says whether anything that repeats went unread."""
    total = requests.stops[outcome.end - 1]["tokens"]
    row = requests.row[i]
    for size in tally.sizes:
        row += total > size
    held = max(outcome.read_end, outcome.long_end)
    read, write = held - long_write, outcome.write_end - held

    totals = tally.totals[row]
    totals[r.READ] += read
    totals[r.WRITE] += write
    totals[r.LONG_WRITE] += long_write
    totals[r.UNCACHED] += total - outcome.write_end
    totals[r.OUTPUT] += requests.output[i]
    if policy.rents:
        totals[r.STORAGE] += rent
    if requests.prefill[i]:
        totals[r.WAITED] += int((total - read) * requests.prefill[i] * 1e6 + 0.5)
    totals[r.CACHEABLE] += cacheable
    totals[r.REQUESTS] += 1
    totals[r.HITS] += read > 0
    totals[r.LONGEST] = max(totals[r.LONGEST], total)

    cause = r.NO_CAUSE
    if missed:
        cause = explain(table, policy, requests.stops, outcome, tally.misses[row])
    if long_write > 0 and outcome.read_end > outcome.long_end:
        # The long lifetime was paid for again, under a short entry that was read.
        cause = r.EXPIRED
        miss = tally.misses[row, cause, 0]
        miss[r.MISSED_REQUESTS] += 1
        miss[r.LONG_WRITE] += long_write
    if len(tally.each):
        each = tally.each[i]
        each[r.READ], each[r.WRITE], each[r.LONG_WRITE] = read, write, long_write
        each[r.UNCACHED], each[r.OUTPUT] = total - outcome.write_end, requests.output[i]
        each[r.STORAGE], each[r.CAUSE], each[r.ROW] = rent, cause, row
