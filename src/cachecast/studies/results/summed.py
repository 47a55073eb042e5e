"""The rows of results for totals, which are added up and never simulated."""

from typing import NamedTuple

import numpy as np

from cachecast.cache import usage
from cachecast.cache.usage import CLASS_NAMES, INPUT, READ, UNCACHED
from cachecast.core.arrays import Array, Ints
from cachecast.logs.combined import CombinedLog
from cachecast.logs.models import shown_name
from cachecast.logs.rows import LoggedRequests
from cachecast.replaying.bill import Bill
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.models import are_grids
from cachecast.scenario.schema import BASELINE
from cachecast.studies.results.billed import BILLED_COLUMNS, LOG_COLUMNS, add_fixed
from cachecast.studies.results.columns import COLUMNS, bill_columns, finished, ratio
from cachecast.studies.results.findings import Row

GROUPINGS = ("model", "key", "day", "source")

_NO_NAME = "(none)"
_NO_ROWS = np.zeros(0, np.int64)


class _Part(NamedTuple):
    """The rows of a log that have prices, or those that have none."""

    log: CombinedLog
    model_names: list[str]

    def labels(self, by: str) -> Array:
        """Returns the name of each row's group."""
        log, requests = self.log, self.log.requests
        if by == "day" and log.start:
            return np.datetime_as_string(requests.micros.astype("datetime64[us]"), unit="D")
        names, numbers = {
            "model": (self.model_names, requests.model),
            "key": ([name or _NO_NAME for name in log.api_keys], requests.api_key),
            "day": ([_NO_NAME], np.zeros_like(requests.model)),
            "source": ([path.name for path in log.files], requests.file),
        }[by]
        return np.array(names).take(numbers)

    def rows_by_label(self, by: str) -> dict[str, Ints]:
        """Returns the rows of each group."""
        labels, groups, sizes = np.unique(self.labels(by), return_inverse=True, return_counts=True)
        rows = np.split(groups.argsort(kind="stable"), sizes.cumsum()[:-1])
        return dict(zip(labels.tolist(), rows, strict=True))


class Sums:
    """Adds up a ledger that has no single request with a price."""

    def __init__(self, ledger: Ledger, assumed_hit_rate: float | None) -> None:
        self._prices = ledger.sums and _Prices(ledger.sums, assumed_hit_rate)
        self._priced = self._unpriced = None
        if ledger.sums:
            self._priced = _Part(ledger.sums.log, [model.name for model in ledger.sums.models])
        if ledger.unpriced:
            self._unpriced = _Part(ledger.unpriced, list(map(shown_name, ledger.unpriced.models)))

    def whole(self) -> Row:
        """Returns the row of everything."""
        priced, unpriced = (
            np.arange(part.log.requests.size) if part else _NO_ROWS
            for part in (self._priced, self._unpriced)
        )
        return self._row(priced, unpriced)

    def rows_by(self, by: str) -> list[Row]:
        """Returns a row for each group: the days in order, and others from the dearest on."""
        priced, unpriced = (
            part.rows_by_label(by) if part else {} for part in (self._priced, self._unpriced)
        )
        rows: list[Row] = []
        for label in sorted(priced | unpriced):
            row = self._row(priced.get(label, _NO_ROWS), unpriced.get(label, _NO_ROWS))
            rows.append({"variant": BASELINE, by: label} | row | {by: label})
        if by != "day":
            rows.sort(key=lambda row: (-(row["cost"] or 0), -(row["logged_cost"] or 0)))
        return rows

    def _row(self, priced: Ints, unpriced: Ints) -> Row:
        """Returns the row of these rows of the two parts."""
        row: Row = dict.fromkeys([*COLUMNS, *BILLED_COLUMNS, *LOG_COLUMNS])
        if self._prices and len(priced):
            row |= self._prices.columns(priced)
        taken, models = [], []
        for part, rows in ((self._priced, priced), (self._unpriced, unpriced)):
            if part and len(rows):
                taken.append(part.log.requests.take(rows))
                models += [part.model_names[number] for number in np.unique(taken[-1].model)]
                is_dated = part.log.start is not None
        requests = LoggedRequests.joined(taken)
        row |= _counted_columns(requests, has_prices=len(priced) > 0)
        row["unpriced_requests"] = taken[-1].least_count if len(unpriced) else 0
        row["unbilled_requests"] = 0
        row["elapsed"] = float(np.ptp(requests.micros)) / 1e6 if is_dated else None
        names = {"variant": BASELINE, "model": ", ".join(dict.fromkeys(models)), "misses": []}
        return finished(row | names)


class _Prices:
    """Gives the closed form's columns for any of a bill's rows."""

    def __init__(self, bill: Bill, assumed_hit_rate: float | None) -> None:
        requests = bill.log.requests
        self._bill = bill
        self._assumed_hit_rate = assumed_hit_rate
        self._tallies = np.zeros((requests.size, usage.TOTALS_WIDTH))
        self._tallies[:, : len(CLASS_NAMES)] = requests.usage
        # A cache without breakpoints could read any token, and one with them only those it wrote.
        self._tallies[:, usage.CACHEABLE] = np.where(
            are_grids(bill.models)[requests.model], requests.prompt_tokens, requests.cached_tokens
        )
        self._discounts = (bill.costs() + bill.search_costs - requests.cost) * requests.cost_is_bill

    def columns(self, rows: Ints) -> Row:
        """Returns the columns of these rows together."""
        prices = self._bill.prices
        by_band = np.zeros((prices.bands, usage.TOTALS_WIDTH))
        np.add.at(by_band, self._bill.bands[rows], self._tallies[rows])
        row = bill_columns(by_band, np.zeros_like(by_band), prices, self._assumed_hit_rate)
        searches, discount = self._bill.search_costs[rows].sum(), self._discounts[rows].sum()
        taken_off = dict.fromkeys(("uncached_cost", "input_cost"), -discount)
        add_fixed(row, {"cost": searches - discount, "cost_without_cache": searches} | taken_off)
        row |= {"search_cost": searches, "summed_cost": row["cost"] - searches}
        row |= dict.fromkeys(["request_hit_rate", "unread_write_cost", "pings"])
        if self._bill.log.requests.lacks_cache_counts[rows].all():
            row |= dict.fromkeys(["hit_rate", "break_even_hit_rate", "closed_form_cost"])
        billed = ("effective_input_tokens", "input_cost", "cost")
        return row | {f"billed_{name}": row[name] for name in billed}


def _counted_columns(requests: LoggedRequests, has_prices: bool) -> Row:
    """Returns the columns that need no prices."""
    tokens = requests.usage.sum(axis=0)
    row: Row = {f"{name}_tokens": int(n) for name, n in zip(CLASS_NAMES, tokens, strict=True)}
    row |= {f"billed_{name}_tokens": row[f"{name}_tokens"] for name in CLASS_NAMES[INPUT]}
    says_how_many = (requests.summed > 0)[requests.is_sum].all()
    row["requests"] = requests.least_count if says_how_many else None
    row["logged_cost"] = float(requests.cost.sum()) if requests.has_cost.any() else None
    if requests.lacks_cache_counts.all():
        return row | {"token_hit_rate": None}
    row["token_hit_rate"] = ratio(tokens[READ], tokens[INPUT].sum())
    if not has_prices:  # the cache is not known, but one that counts writes has breakpoints
        cached = tokens[INPUT].sum() - tokens[UNCACHED]
        has_writes = cached > tokens[READ]
        row["hit_rate"] = ratio(tokens[READ], cached) if has_writes else row["token_hit_rate"]
    return row
