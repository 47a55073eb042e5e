"""What a log says was billed, and the parts of it that no policy changes."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from cachecast.cache.usage import CLASS_NAMES, INPUT, OUTPUT
from cachecast.core.arrays import Ints, zeros
from cachecast.logs.combined import CombinedLog
from cachecast.replaying.bill import Bill
from cachecast.replaying.ledger import Ledger
from cachecast.studies.results.columns import finished, input_columns, ratio
from cachecast.studies.results.findings import Row

BILLED_COLUMNS = [
    *(f"billed_{name}_tokens" for name in CLASS_NAMES[INPUT]),
    *(f"billed_{name}" for name in ("effective_input_tokens", "input_cost", "cost")),
]
LOG_COLUMNS = [
    "logged_cost",
    "unpriced_requests",
    "unbilled_requests",
    "search_cost",
    "summed_cost",
]

_LIKE_THE_COST = """cost_low cost_high cost_best cost_worst cost_p05 cost_p95 closed_form_cost
assumed_cost""".split()
_SAVINGS = ("saving", "saving_low", "saving_high", "saving_best", "saving_worst")


class Charges(NamedTuple):
    """The columns of some of a log's rows."""

    billed: Row
    """Those of BILLED_COLUMNS and LOG_COLUMNS."""
    fixed: Row
    """What they add to the other columns of every variant, since it is not simulated."""

    def plus(self, other: "Charges") -> "Charges":
        """Returns the charges of both. A column is None only if neither has a value."""
        return Charges(_added(self.billed, other.billed), _added(self.fixed, other.fixed))


def billed_by_group(bill: Bill, groups: Ints) -> list[Row]:
    """Returns the billed columns of each group's tokens, where `groups` has each row's group."""
    rows = []
    for tokens in bill.tokens_by_group(groups):
        columns = input_columns(tokens, bill.prices) | {"cost": float(bill.prices.cost(tokens))}
        rows.append({f"billed_{name}": value for name, value in columns.items()})
    return rows


def charges_by_group(bill: Bill, groups: Ints) -> list[Charges]:
    """Returns the charges of each group of requests. Only their searches are not simulated."""
    requests = bill.log.requests
    searches, stated, has_cost, steps = (
        np.bincount(groups, column)
        for column in (bill.search_costs, requests.cost, requests.has_cost, requests.is_step)
    )
    is_unbilled = ~bill.has_price
    unbilled = np.bincount(groups, is_unbilled & ~requests.is_step)
    unbilled_tokens = {
        f"billed_{name}_tokens": np.bincount(groups, counts * is_unbilled)
        for name, counts in zip(CLASS_NAMES[INPUT], requests.usage.T, strict=False)
    }
    found = []
    for group, row in enumerate(billed_by_group(bill, groups)):
        row["billed_cost"] += searches[group]
        row["unbilled_requests"] = unbilled[group]
        for name, tokens in unbilled_tokens.items():
            row[name] += tokens[group]
        row["logged_cost"] = stated[group] if has_cost[group] else None
        row |= {"unpriced_requests": 0, "search_cost": searches[group], "summed_cost": 0}
        fixed = dict.fromkeys(("cost", "cost_without_cache"), searches[group])
        # Each step of a request is simulated as a request.
        found.append(Charges(finished(row), fixed | {"requests": -steps[group]}))
    return found


def charges_beside_requests(ledger: Ledger) -> Charges | None:
    """Returns the charges of all that is no single request with a price, if there is any."""
    parts = []
    if ledger.sums:
        parts.append(_of_sums(ledger.sums))
    if ledger.unpriced:
        parts.append(_of_unpriced(ledger.unpriced))
    return reduce(Charges.plus, parts) if parts else None


def all_charges(ledger: Ledger) -> Charges:
    """Returns the charges of logs that have requests."""
    assert ledger.requests
    (charges,) = charges_by_group(ledger.requests, zeros(ledger.requests.log.requests.size))
    beside = charges_beside_requests(ledger)
    return charges.plus(beside) if beside else charges


def _of_sums(bill: Bill) -> Charges:
    groups = zeros(bill.log.requests.size)
    (charges,), (tokens,) = charges_by_group(bill, groups), bill.tokens_by_group(groups)
    fixed = input_columns(tokens, bill.prices) | {
        "output_tokens": tokens[:, OUTPUT].sum(),
        "cost": float(bill.prices.cost(tokens)),
        "cost_without_cache": float(bill.prices.cost_without_cache(tokens)),
        "requests": int(bill.log.requests.summed.sum()),
    }
    for name, cost in zip(CLASS_NAMES, bill.prices.by_class(tokens), strict=False):
        fixed[f"{name}_cost"] = cost
    return charges.plus(Charges({"summed_cost": fixed["cost"]}, fixed))


def _of_unpriced(log: CombinedLog) -> Charges:
    requests = log.requests
    count = log.requests.least_count
    tokens = (requests.usage * requests.is_billed[:, None]).sum(axis=0).tolist()
    fixed: Row = {f"{name}_tokens": n for name, n in zip(CLASS_NAMES, tokens, strict=True)}
    billed: Row = {name: fixed.get(name.removeprefix("billed_"), 0) for name in BILLED_COLUMNS}
    billed["unpriced_requests"] = count
    if requests.has_cost.any():
        billed["logged_cost"] = float(requests.cost.sum())
    return Charges(billed, fixed | {"requests": count})


def _added(one: Row, other: Row) -> Row:
    sums = {}
    for name in one | other:
        values = [row[name] for row in (one, other) if row.get(name) is not None]
        sums[name] = sum(values) if values else None
    return finished(sums)


def add_fixed(row: Row, fixed: Row) -> None:
    """Adds what is not simulated to a row, so that its tokens and costs stand for the whole log."""
    if not any(fixed.values()):
        return
    cost, plain = fixed.get("cost", 0), fixed.get("cost_without_cache", 0)
    for name in _SAVINGS:
        if row[name] is not None:
            saved = row[name] * row["cost_without_cache"] + plain - cost
            row[name] = ratio(saved, row["cost_without_cache"] + plain)
    for name in _LIKE_THE_COST:
        if row[name] is not None:
            row[name] += cost
    for name, amount in fixed.items():
        row[name] = (row[name] or 0) + amount
    prompt_tokens = sum(row[f"{name}_tokens"] or 0 for name in CLASS_NAMES[INPUT])
    row["token_hit_rate"] = ratio(row["read_tokens"] or 0, prompt_tokens)
    row |= finished(row)


def add_what_is_not_simulated(rows: list[Row], ledger: Ledger) -> None:
    """Makes each row of a policy stand for the whole of the logs."""
    billed, fixed = all_charges(ledger)
    for row in rows:
        row |= {name: billed.get(name) for name in LOG_COLUMNS}
        add_fixed(row, fixed)
