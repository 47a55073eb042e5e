"""What a log says was billed."""

import numpy as np

from cachecast.billing.prices import PriceTable
from cachecast.billing.tariff import tariff_of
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
    prices, bands = _bands(logs)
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


def _bands(logs: Logs) -> tuple[PriceTable, Ints]:
    """Returns the prices of all the logged models, and each request's band among them."""
    log = logs.log
    lengths = log.requests.prompt_tokens
    bands = np.empty(log.requests.size, np.int64)
    tables: list[PriceTable] = []
    for number, model in enumerate(logs.models):
        rows = np.flatnonzero(log.requests.model == number)
        tariff = tariff_of(model, calendar_of(log))
        first_band = sum(table.bands for table in tables)
        band_in_tariff = tariff.first_bands(log.time[rows]) + tariff.steps_for(lengths[rows])
        bands[rows] = first_band + band_in_tariff
        tables.append(tariff.prices)
    return PriceTable.joined(tables), bands
