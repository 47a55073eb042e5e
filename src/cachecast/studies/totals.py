"""What an export of totals cost, and whether caching paid. Totals allow no other policy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cachecast.billing.tariff import tariff_of
from cachecast.core import wording
from cachecast.core.errors import InputError, unknown
from cachecast.replaying.bill import Bill, calendar_of
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.remarks import remarks_on
from cachecast.scenario.schema import LogSetup
from cachecast.studies.results.against import Earlier
from cachecast.studies.results.basis import assumption_notes, prices_notes
from cachecast.studies.results.billed import BILLED_COLUMNS, LOG_COLUMNS
from cachecast.studies.results.columns import COLUMNS
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.results.summed import GROUPINGS, Sums
from cachecast.studies.run import conclude, expectations

# Totals can be priced anew, and nothing else.
_FOR_TOTALS = (
    "model rules prices log expect name assumed_hit_rate seed replications excerpts".split()
)

_SHORT_PROMPTS = (
    "Assumed: the prompts in a total all have its mean length, or are short if that is not known "
    "and the export does not call them long. Any long prompts among them would cost more."
)
_NO_CACHE_COUNTS = (
    "The export counts no cached tokens, so it has no hit rate, and its own cost is taken as the "
    "bill. If that is below the cost with no cache, a cheaper host may be the reason too."
)


@dataclass(kw_only=True)
class Totals(Findings):
    """One row for the whole, unless `by` breaks it down."""

    whole: Row
    groups: dict[str, list[Row]]
    """The rows by model, by key and by day, where there are several of those."""
    by: str | None
    are_sums: bool
    """Otherwise they are single requests, of which none has a price."""

    @property
    def totals(self) -> list[Row]:
        """Returns the one row of the whole."""
        return [self.whole]

    @property
    def extras(self) -> dict[str, Any]:
        """Returns the row of the whole too, if `rows` are its groups."""
        if self.by:
            return super().extras | {"totals": self.totals}
        return super().extras


def totals(ledger: Ledger, setup: LogSetup, by: str | None, earlier: Earlier | None) -> Totals:
    """Returns the bill of logs in which no request can be sent again."""
    _refuse_policies(ledger, setup)
    if by is not None and (by := by.lower()) not in GROUPINGS:
        raise InputError(f"{wording.option('by')}: {unknown('column', by, GROUPINGS)}")
    expected = expectations(setup, [*COLUMNS, *BILLED_COLUMNS, *LOG_COLUMNS], earlier)
    sums = Sums(ledger, setup.assumed_hit_rate)
    groups = {name: sums.rows_by(name) for name in {*GROUPINGS[:3], by or "model"}}
    whole = sums.whole()
    remarks = remarks_on(ledger)
    found = Totals(
        rows=groups[by] if by else [whole],
        whole=whole,
        groups={name: groups[name] for name in GROUPINGS if len(groups.get(name, ())) > 1},
        by=by,
        are_sums=bool(ledger.whole.requests.is_sum.any()),
        caveats=remarks.caveats,
        notes=[*remarks.notes, *_pricing_notes(ledger.sums)],
        name=setup.name,
        inputs=ledger.whole.inputs,
    )
    conclude(found, expected, earlier)
    return found


def _refuse_policies(ledger: Ledger, setup: LogSetup) -> None:
    asked = sorted(setup.model_fields_set.difference(_FOR_TOTALS))
    if asked:
        ledger.refuse_to_simulate(setup, f"`{asked[0]}`")
    # These may only say what a model is that is not named, or not listed.
    models = ledger.whole.models
    says_which = not all(model.name for model in models) or not any(
        map(setup.log.is_listed, models)
    )
    if not says_which and (changed := sorted(setup.model_fields_set & {"model", "rules"})):
        ledger.refuse_to_simulate(setup, f"`{changed[0]}`")


def _pricing_notes(bill: Bill | None) -> Iterator[str]:
    if bill is None:
        return
    priced = [(model, tariff_of(model, calendar_of(bill.log))) for model in bill.models]
    if bill.log.requests.cost_is_bill.any():
        yield _NO_CACHE_COUNTS
    yield from prices_notes(priced)
    has_steps = np.array([len(tariff.long_prompts) > 0 for _, tariff in priced])
    if (has_steps[bill.log.requests.model] & ~bill.log.requests.states_length).any():
        yield _SHORT_PROMPTS
    # Nothing is simulated, so what is assumed of a cache does not matter.
    yield from assumption_notes(
        [replace(model.without_chance_misses(), assumed=()) for model in bill.models]
    )
