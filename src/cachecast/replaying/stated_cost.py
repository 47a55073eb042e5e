"""Compares a bill with the costs that its log states, and looks for the reason of any gap."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from cachecast.cache.usage import LONG_WRITE, READ, UNCACHED, WRITE
from cachecast.core.arrays import Bools, Floats
from cachecast.core.money import money
from cachecast.replaying.bill import Bill
from cachecast.replaying.ledger import Ledger

WORTH_A_MENTION = 0.01
# A reason explains a gap if it leaves no more than this share of it.
_UNEXPLAINED = 0.1
# What Cursor adds to list prices for teams, as a public export of 2025 and 2026 shows.
_FEE_PER_MILLION = 0.25


def against_the_stated_cost(ledger: Ledger) -> str | None:
    """Returns a sentence if the log states other costs than its tokens have, with any reason.

    Rows that state nothing, or 0 as under a subscription, are left out of the comparison.
    """
    bills = [bill for bill in ledger.bills if _are_compared(bill).any()]

    def total(of_bill: Callable[[Bill], Floats]) -> float:
        return sum(float(of_bill(bill) @ _are_compared(bill)) for bill in bills)

    stated = total(lambda bill: bill.log.requests.cost)
    ours = total(lambda bill: bill.costs() + bill.search_costs)
    if abs(stated - ours) <= WORTH_A_MENTION * ours:
        return _on_zeros(ledger)
    is_all = all(_are_compared(bill).all() for bill in ledger.bills) and not ledger.unpriced
    which = "" if is_all else f" for rows that are billed {money(ours)} here"
    sentence = f"The log itself states {money(stated)}{which}, {_more_or_less(stated, ours)}"
    for reason, costs in _OTHER_WAYS.items():
        other = total(costs) + total(lambda bill: bill.search_costs)
        if abs(stated - other) <= min(WORTH_A_MENTION * ours, _UNEXPLAINED * abs(stated - ours)):
            return f"{sentence}, as it would {reason}."
    return f"{sentence}. Its tokens do not explain that; most of it is on {_furthest_model(bills)}."


_OTHER_WAYS: dict[str, Callable[[Bill], Floats]] = {
    "if its writes were long ones": lambda bill: bill.costs_with(WRITE, LONG_WRITE),
    "if it prices long writes as short ones": lambda bill: bill.costs_with(LONG_WRITE, WRITE),
    "if it prices writes as plain input": lambda bill: bill.costs_with(WRITE, UNCACHED),
    "if its uncached input was written": lambda bill: bill.costs_with(UNCACHED, WRITE),
    "if it prices reads as plain input": lambda bill: bill.costs_with(READ, UNCACHED),
    "if it leaves out the searches": lambda bill: bill.costs() - bill.search_costs,
    f"with a fee of ${_FEE_PER_MILLION} a million tokens": lambda bill: (
        bill.costs() + _FEE_PER_MILLION * bill.log.requests.usage.sum(axis=1) / 1e6
    ),
    "with the batch discount": lambda bill: bill.costs() / 2,
}


def _are_compared(bill: Bill) -> Bools:
    requests = bill.log.requests
    return np.asarray((requests.cost > 0) & ~requests.cost_is_bill & bill.has_price)


def _on_zeros(ledger: Ledger) -> str | None:
    """Returns a sentence if rows that have a price here state a cost of 0, and that matters."""
    free = everything = 0.0
    for bill in ledger.bills:
        requests = bill.log.requests
        if requests.has_cost.any():
            costs = bill.costs()
            free += float(costs @ (requests.has_cost & (requests.cost == 0)))
            everything += float(costs.sum())
    if free <= WORTH_A_MENTION * everything:
        return None
    return (
        f"The log itself states $0 for rows that cost {money(free)} at list prices, as it does "
        "under a subscription."
    )


def _more_or_less(stated: float, ours: float) -> str:
    if not ours:
        return "which is more"
    return f"{abs(stated / ours - 1):.1%} {'more' if stated > ours else 'less'}"


def _furthest_model(bills: list[Bill]) -> str:
    """Returns the model on which the stated cost is furthest from the bill, in dollars."""
    gaps: defaultdict[str, float] = defaultdict(float)
    for bill in bills:
        requests = bill.log.requests
        by_row = (requests.cost - bill.costs() - bill.search_costs) * _are_compared(bill)
        for model, gap in zip(bill.models, np.bincount(requests.model, by_row), strict=True):
            gaps[model.name] += gap
    return max(gaps, key=lambda name: abs(gaps[name]))
