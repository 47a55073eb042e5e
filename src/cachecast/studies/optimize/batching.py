"""A suite sent the other way: in a batch if it is live, and live if it is a batch."""

from collections.abc import Callable
from typing import Any

from cachecast.core.errors import InputError
from cachecast.studies.optimize.advice import Advice
from cachecast.studies.optimize.optimum import Optimum
from cachecast.studies.results.columns import difference_from
from cachecast.studies.results.findings import Row
from cachecast.studies.results.notes import notes_on_models

_NAMES = {True: "batch", False: "live"}
_CATCHES = {
    True: "Its replies can take up to a day, and its hits are not promised.",
    False: "Its replies come at once, and count toward your rate limits.",
}


def other_way(optimum: Optimum, advice_with: Callable[[bool], Advice[Any]]) -> Row | None:
    """Returns the row of the other way at its own best, and adds what that assumes to the notes.

    `advice_with` optimizes under a value of `batch`. There is no row for a model without batches.
    """
    plan = optimum.best_plan
    in_batch = not all(planned.model.identity.batch for planned in plan.models)
    try:
        advice = advice_with(in_batch)
    except InputError:
        return None
    other_plan = advice.outcome.comparison.plans[advice.outcome.best_index]
    optimum.trade_off_doubts |= other_plan.doubts
    new_notes = notes_on_models([*plan.models, *other_plan.models])
    optimum.notes = list(dict.fromkeys([*optimum.notes, *new_notes]))
    row = advice.row_named(_NAMES[in_batch])
    catch = _CATCHES[in_batch]
    if in_batch and any(slot.kind == "prime" and value for slot, value in advice.config):
        catch += " What is to go first needs an earlier batch of its own."
    return row | difference_from(row, optimum.baseline) | {"catch": catch}
