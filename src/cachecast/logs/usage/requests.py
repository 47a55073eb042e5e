"""From the numbers in a log's usage to requests. Every format with usage comes this way."""

import re
from dataclasses import replace

import numpy as np

from cachecast.cache.usage import LONG_WRITE, WRITE
from cachecast.core.arrays import Array, Bools, Ints
from cachecast.logs.reading import Reading
from cachecast.logs.rows import LoggedRequests
from cachecast.logs.usage.audit import Audit
from cachecast.logs.usage.normalise import ABSENT, Habits, normalised

_FAMILY = re.compile("claude|gemini|grok")


def billed_requests(
    audit: Audit,
    models: Ints,
    usually_included: Ints | None = None,
    has_own_key: Bools | None = None,
) -> LoggedRequests:
    """Returns a request for each of the audited rows, with its tokens and its other charges.

    `usually_included` takes the place of the layout's word on each row.
    """
    numbers, reading = audit.numbers, audit.reading
    reported = numbers.reported
    audit.refuse_strangers()
    audit.note_strangers()
    if usually_included is None:
        usually_included = np.full(numbers.size, as_habit(audit.layout.includes_cached))
    families = _families(reading)[models]
    # xAI now and then reports more cached tokens than a short prompt has.
    is_excess = (families == "grok") & (reported.read_within > reported.given_input)
    if is_excess.any() and not reading.options.cached:
        audit.note(is_excess, "with more cached tokens than input, billed as all read")
        reported = replace(
            reported, read_within=np.minimum(reported.read_within, reported.given_input)
        )
    stated = None if audit.layout.is_settled else reading.options.cached
    reading.takes_cached |= not audit.layout.is_settled
    habits = Habits(stated, usually_included, families)
    found = normalised(reported, habits, audit.fault)
    audit.note_misfit(found.misfit)
    audit.check_totals(found)
    audit.note_gaps(reported, found)

    if has_own_key is None:
        has_own_key = np.zeros(numbers.size, np.bool_)
    cost = numbers.stated_cost(has_own_key)
    is_billed = np.asarray(found.usage.any(axis=1))
    requests = LoggedRequests(
        line=audit.lines, model=models, usage=found.usage, is_billed=is_billed, has_output=is_billed
    )
    # Columns that are not assigned cost nothing to join and sort.
    if (lacks_lifetime := (reported.any_write > 0) & ~reported.has_lifetimes).any():
        requests.lacks_lifetime = lacks_lifetime
    if numbers.with_role("searches"):
        requests.searches = numbers.counts("searches").clip(0)
    if not np.isnan(cost).all():
        requests.cost, requests.has_cost = np.nan_to_num(cost), ~np.isnan(cost)
    if (reported.any_write == ABSENT).any() and not numbers.with_role("cache_cost"):
        requests.lacks_write_count = reported.any_write == ABSENT
    if numbers.with_role("cache_cost"):
        requests.cache_cost = np.nan_to_num(numbers.values("cache_cost"), posinf=0, neginf=0)
    return requests


def make_writes_long(requests: LoggedRequests, asks_for_long: Bools) -> None:
    """Gives the long lifetime to the writes of these requests, where their usage has none."""
    rows = asks_for_long & requests.lacks_lifetime
    if rows.any():
        requests.usage[rows, LONG_WRITE] = requests.usage[rows, WRITE]
        requests.usage[rows, WRITE] = 0
        requests.lacks_lifetime = requests.lacks_lifetime & ~rows


def as_habit(includes_cached: bool | None) -> int:
    """Returns a tool's habit as `Habits.usually_included` holds it."""
    return ABSENT if includes_cached is None else int(includes_cached)


def _families(reading: Reading) -> Array:
    """Returns, for each model met so far, its family if that counts in a way of its own."""
    matches = (_FAMILY.search((model.name or "").lower()) for model in reading.models)
    return np.array([match[0] if match else "" for match in matches])
