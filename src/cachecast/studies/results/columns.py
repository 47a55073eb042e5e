"""The columns of a result that follow from its tokens and their prices."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from cachecast.analytic.cost import ClosedForm
from cachecast.billing.prices import PriceTable
from cachecast.cache import usage
from cachecast.cache.usage import CLASS_NAMES
from cachecast.core.arrays import Floats
from cachecast.studies.results.findings import Row

COLUMNS = """
variant model requests pings elapsed replications
hit_rate hit_rate_low hit_rate_high request_hit_rate token_hit_rate
read_tokens write_tokens long_write_tokens uncached_tokens output_tokens
cacheable_tokens effective_input_tokens
read_cost write_cost long_write_cost uncached_cost storage_cost input_cost output_cost
cost cost_low cost_high cost_best cost_worst cost_p05 cost_p95
cost_without_cache saving saving_low saving_high saving_best saving_worst unread_write_cost
cost_difference cost_difference_low cost_difference_high
closed_form_cost assumed_hit_rate assumed_cost break_even_hit_rate
analytic_hit_rate analytic_cost poisson_hit_rate first_token queue_wait misses new_text_cost
peak_requests_per_minute peak_input_tokens_per_minute peak_output_tokens_per_minute
peak_requests_per_minute_p95 peak_input_tokens_per_minute_p95 peak_output_tokens_per_minute_p95
busiest_cache_share busiest_cache_requests_per_minute busiest_cache_input_tokens_per_minute
busiest_cache_output_tokens_per_minute busiest_cache_requests_per_minute_p95
busiest_cache_input_tokens_per_minute_p95 busiest_cache_output_tokens_per_minute_p95
first_token_p50 first_token_p95 first_token_p50_without_cache first_token_p95_without_cache
""".split()


def ratio(above: float, below: float) -> float:
    """Returns the quotient, or 0 if there is nothing to divide by."""
    if not below:
        return 0.0
    return float(above / below)


def tidy(value: float | np.number) -> float:
    """Returns the value without the noise in its last digits that sums of prices leave."""
    return float(f"{value:.13g}")


def finished(row: Row) -> Row:
    """Returns the row with all its numbers tidy."""
    numbers = {key: value for key, value in row.items() if isinstance(value, float | np.number)}
    return row | {key: tidy(value) for key, value in numbers.items()}


def input_columns(tokens: Floats, prices: PriceTable) -> Row:
    """Returns the input's tokens by class and its cost, given all tokens by band and class."""
    counts = zip(CLASS_NAMES[usage.INPUT], tokens.sum(axis=0), strict=False)
    return {f"{name}_tokens": total for name, total in counts} | {
        "effective_input_tokens": float(prices.effective_input_tokens(tokens)),
        "input_cost": float(prices.input_cost(tokens)),
    }


def bill_columns(
    requests: Floats,
    pings: Floats,
    prices: PriceTable,
    assumed_hit_rate: float | None,
    rent_is_fixed: bool = False,
) -> Row:
    """Returns a row of every column, filled in as far as the totals decide and otherwise None.

    `requests` and `pings` are the totals of each, by band.
    """
    tokens = requests + pings
    sums = requests.sum(axis=0)
    cost = float(prices.cost(tokens))
    without_cache = float(prices.cost_without_cache(requests))
    hit_rate = ratio(sums[usage.READ], sums[usage.CACHEABLE])
    form = closed_form(requests, prices, without_cache + float(prices.cost(pings)), rent_is_fixed)
    row = dict.fromkeys(COLUMNS) | input_columns(tokens, prices)
    for name, class_cost in zip([*CLASS_NAMES, "storage"], prices.by_class(tokens), strict=True):
        row[f"{name}_cost"] = class_cost
    if assumed_hit_rate is not None:
        row |= {"assumed_hit_rate": assumed_hit_rate, "assumed_cost": form.cost(assumed_hit_rate)}
    row |= {
        "requests": sums[usage.REQUESTS],
        "pings": pings[:, usage.REQUESTS].sum(),
        "hit_rate": hit_rate,
        "request_hit_rate": ratio(sums[usage.HITS], sums[usage.REQUESTS]),
        "token_hit_rate": ratio(sums[usage.READ], sums[usage.INPUT].sum()),
        "output_tokens": tokens[:, usage.OUTPUT].sum(),
        "cacheable_tokens": sums[usage.CACHEABLE],
        "cost": cost,
        "unread_write_cost": prices.unread_write_cost(tokens),
        "cost_without_cache": without_cache,
        "saving": _saving(cost, without_cache),
        "closed_form_cost": form.cost(hit_rate),
        "break_even_hit_rate": form.break_even,
        "misses": [],
    }
    return row | ends_columns(row)


def ends_columns(row: Row, ends: Iterable[Sequence[float]] = ()) -> Row:
    """Returns the best and the worst of the row's cost and saving.

    `ends` has its cost at each end of its range, paired with that of no cache there.
    """
    pairs = [(row["cost"], row["cost_without_cache"]), *ends]
    costs = [cost for cost, _ in pairs]
    savings = [_saving(cost, without_cache) for cost, without_cache in pairs]
    return {
        "cost_best": min(costs),
        "cost_worst": max(costs),
        "saving_best": max(savings),
        "saving_worst": min(savings),
    }


def difference_from(row: Row, other: Row | None) -> Row:
    """Returns the row's `cost_difference` from one that was measured apart, with its interval."""
    columns = dict.fromkeys(["cost_difference", "cost_difference_low", "cost_difference_high"])
    if other is None:
        return columns
    columns["cost_difference"] = difference = row["cost"] - other["cost"]
    if row["cost_high"] is not None and other["cost_high"] is not None:
        margin = math.hypot(row["cost_high"] - row["cost"], other["cost_high"] - other["cost"])
        columns["cost_difference_low"] = difference - margin
        columns["cost_difference_high"] = difference + margin
    return finished(columns)


def _saving(cost: float, without_cache: float) -> float:
    return ratio(tidy(without_cache) - tidy(cost), without_cache)


def closed_form(
    totals: Floats, prices: PriceTable, plain_cost: float, rent_is_fixed: bool
) -> ClosedForm:
    """Returns the form that gives the cost of these totals at any hit rate.

    `plain_cost` is their cost with no cache. With two lifetimes, a write is priced at the mix of
    short and long writes in the totals.
    """
    sums = totals.sum(axis=0)
    written = sums[usage.WRITE] + sums[usage.LONG_WRITE]
    long_share = ratio(sums[usage.LONG_WRITE], written)
    prefixes = prices.cost_in_each_class(totals[:, usage.CACHEABLE])
    writes = (1 - long_share) * prefixes[usage.WRITE] + long_share * prefixes[usage.LONG_WRITE]
    # Rent is part of the price of a write, unless reads extend the objects and so pay it too.
    rent = rent_of_reads = prices.by_class(totals)[usage.STORAGE]
    if not rent_is_fixed:
        rent, rent_of_reads = rent * ratio(sums[usage.CACHEABLE], written), 0
    return ClosedForm(
        all_written=writes + rent,
        all_read=prefixes[usage.READ] + rent_of_reads,
        uncached=prefixes[usage.UNCACHED],
        rest=plain_cost - prefixes[usage.UNCACHED],
    )
