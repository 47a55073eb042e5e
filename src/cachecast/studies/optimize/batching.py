"""A suite sent the other way: in a batch if it is live, and live if it is a batch."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from cachecast.core.errors import InputError
from cachecast.core.outlook import Outlook
from cachecast.experiment import budget
from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.studies.optimize.advice import Advice
from cachecast.studies.optimize.config import NO_CHANGE, Config, only, without_each_step
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.optimum import Optimum
from cachecast.studies.results.columns import difference_from
from cachecast.studies.results.notes import notes_on_models
from cachecast.studies.results.ranges import replicate_with_ends
from cachecast.studies.results.rows import measured_row
from cachecast.studies.run import comparison_of

_NAMES = {True: "batch", False: "live"}
_CATCHES = {
    True: (
        "Its replies can take up to a day. Its cost is for the order and the workers that you have "
        "now, but the provider keeps to neither and promises no hits."
    ),
    False: "Its replies come at once, and count toward your rate limits.",
}


class OtherWay(NamedTuple):
    """How a scenario or a log is moved."""

    keys: Sequence[str]
    """Those that set `batch`."""
    miss_rates: Sequence[str]
    """The keys of the user's own miss rates, which are for the present way."""
    search: Callable[[Any], Advice[Any]]
    """Returns the advice for other settings."""


def add_other_way(optimum: Optimum, advice: Advice[Any], way: OtherWay, runner: Runner) -> None:
    """Adds the other way as a trade-off, unless a model has no batches."""
    own_models = optimum.best_plan.models
    in_batch = not all(planned.model.identity.batch for planned in own_models)
    changes = [Change(key, in_batch, origin="") for key in way.keys]
    changes += [Change(key, None, origin="") for key in way.miss_rates]
    if in_batch:
        config = _cheapest_in_batch(advice, changes, runner)
    else:  # live requests have choices that a batch lacks, such as their order
        advice, changes = way.search(advice.space.setup.changed(changes)), []
        config = advice.config
    if config is None:
        return
    space = advice.space
    planner = partial(space.plan_of, space.configured(config, changes))
    plan = planner(Outlook.LIKELY)
    comparison = comparison_of(space.setup, [plan])
    comparison.most_effort = budget.OTHER_WAY
    replicate_with_ends(comparison, [planner], runner)

    row = measured_row(_NAMES[in_batch], comparison, 0, space.setup.assumed_hit_rate)
    row |= difference_from(row, optimum.baseline)
    row["changes"] = [step.words for step in advice.steps_to(config)]
    row["catch"] = _CATCHES[in_batch]
    optimum.add_trade_off(row)
    optimum.trade_off_doubts |= plan.doubts
    new_notes = notes_on_models([*own_models, *plan.models])
    optimum.notes = list(dict.fromkeys([*optimum.notes, *new_notes]))


def _cheapest_in_batch(advice: Advice[Any], changes: list[Change], runner: Runner) -> Config | None:
    """Returns the best of a few configurations after these changes, or None if all are refused.

    They are the advice, the advice less a step, and no cache. A whole search would take long,
    since a batch's hits are a matter of chance.
    """
    space = advice.space
    no_pings = dict.fromkeys(slot for slot in space.present if slot.kind == "keep_alive")
    # Nobody can choose when, or in what order, the requests of a batch run.
    best = space.with_(advice.config - only(advice.config, "run_order", "prime"), no_pings)
    configs = [best, *without_each_step(best), advice.caching_off, NO_CHANGE]
    try:
        judge = Judge(space, runner, changes)
    except InputError:
        return None
    cheapest = judge.ranked(configs)[0]
    return cheapest if math.isfinite(judge.costs([cheapest])[cheapest]) else None
