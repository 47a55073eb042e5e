"""What the costs in a comparison leave out, leave at its old price, or leave unconverted."""

from collections.abc import Iterator

from cachecast.cache.usage import OUTPUT
from cachecast.core.errors import either
from cachecast.core.money import money
from cachecast.core.outlook import Doubt
from cachecast.core.quantities import counted
from cachecast.providers import catalogue
from cachecast.replaying.ledger import Ledger
from cachecast.studies.compare.findings import Compared
from cachecast.studies.compare.ranking import Entry
from cachecast.studies.results.billed import all_charges

# A replay that is within this share of the bill needs no word.
_NEAR_THE_BILL = 0.01


def on_the_bill(today: Entry) -> Iterator[str]:
    """Yields sentences on how much of each difference from the bill no change of model brings."""
    replayed, bill = today.row["cost"], today.unchanged["cost"]
    if abs(replayed - bill) <= _NEAR_THE_BILL * bill:
        return
    direction = "less" if replayed < bill else "more"
    yield (
        "On their own models, and with any settings of yours, the logs replay at "
        f"{money(replayed)}. That is {money(abs(replayed - bill))} {direction} than their "
        "logged usage, and so much of each difference is not due to the model or its steps."
    )


def allow_for_same_counts(found: Compared) -> None:
    """Widens the doubt of a ranking in which all models were given the same token counts."""
    listed = [row for row in found.rows if catalogue.is_listed(row["variant"])]
    if len(listed) < 2:
        return
    first, *others = listed
    factors = {}
    for row in others:
        factor = catalogue.conversion({first["variant"]: 1}, {row["variant"]: 1}).factor
        if factor.is_known:
            continue
        factors[row["variant"]] = factor.likely
        could_win = row["cost_best"] * factor.best < found.rows[0]["cost_worst"]
        if could_win and row["variant"] not in found.contenders:
            found.contenders.append(row["variant"])
    if not factors:
        return
    found.doubts.add(Doubt.TOKEN_COUNTS)
    counts = either(
        [f"{name} counts about {1000 * each:,.0f}" for name, each in factors.items()], "and"
    )
    found.caveats.append(
        "A logged model's way of counting tokens is not known, so its counts are not converted. "
        f"But for a text in which {first['variant']} counts 1,000 tokens, {counts}."
    )


def on_what_is_not_compared(ledger: Ledger) -> Iterator[str]:
    """Yields a sentence for each part of the logs that no candidate's cost reflects."""
    billed = all_charges(ledger).billed
    if not ledger.whole.requests.usage[:, OUTPUT].any():
        yield (
            "The logs count no output, so the models are ranked by their input alone. Their "
            "prices for output may change the order."
        )
    if billed["summed_cost"]:
        yield (
            f"Every cost includes {money(billed['summed_cost'])} for calls that the logs only "
            "sum up. Those stay on their own models."
        )
    if billed["unpriced_requests"]:
        requests = counted(billed["unpriced_requests"], "request")
        yield f"Every cost leaves out {requests} whose model has no price."
