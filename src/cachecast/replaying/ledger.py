"""All the rows of some logs, sorted into those that are replayed, only billed, or only counted."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NoReturn

import numpy as np

from cachecast.core import wording
from cachecast.core.arrays import Bools
from cachecast.core.errors import InputError
from cachecast.logs.combined import CombinedLog, read_combined
from cachecast.logs.options import LogOptions
from cachecast.replaying.bill import Bill
from cachecast.replaying.models import has_price, logged_models, refuse_unpriced
from cachecast.scenario.schema import LogSetup

# People write these themselves, so a name in them that is not listed may be a slip.
_OWN_FORMATS = {"usage", "bodies", "measured"}


@dataclass(frozen=True)
class Ledger:
    """Each part is None if no row is of its kind."""

    whole: CombinedLog
    options: LogOptions
    requests: Bill | None
    """The single requests to models with prices, and those that are `moved` to one.

    Only these can be sent again.
    """
    sums: Bill | None
    """The rows that sum several requests, to models with prices."""
    unpriced: CombinedLog | None
    """The rows that are in no cost."""
    moved: CombinedLog | None
    """The requests without a price that go to the user's model. They are in no bill."""

    @classmethod
    def read(
        cls, paths: list[Path], setup: LogSetup, blind: bool = False, may_move: bool = True
    ) -> "Ledger":
        """Reads these files and folders. Raises InputError if nothing in them can be told.

        Unless `may_move`, requests without a price stay out even if the user chooses a model.
        """
        chosen_model = setup.model if isinstance(setup.model, str) else None
        log = read_combined(paths, setup.log, blind, chosen_model)
        are_priced = np.array(has_price(log, setup))
        unpriced_models = set(compress(log.models, ~are_priced))
        is_priced = are_priced[log.requests.model]
        says_more = log.requests.has_cost.any() or not log.formats <= _OWN_FORMATS
        if not is_priced.any() and not (log.is_billed and says_more):
            refuse_unpriced(log, setup)

        def bill(rows: Bools) -> Bill | None:
            if not rows.any():
                return None
            part = log.only(rows)
            return Bill(part, logged_models(part, setup, unpriced_models)).with_writes_settled()

        is_sum = log.requests.is_sum
        is_moved = ~is_priced & ~is_sum & (may_move and setup.model is not None)
        return cls(
            whole=log,
            options=setup.log,
            requests=bill((is_priced & ~is_sum) | is_moved),
            sums=bill(is_priced & is_sum),
            unpriced=_part(log, ~is_priced & ~is_moved),
            moved=_part(log, is_moved),
        )

    @property
    def bills(self) -> list[Bill]:
        """Returns the parts that have prices."""
        return [bill for bill in (self.requests, self.sums) if bill]

    @property
    def has_unsimulated_charges(self) -> bool:
        """Returns whether the logs have sums, unpriced requests or searches."""
        return bool(self.sums or self.unpriced or self.whole.requests.searches.any())

    def refuse_to_simulate(self, setup: LogSetup, what: str) -> NoReturn:
        """Raises InputError, which says why logs without `requests` cannot answer `what`."""
        if not self.whole.requests.is_sum.all() and self.unpriced:
            refuse_unpriced(self.unpriced, setup)
        if (self.whole.requests.summed == 1).all() and self.whole.formats == {"usage"}:
            raise InputError(
                f"{self.whole.files[0]}: has no times of day, which {what} needs. To put its "
                f"requests a fixed time apart, add {wording.setting('log.gap', 'TIME')}"
            )
        raise InputError(
            f"{self.whole.files[0]}: has totals, which do not show when requests came or what they "
            f"shared, as {what} needs. {wording.command('replay')} alone gives their bill"
        )


def _part(log: CombinedLog, rows: Bools) -> CombinedLog | None:
    return log.only(rows) if rows.any() else None
