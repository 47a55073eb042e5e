"""Adds a served request to the tally."""

from typing import NamedTuple

from cachecast.cache import usage
from cachecast.cache.causes import EXPIRED, NO_CAUSE
from cachecast.cache.entries import Memory
from cachecast.cache.explain import Extents, count_request, explain, next_request
from cachecast.cache.inputs import KernelRequests, KernelRules
from cachecast.cache.usage import Tally
from cachecast.core.compiled import inline


class Charges(NamedTuple):
    """What a request used besides its extents."""

    long_write: int
    """Tokens written for long. They may include some that were there for the short lifetime."""
    cacheable: int
    rent: int
    """Token-minutes."""


@inline
def tally_row(requests: KernelRequests, i: int, tally: Tally) -> int:
    """Returns request i's row of the tally, which is further down if its prompt is long."""
    total = requests.stops[requests.end[i] - 1]["tokens"]
    row = int(requests.row[i])
    for length in tally.long_prompts:
        row += total > length
    return row


@inline
def count(
    memory: Memory,
    rules: KernelRules,
    requests: KernelRequests,
    i: int,
    extents: Extents,
    charges: Charges,
    missed: bool,
    tally: Tally,
) -> None:
    """Adds request i to the tally: its tokens, its misses, and its outcome if that is wanted.

    `missed` says whether anything that repeats went unread.
    """
    total = requests.stops[extents.end - 1]["tokens"]
    row = tally_row(requests, i, tally)
    # A prompt's tokens go in this order: read, written for long, written for short, uncached.
    before_short_write = max(extents.read_end, extents.long_end)
    read = before_short_write - charges.long_write
    write = extents.write_end - before_short_write
    uncached = total - extents.write_end

    totals = tally.totals[row]
    totals[usage.READ] += read
    totals[usage.WRITE] += write
    totals[usage.LONG_WRITE] += charges.long_write
    totals[usage.UNCACHED] += uncached
    totals[usage.OUTPUT] += requests.output[i]
    if rules.pays_rent:
        totals[usage.STORAGE] += charges.rent
    if requests.prefill[i]:
        totals[usage.WAITED] += int((total - read) * requests.prefill[i] * 1e6 + 0.5)
    totals[usage.CACHEABLE] += charges.cacheable
    totals[usage.REQUESTS] += 1
    totals[usage.HITS] += read > 0
    totals[usage.LONGEST] = max(totals[usage.LONGEST], total)
    totals[usage.LONGEST_CACHED] = max(totals[usage.LONGEST_CACHED], extents.write_end)

    cause = NO_CAUSE
    if missed:
        next_request(tally.misses[row])
        cause = explain(memory, rules, requests.stops, extents, tally.misses[row])
    if charges.long_write > 0 and extents.read_end > extents.long_end:
        # The long lifetime was paid for again, under a short entry that was read.
        cause = EXPIRED
        if not missed:
            next_request(tally.misses[row])
        count_request(tally.misses[row], cause, 0)
        tally.misses[row, cause, 0, usage.LONG_WRITE] += charges.long_write

    if len(tally.outcomes.row):
        tokens = tally.outcomes.tokens[i]
        tokens[usage.READ] = read
        tokens[usage.WRITE] = write
        tokens[usage.LONG_WRITE] = charges.long_write
        tokens[usage.UNCACHED] = uncached
        tokens[usage.OUTPUT] = requests.output[i]
        tokens[usage.STORAGE] = charges.rent
        tally.outcomes.cause[i] = cause
        tally.outcomes.row[i] = row
