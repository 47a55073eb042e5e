"""What the costs in a comparison of logs leave out, or leave at its old price."""

from collections.abc import Iterator

from cachecast.cache.usage import OUTPUT
from cachecast.core.quantities import counted, figure
from cachecast.replaying.ledger import Ledger
from cachecast.studies.results.billed import all_charges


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
            f"Every cost includes ${figure(billed['summed_cost'])} for calls that the logs only "
            "sum up. Those stay on their own models."
        )
    if billed["unpriced_requests"]:
        requests = counted(billed["unpriced_requests"], "request")
        yield f"Every cost leaves out {requests} whose model has no price."
