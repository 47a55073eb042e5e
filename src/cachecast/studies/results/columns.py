"""The columns of a result that follow from its tokens and their prices."""

from collections.abc import Sequence

import numpy as np

from cachecast.analytic.cost import ClosedForm
from cachecast.billing import plain_prices
from cachecast.cache import records as r
from cachecast.core.arrays import Floats
from cachecast.studies.results.findings import Row

COLUMNS = """
variant model requests pings elapsed replications
hit_rate hit_rate_low hit_rate_high request_hit_rate token_hit_rate
read_tokens write_tokens long_write_tokens uncached_tokens output_tokens
cacheable_tokens effective_input_tokens
read_cost write_cost long_write_cost uncached_cost storage_cost input_cost output_cost
cost cost_low cost_high cost_p05 cost_p95 cost_without_cache saving saving_low saving_high
cost_difference cost_difference_low cost_difference_high
closed_form_cost assumed_hit_rate assumed_cost break_even_hit_rate
analytic_hit_rate analytic_cost poisson_hit_rate first_token queue_wait misses
""".split()


def ratio(above: float, below: float) -> float:
    return float(above / below) if below else 0.0


def tidy(value: float | np.number) -> float:
    """Without the noise in the last digits that sums of prices leave."""
    return float(f"{value:.13g}")


def input_columns(tokens: Floats, prices: Floats) -> Row:
    """`tokens` are by band and class."""
    counts = zip(r.CLASS_NAMES[: r.OUTPUT], tokens.sum(axis=0), strict=False)
    dollars = np.delete(tokens * prices, r.OUTPUT, axis=1)
    return {f"{name}_tokens": total for name, total in counts} | {
        "effective_input_tokens": (dollars / prices[:, r.UNCACHED, None]).sum(),
        "input_cost": dollars.sum(),
    }


def bill_columns(
    totals: Floats, prices: Floats, assumed_hit_rate: float | None, pings: Floats | None = None
) -> Row:
    """`totals` and `pings` are tallies by band, for one period."""
    pings = np.zeros_like(totals) if pings is None else pings
    tokens, sums = (totals + pings)[:, : r.CLASSES], totals.sum(axis=0)
    costs = (tokens * prices).sum(axis=0)
    without = (totals[:, : r.CLASSES] * plain_prices(prices)).sum()
    hit_rate = ratio(sums[r.READ], sums[r.CACHEABLE])
    form = _closed_form(totals, prices, without + (pings[:, : r.CLASSES] * prices).sum())
    return (
        dict.fromkeys(COLUMNS)
        | input_columns(tokens, prices)
        | {
            f"{name}_cost": cost
            for name, cost in zip([*r.CLASS_NAMES, "storage"], costs, strict=True)
        }
        | {
            "requests": sums[r.REQUESTS],
            "pings": pings[:, r.REQUESTS].sum(),
            "hit_rate": hit_rate,
            "request_hit_rate": ratio(sums[r.HITS], sums[r.REQUESTS]),
            "token_hit_rate": ratio(sums[r.READ], sums[: r.OUTPUT].sum()),
            "output_tokens": tokens[:, r.OUTPUT].sum(),
            "cacheable_tokens": sums[r.CACHEABLE],
            "cost": costs.sum(),
            "cost_without_cache": without,
            "saving": ratio(tidy(without) - tidy(costs.sum()), without),
            "closed_form_cost": form.cost(hit_rate),
            "assumed_hit_rate": assumed_hit_rate,
            "assumed_cost": None if assumed_hit_rate is None else form.cost(assumed_hit_rate),
            "break_even_hit_rate": form.break_even,
            "misses": [],
        }
    )


def _closed_form(totals: Floats, prices: Floats, plain_cost: float) -> ClosedForm:
    """With two lifetimes, w is the mix that was written."""
    written = totals[:, r.WRITE].sum() + totals[:, r.LONG_WRITE].sum()
    long_share = ratio(totals[:, r.LONG_WRITE].sum(), written)
    prefixes = totals[:, r.CACHEABLE] @ prices
    # Rent is counted as part of the price of a write.
    rent = ratio(
        totals[:, r.STORAGE] @ prices[:, r.STORAGE] * totals[:, r.CACHEABLE].sum(), written
    )
    return ClosedForm(
        all_written=(1 - long_share) * prefixes[r.WRITE]
        + long_share * prefixes[r.LONG_WRITE]
        + rent,
        all_read=prefixes[r.READ],
        uncached=prefixes[r.UNCACHED],
        rest=plain_cost - prefixes[r.UNCACHED],
    )


def miss_list(misses: Floats, prices: Floats, segments: Sequence[str | None]) -> list[Row]:
    """`misses` are by band, cause, segment and class. Their cost is what was paid above a read."""
    premium = prices[:, r.WRITE : r.OUTPUT] - prices[:, r.READ, None]
    costs = (misses[..., r.WRITE :] * premium[:, None, None]).sum(axis=(0, -1))
    counts = misses.sum(axis=0)
    rows = [
        {
            "cause": r.CAUSES[cause],
            "segment": segments[segment],
            "requests": tidy(counts[cause, segment, r.MISSED_REQUESTS]),
            "tokens": tidy(counts[cause, segment, r.WRITE :].sum()),
            "cost": tidy(costs[cause, segment]),
        }
        for cause, segment in np.argwhere(counts[..., r.WRITE :].any(axis=-1))
    ]
    return sorted(rows, key=lambda row: (row["cost"], row["tokens"]), reverse=True)


def finished(row: Row) -> Row:
    return {key: tidy(v) if isinstance(v, float | np.number) else v for key, v in row.items()}
