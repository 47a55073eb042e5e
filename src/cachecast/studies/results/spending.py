"""Where the money in a log went: by class of token, size of prompt, conversation and day."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cachecast.billing.prices import PriceTable
from cachecast.cache.usage import CLASS_NAMES, CLASSES
from cachecast.core.arrays import Bools, Floats, Ints, zeros
from cachecast.logs.combined import CombinedLog
from cachecast.replaying import groups
from cachecast.replaying.bill import Bill
from cachecast.replaying.by_row import outcomes_by_row
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.recording import Recording
from cachecast.simulation.grouping import MOST_GROUPS
from cachecast.simulation.plan import Plan
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Row

_DEAREST_CONVERSATIONS = 10
_PRICED_NAMES = (*CLASS_NAMES, "storage")
_COST_NAMES = (*_PRICED_NAMES, "search")
# The columns of a group's sums. The dollars of each of _COST_NAMES come first.
_REQUESTS, _PROMPT_TOKENS = len(_COST_NAMES), len(_COST_NAMES) + 1
_DOLLARS = slice(_REQUESTS)


class Spending(NamedTuple):
    """Four lists, in each of which `cost` adds up to the bill."""

    by_class: list[Row]
    by_size: list[Row]
    by_conversation: list[Row]
    """The dearest first."""
    by_day: list[Row]


@dataclass(frozen=True)
class _Charged:
    """Some rows of a log, with all that prices them."""

    log: CombinedLog
    tokens: Ints
    """By row and class. The last classes may be left out."""
    prices: PriceTable
    bands: Ints
    search_costs: Floats
    is_request: Bools
    """The row is one prompt that was paid for, and not a sum of several."""
    lengths: Ints
    has_price: bool = True
    scale: Floats | float = 1.0
    """What the dollars of each class are multiplied by."""

    def sums(self, group_of_row: Ints, count: int) -> Floats:
        """Returns the sums of so many groups, by group and column."""
        cells = group_of_row * self.prices.bands + self.bands
        tokens = _tokens_by(cells, self.tokens, count * self.prices.bands)
        dollars = self.prices.by_class(tokens.reshape(count, -1, CLASSES)) * self.scale
        requests = self.is_request & ~self.log.requests.is_step
        others = [
            np.bincount(group_of_row, column, count)
            for column in (self.search_costs, requests, self.lengths * requests)
        ]
        return np.column_stack([dollars, *others])

    def total(self) -> Floats:
        """Returns the sums of all the rows."""
        return np.asarray(self.sums(zeros(len(self.bands)), 1)[0])


def _tokens_by(cells: Ints, tokens: Ints, count: int) -> Floats:
    """Returns the sums in so many cells by class, given each row's cell and its tokens."""
    sums = np.zeros((count, CLASSES))
    for token_class, counts in enumerate(tokens.T):
        sums[:, token_class] = np.bincount(cells, counts, count)
    return sums


def billed_spending(ledger: Ledger, recording: Recording) -> Spending:
    """Returns the parts of the logs' bill. `recording` is that of the ledger's requests."""
    assert ledger.requests
    costs = ledger.requests.costs() + ledger.requests.search_costs
    parts = [_of_bill(bill) for bill in ledger.bills]
    if ledger.unpriced:
        parts.append(_of_unpriced(ledger.unpriced, ledger.requests.prices))
    return _spending(parts, recording, costs)


def simulated_spending(plan: Plan, baseline: Row, recording: Recording) -> Spending:
    """Returns the parts of a trace's simulated cost. A ping is part of the request before it.

    They are those of the first replication, scaled to the mean that `baseline` has.
    """
    outcomes, log = outcomes_by_row(plan, with_pings=True), recording.log
    bands = plan.bands_of(outcomes)
    dollars = plan.prices.by_class(_tokens_by(bands, outcomes.tokens, plan.prices.bands))
    means = np.array([baseline[f"{name}_cost"] for name in _PRICED_NAMES])
    scale = np.divide(means, dollars, out=np.zeros(CLASSES), where=dollars > 0)
    if scale.any():  # a class that is too rare for this replication is shared among the others
        scale *= baseline["cost"] / (scale @ dollars)
    requests = _Charged(
        log=log,
        tokens=outcomes.tokens,
        prices=plan.prices,
        bands=bands,
        search_costs=zeros(len(bands), np.float64),
        is_request=np.ones(len(bands), np.bool_),
        lengths=groups.prompt_lengths(recording),
        scale=scale,
    )
    return _spending([requests], recording, plan.costs_of(outcomes))


def _of_bill(bill: Bill) -> _Charged:
    requests = bill.log.requests
    tokens = requests.usage
    if not bill.is_charged.all():
        tokens = tokens * bill.is_charged[:, None]
    return _Charged(
        log=bill.log,
        tokens=tokens,
        prices=bill.prices,
        bands=bill.bands,
        search_costs=bill.search_costs,
        is_request=requests.is_billed & ~requests.is_sum,
        lengths=requests.prompt_tokens * requests.is_billed,
    )


def _of_unpriced(log: CombinedLog, any_prices: PriceTable) -> _Charged:
    """Returns rows that count as requests, and have no tokens to pay for."""
    requests = log.requests
    return _Charged(
        log=log,
        tokens=np.zeros_like(requests.usage),
        prices=any_prices,
        bands=zeros(requests.size),
        search_costs=zeros(requests.size, np.float64),
        is_request=requests.is_billed & ~requests.is_sum,
        lengths=requests.prompt_tokens * requests.is_billed,
        has_price=False,
    )


def _spending(parts: list[_Charged], recording: Recording, costs: Floats) -> Spending:
    """Returns the spending of these parts, of which the first has the recording's requests.

    `costs` has a cost for each of those, by which their conversations are ranked.
    """
    requests, *others = parts
    beside = sum((part.total() for part in others), np.zeros(_PROMPT_TOKENS + 1))
    return Spending(
        by_class=_by_class(parts, requests.total() + beside),
        by_size=_by_size(parts),
        by_conversation=_by_conversation(requests, beside, recording, costs),
        by_day=_by_day(parts),
    )


def _by_class(parts: list[_Charged], total: Floats) -> list[Row]:
    """Returns a row for each class that was paid for, with the mean prompt that had any of it."""
    requests = parts[0]
    rows = []
    for number, name in enumerate(_COST_NAMES):
        row: Row = {"class": name, "tokens": None, "mean_prompt": None, "cost": total[number]}
        if name in CLASS_NAMES:
            counts = sum(part.tokens[:, number].sum() for part in parts)
            row["tokens"] = counts * np.broadcast_to(requests.scale, CLASSES)[number]
            has_any = requests.is_request & (requests.tokens[:, number] > 0)
            row["mean_prompt"] = _mean(requests.lengths[has_any].sum(), has_any.sum())
        if row["cost"] or row["tokens"]:
            rows.append(finished(row))
    return rows


def _by_size(parts: list[_Charged]) -> list[Row]:
    """Returns a row for each size of prompt. Sums and unpriced requests are the rest."""
    names = [*groups.SIZE_NAMES, groups.REST]
    sums = np.zeros((len(names), _PROMPT_TOKENS + 1))
    for part in parts:
        is_rest = part.log.requests.is_sum | (not part.has_price)
        sizes = np.where(is_rest, names.index(groups.REST), groups.size_bands(part.lengths))
        sums += part.sums(sizes, len(names))
    return [
        _row({"size": name}, each) for name, each in zip(names, sums, strict=True) if each.any()
    ]


def _by_conversation(
    requests: _Charged, beside: Floats, recording: Recording, costs: Floats
) -> list[Row]:
    conversations, log = groups.conversations_in(recording), requests.log
    dearest = np.argsort(-conversations.sums(costs), kind="stable")[:_DEAREST_CONVERSATIONS]
    sums = requests.sums(conversations.among(dearest), len(dearest) + 1)
    rows = [
        _row({"conversation": str(number + 1), **place_of(opener, log)}, each)
        for number, opener, each in zip(dearest, conversations.openers[dearest], sums, strict=False)
    ]
    rest = sums[-1] + beside
    if rest.any():
        rows.append(_row({"conversation": groups.REST, **place_of(None, log)}, rest))
    return rows


def place_of(opener: int | None, log: CombinedLog) -> Row:
    """Returns the columns that say where the conversation which begins at this row is found."""
    if opener is None:
        return {"source": None, "line": None}
    requests = log.requests
    return {"source": log.files[requests.file[opener]].name, "line": int(requests.line[opener])}


def _by_day(parts: list[_Charged]) -> list[Row]:
    """Returns a row for each day with any request. The last of very many holds all later ones."""
    earliest = min((part.log for part in parts), key=lambda log: log.requests.micros.min())
    days = [groups.day_numbers(part.log.requests.micros, earliest) for part in parts]
    count = max(each.max() for each in days) + 1
    sums = np.sum([part.sums(each, count) for part, each in zip(parts, days, strict=True)], axis=0)
    rows = []
    for day in np.flatnonzero(sums.any(axis=1)).tolist():
        labels: Row = {"day": day + 1, "date": groups.date_of(day, earliest)}
        if day + 1 == MOST_GROUPS:
            labels = {"day": groups.REST, "date": None}
        rows.append(_row(labels, sums[day]))
    return rows


def _row(labels: Row, sums: Floats) -> Row:
    by_class = {f"{name}_cost": sums[number] for number, name in enumerate(_COST_NAMES)}
    totals = {
        "requests": sums[_REQUESTS],
        "mean_prompt": _mean(sums[_PROMPT_TOKENS], sums[_REQUESTS]),
        "cost": sums[_DOLLARS].sum(),
    }
    return labels | finished(totals | by_class)


def _mean(tokens: float, requests: float) -> int | None:
    if not requests:
        return None
    return round(float(tokens / requests))
