"""What a log says was billed."""

import numpy as np

from cachecast.billing.tariff import priced_together, tariff_of
from cachecast.cache.usage import CLASS_NAMES, CLASSES, INPUT
from cachecast.core.arrays import Ints, zeros
from cachecast.replaying.logs import Logs
from cachecast.replaying.source import calendar_of
from cachecast.studies.results.columns import finished, input_columns
from cachecast.studies.results.findings import Row

BILLED_COLUMNS = [
    *(f"billed_{name}_tokens" for name in CLASS_NAMES[INPUT]),
    *(f"billed_{name}" for name in ("effective_input_tokens", "input_cost", "cost")),
]


def billed_columns(logs: Logs) -> Row:
    """Returns the columns of the whole bill."""
    return billed_by_group(logs, zeros(logs.log.requests.size))[0]


def billed_by_group(logs: Logs, groups: Ints) -> list[Row]:
    """Returns the billed columns of each group, where `groups` has each request's group.

    Each request is priced by its own model and date.
    """
    requests = logs.log.requests
    tariffs = [tariff_of(model, calendar_of(logs.log)) for model in logs.models]
    prices, bands = priced_together(tariffs, requests.model, logs.log.time, requests.prompt_tokens)
    cells = groups * prices.bands + bands
    tokens = np.zeros((groups.max() + 1, prices.bands, CLASSES))
    for token_class, counts in enumerate(requests.usage.T):
        sums = np.bincount(cells, counts * requests.is_billed, minlength=tokens[..., 0].size)
        tokens[..., token_class] = sums.reshape(-1, prices.bands)
    rows = []
    for group_tokens in tokens:
        columns = input_columns(group_tokens, prices) | {"cost": float(prices.cost(group_tokens))}
        rows.append(finished({f"billed_{name}": value for name, value in columns.items()}))
    return rows
